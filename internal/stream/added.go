package stream

import (
	"slices"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/localio/output"
	"github.com/mullion/mullion/transforms/record"
)

// This file is about an aggregation that has missed some messages: it was added to a job with state, or defined anew,
// or another stream took them.

// missedByAll returns the time of the last event that the job as a whole may have missed.
func missedByAll(before []earlier) int64 {
	if len(before) == 0 {
		return -record.Forever
	}
	missed := int64(engine.Never)
	for _, old := range before {
		missed = min(missed, old.stored.MissedUntil)
	}
	return missed
}

// MissedBefore says that every aggregation may lack the events before a time. Call it before Start.
func (s *Stream) MissedBefore(t time.Time) {
	for _, stored := range s.header.Aggregations {
		stored.MissedUntil = max(stored.MissedUntil, t.UnixMilli()-1)
	}
}

// ExpectMissed is MissedBefore for a stream that has started. Any goroutine may call it.
func (s *Stream) ExpectMissed(before time.Time) { s.missedBefore.Store(&before) }

func (s *Stream) takeMissed() {
	if before := s.missedBefore.Swap(nil); before != nil {
		s.MissedBefore(*before)
	}
}

// OwnsRun returns a test of whether this stream's rows may carry a run id. Any goroutine may use that.
func (s *Stream) OwnsRun() func(run string) bool {
	own := s.header.Run
	return func(run string) bool { return run == own || strings.HasPrefix(run, own+"-") }
}

// markIncomplete makes partial the final rows that may need a missed event. They go in batches of their own.
func (a *aggregation) markIncomplete(batches []record.Batch) (marked []record.Batch) {
	if a.MissedUntil == -record.Forever {
		return batches
	}
	schema, lacking := a.plan.Schema, a.plan.Incomplete(a.MissedUntil)
	for _, batch := range batches {
		var others record.Batch
		incomplete := record.Batch{Receipt: []byte(output.ClosedReceipt)}
		for row := range schema.Rows(batch.Rows) {
			to := &others
			if !row.Partial && lacking.Has(row) {
				row.Partial = true
				to = &incomplete
			}
			to.Rows = schema.AppendRow(to.Rows, row)
			to.Tally.Rows++
		}
		marked = append(marked, incomplete, others)
	}
	return slices.DeleteFunc(marked, func(batch record.Batch) bool { return len(batch.Rows) == 0 })
}
