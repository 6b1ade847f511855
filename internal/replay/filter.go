package replay

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/transforms/record"
)

var settledRows = beam.NewCounter("mullion", "settled")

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
