package pipelines

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/internal/writing"
	"github.com/mullion/mullion/transforms/record"
)

// Monitor lets other goroutines follow a run. The zero value is ready.
type Monitor struct {
	lock      sync.Mutex
	status    Status
	bytesRead *atomic.Int64
	stream    *stream.Stream
}

// Status is a run's progress.
type Status struct {
	// Tally counts what has reached the sinks. It is the sum of those of Aggregations,
	// and of the rows of any that were removed and are still Retiring.
	record.Tally
	// Aggregations has an item for each, in the job's order. A job with no aggregations key has one, with no name.
	Aggregations []AggregationStatus
	// Retiring has an item for each definition that a stream has kept from before an edit.
	Retiring []RetiringStatus
	// Rejected counts the rejects that were stored. An event that several aggregations reject is one.
	Rejected int64
	// Example is one of the rejects, if there are any.
	Example record.Reject
	// Bytes of TotalBytes of the input files have been read. The total is zero if it is not known.
	Bytes, TotalBytes int64

	// Streaming says that messages are being read. The rest is for streams.
	Streaming bool
	// Watermark is the earliest among the aggregations. It is zero until one has moved.
	Watermark time.Time
	// Open is how many windows, counted for each key, are open. Above some thousands it is an estimate.
	Open int64
	// Stalled is how long the job has been waiting for Pub/Sub or for a sink.
	Stalled time.Duration
	// WaitingFor names Pub/Sub, or the output and its aggregation, once the job has been stalled for some seconds.
	WaitingFor string
	// Unfinished says that a stop left some rows unwritten, to be quick.
	Unfinished bool
}

// AggregationStatus is the progress of one aggregation.
type AggregationStatus struct {
	Name string
	record.Tally
	// Watermark and Open are for streams, and are as in Status.
	Watermark time.Time
	Open      int64
	// Corrections counts those of a stream's rows that stragglers added, changed or withdrew.
	Corrections int64
	// Lateness says how far a stream's messages were behind the newest event time when they were published.
	// It goes from the shortest step to the last that has a message. Those that were filtered are left out.
	Lateness []LatenessStep
}

// LatenessStep counts the messages that were further behind than the step before, and by at most UpTo.
type LatenessStep struct {
	UpTo     time.Duration
	Messages int64
}

// RetiringStatus is the progress of an earlier definition. It reads the events that the aggregations read, so only
// its rows and open windows are added to any other count.
type RetiringStatus struct {
	// Name is that of its aggregation, and Label tells it from every other definition.
	Name, Label string
	record.Tally
	// IsDone says that it has finished its windows.
	IsDone bool
}

// aggregation returns the item that has a name, or nil.
func (s *Status) aggregation(name string) *AggregationStatus {
	at := slices.IndexFunc(s.Aggregations, func(a AggregationStatus) bool { return a.Name == name })
	if at < 0 {
		return nil
	}
	return &s.Aggregations[at]
}

// Status returns the progress so far.
func (m *Monitor) Status() Status {
	m.lock.Lock()
	defer m.lock.Unlock()
	status := m.status
	status.Aggregations = slices.Clone(status.Aggregations)
	status.Retiring = slices.Clone(status.Retiring)
	if m.bytesRead != nil {
		status.Bytes = m.bytesRead.Load()
	}
	if m.stream != nil {
		status.addStream(m.stream.Status())
	}
	return status
}

func (s *Status) addStream(now stream.Status) {
	s.Streaming = true
	s.Stalled, s.Unfinished = time.Since(now.Healthy), now.Unfinished
	if s.Stalled >= writing.Patience {
		s.WaitingFor = waitingFor(now)
	}
	for i, one := range now.Aggregations[:len(s.Aggregations)] {
		s.Aggregations[i].Watermark, s.Aggregations[i].Open = one.Watermark, one.Open
		s.Aggregations[i].Corrections = one.Corrections
		s.Aggregations[i].Lateness = latenessSteps(one.Lateness)
		s.Open += one.Open
		if s.Watermark.IsZero() || !one.Watermark.IsZero() && one.Watermark.Before(s.Watermark) {
			s.Watermark = one.Watermark
		}
	}
	for i, one := range now.Aggregations[len(s.Aggregations):] {
		s.Retiring[i].IsDone = one.IsDone
		s.Open += one.Open
		if aggregation := s.aggregation(s.Retiring[i].Name); aggregation != nil {
			aggregation.Open += one.Open
		}
	}
}

func latenessSteps(counts stream.Lateness) []LatenessStep {
	var steps []LatenessStep
	needed := 0
	for rung, messages := range counts {
		steps = append(steps, LatenessStep{time.Duration(length.Ladder[rung]) * time.Millisecond, messages})
		if messages > 0 {
			needed = len(steps)
		}
	}
	return steps[:needed]
}

func waitingFor(now stream.Status) string {
	if !now.Writing {
		return "Pub/Sub"
	}
	if output, found := writing.Oldest(); found {
		return output.String()
	}
	return "the outputs"
}

func (m *Monitor) add(batch record.Batch) {
	m.lock.Lock()
	defer m.lock.Unlock()
	name, tally := batch.Aggregation, batch.Tally
	if at := slices.IndexFunc(m.status.Retiring, func(d RetiringStatus) bool { return d.Label == name }); at >= 0 {
		m.status.Retiring[at].Add(tally)
		name, tally = m.status.Retiring[at].Name, record.Tally{Rows: tally.Rows, Refused: tally.Refused}
	}
	m.status.Add(tally)
	m.status.Rejected += int64(len(batch.Rejects))
	if aggregation := m.status.aggregation(name); aggregation != nil {
		aggregation.Add(tally)
	}
	if m.status.Example.Cause == "" && len(batch.Rejects) > 0 {
		m.status.Example = batch.Rejects[0]
	}
}

func (m *Monitor) followPlans(compiled []*engine.Plan) {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.status.Aggregations = nil
	for _, plan := range compiled {
		m.status.Aggregations = append(m.status.Aggregations, AggregationStatus{Name: plan.Name()})
	}
}

func (m *Monitor) followFiles(names []string, bytesRead *atomic.Int64) {
	m.lock.Lock()
	defer m.lock.Unlock()
	for _, name := range names {
		if info, err := os.Stat(name); err == nil {
			m.status.TotalBytes += info.Size()
		}
	}
	m.bytesRead = bytesRead
}

func (m *Monitor) followStream(s *stream.Stream) {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.stream = s
	m.status.Retiring = nil
	for _, d := range s.Definitions()[len(m.status.Aggregations):] {
		m.status.Retiring = append(m.status.Retiring, RetiringStatus{Name: d.Name, Label: d.Label})
	}
}
