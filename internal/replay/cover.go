package replay

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/transforms/record"
)

func init() { beam.RegisterDoFn(&coverFn{}) }

// Coverage says which windows have all their events.
type Coverage struct {
	// Run lasts as long as the sources' journals.
	Run string
	// A window that starts before Cut may lack events. One that ends by Settled was written before it lost any.
	Cut, Settled int64
	// Excess is how much longer than their Reach the sessions were that have lost events.
	Excess int64
	// A window that ends after ReadUpTo was still open when the input ended.
	ReadUpTo int64
}

// IsRestored reports whether a run gives a window's rows from all its events.
func (c Coverage) IsRestored(start, end int64) bool { return start >= c.Cut && end > c.Settled }

// Coverage returns what holds for all the sources together.
func (ids Sources) Coverage(ctx context.Context) (Coverage, error) {
	sources, err := ids.find()
	if err != nil {
		return Coverage{}, err
	}
	all := Coverage{Cut: -record.Forever, Settled: -record.Forever, ReadUpTo: record.Forever}
	var runs []string
	for _, source := range sources {
		one, err := source.Coverage(ctx)
		if err != nil {
			return Coverage{}, err
		}
		runs = append(runs, one.Run)
		all.Cut = max(all.Cut, one.Cut)
		all.Settled = max(all.Settled, one.Settled)
		all.Excess = max(all.Excess, one.Excess)
		all.ReadUpTo = min(all.ReadUpTo, one.ReadUpTo)
	}
	slices.Sort(runs)
	all.Run = strings.Join(runs, "+")
	return all, nil
}

// CoverForTable leaves out of some batches the rows of settled windows, and marks as partial those of other windows
// that the input does not cover: that began before what a local source still has, or have not ended, as after a drain.
func (ids Sources) CoverForTable(s beam.Scope, schema record.Schema, batches beam.PCollection) beam.PCollection {
	filter := windowFilter{Sources: ids, Span: 2 * record.Forever}
	return beam.ParDo(s, &coverFn{Filter: filter, Schema: schema, Bounded: lineage.Bounded(batches)}, batches)
}

// Cover is CoverForTable for rows that may go into longer windows, which need the settled ones that are still whole.
// It does nothing if no local source is upstream.
func Cover(s beam.Scope, schema record.Schema, batches beam.PCollection) (beam.PCollection, error) {
	filter, err := newWindowFilter(s, batches)
	if err != nil || len(filter.Sources) == 0 {
		return batches, err
	}
	s = s.Scope("Cover")
	covered := beam.ParDo(s, &coverFn{Filter: filter, Schema: schema}, batches)
	return covered, filter.Sources.SendReceipts(s, Done(s, covered), Sink{})
}

type coverFn struct {
	Guarded
	Filter  windowFilter
	Schema  record.Schema
	Bounded bool
}

func (fn *coverFn) ProcessElement(ctx context.Context, batch record.Batch) (record.Batch, error) {
	filter := &fn.Filter
	if err := filter.begin(ctx); err != nil {
		return batch, err
	}
	ended := min(time.Now().UnixMilli(), filter.coverage.ReadUpTo)
	kept := make([]byte, 0, len(batch.Rows))
	for row := range fn.Schema.Rows(batch.Rows) {
		if !filter.keeps(row.Start, row.End) {
			continue
		}
		isAllOfTheInput := fn.Bounded && row.End == record.Forever
		isOpen := row.End > ended && !isAllOfTheInput
		row.Partial = row.Partial || isOpen || row.Start < filter.coverage.Cut
		kept = fn.Schema.AppendRow(kept, row)
	}
	batch.Rows = kept
	batch.Tally.Rows -= filter.skipped
	return batch, filter.end(ctx)
}
