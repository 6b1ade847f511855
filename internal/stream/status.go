package stream

import (
	"slices"
	"time"

	"github.com/mullion/mullion/transforms/record"
)

// Status is how a stream is doing.
type Status struct {
	// Aggregations has an item for each of the Definitions.
	Aggregations []AggregationStatus
	// Healthy is when Pub/Sub and the sinks last both answered.
	Healthy time.Time
	// Writing says that the sinks have yet to confirm a step.
	Writing bool
	// Unfinished says that a stop left some rows for the next run.
	Unfinished bool
}

// AggregationStatus is how far one aggregation has got.
type AggregationStatus struct {
	// Watermark is zero until it first moves.
	Watermark time.Time
	// Open is about how many partial results wait for their window to close.
	Open int64
	// Corrections counts the rows that stragglers have added, changed or withdrawn in this run.
	Corrections int64
	Lateness    Lateness
	// IsDone says that it was retiring, and has been dropped.
	IsDone bool
}

// Status may be called from any goroutine.
func (s *Stream) Status() Status {
	s.statusLock.Lock()
	defer s.statusLock.Unlock()
	status := s.status
	status.Aggregations = slices.Clone(status.Aggregations)
	status.Writing = s.awaitsReceipts()
	return status
}

func (s *Stream) updateStatus() {
	s.statusLock.Lock()
	defer s.statusLock.Unlock()
	for _, a := range s.aggregations {
		s.status.Aggregations[a.place].Lateness = a.watermark.lateness
		if reached := a.watermark.Watermark; reached != -record.Forever {
			s.status.Aggregations[a.place].Watermark = time.UnixMilli(reached)
		}
	}
	if !s.awaitsReceipts() {
		s.status.Healthy = s.reader.lastHeard()
	}
}

// noteCorrections takes those among the rows that an aggregation has just made.
func (s *Stream) noteCorrections(a *aggregation) {
	for _, batch := range a.shard.TakeCorrections() {
		s.statusLock.Lock()
		s.status.Aggregations[a.place].Corrections += batch.Tally.Rows
		s.statusLock.Unlock()
		if s.Corrected != nil {
			batch.Aggregation = a.label
			s.Corrected(batch)
		}
	}
}

// countOpenIfDue reads a sample of the pages, so it does so only now and then.
func (s *Stream) countOpenIfDue(now time.Time) {
	const every = 2 * time.Second
	if s.lastCounted.After(s.lastStep) || now.Sub(s.lastCounted) < every || s.busy() {
		return
	}
	s.lastCounted = now
	s.countOpen()
}

func (s *Stream) countOpen() {
	for _, a := range s.aggregations {
		open := a.countOpen()
		s.statusLock.Lock()
		s.status.Aggregations[a.place].Open = open
		s.statusLock.Unlock()
	}
}
