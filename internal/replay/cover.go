package replay

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/transforms/record"
)

func init() { beam.RegisterDoFn(&coverFn{}) }

var settledRows = beam.NewCounter("mullion", "settled")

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

// windowFilter tells the windows that a restart has only a part of, and that an earlier run gave whole.
type windowFilter struct {
	Sources Sources
	// Span is how long after an event a window that depends on it may end.
	Span int64

	coverage                Coverage
	latestEnd, skipped      int64
	hasExplained, hasWarned bool
}

func newWindowFilter(s beam.Scope, col beam.PCollection) (windowFilter, error) {
	upstream := lineage.Of(s, col)
	filter := windowFilter{Sources: SourcesOf(upstream)}
	sources, err := filter.Sources.find()
	for _, source := range sources {
		filter.Span = max(filter.Span, source.Reaches().At(upstream).Span)
	}
	return filter, err
}

// begin is called before some calls of keeps, and end after them.
func (f *windowFilter) begin(ctx context.Context) (err error) {
	f.latestEnd = -record.Forever
	f.skipped = 0
	f.coverage, err = f.Sources.Coverage(ctx)
	return err
}

// lastSkipped returns the end of the last window that is left out.
func (f *windowFilter) lastSkipped() int64 {
	return min(f.coverage.Settled, f.coverage.Cut+f.coverage.Excess+f.Span-1)
}

func (f *windowFilter) keeps(start, end int64) bool {
	f.latestEnd = max(f.latestEnd, end)
	if end <= f.lastSkipped() {
		f.skipped++
		return false
	}
	hasLostEvents := start < f.coverage.Cut && (end == record.Forever || end > f.coverage.Cut)
	if hasLostEvents && !f.hasWarned {
		f.hasWarned = true
		slog.Warn(fmt.Sprintf("a window that began before %s is partial, since the source no longer has all its "+
			"messages; to keep them in future, raise source.Keep or leave it out", instant(f.coverage.Cut)))
	}
	return true
}

func (f *windowFilter) end(ctx context.Context) error {
	if f.skipped > 0 {
		settledRows.Inc(ctx, f.skipped)
		f.explain()
	}
	sources, err := f.Sources.find()
	if err != nil {
		return err
	}
	for _, source := range sources {
		if err := source.NoteWindow(ctx, f.latestEnd); err != nil {
			return err
		}
	}
	return nil
}

func (f *windowFilter) explain() {
	if f.hasExplained {
		return
	}
	f.hasExplained = true
	slog.Info(fmt.Sprintf("windows that end by %s stay as earlier runs gave them, since the source no longer "+
		"has all their messages", instant(f.lastSkipped())))
}

func instant(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339) }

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
