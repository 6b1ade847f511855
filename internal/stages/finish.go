package stages

import (
	"context"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	register.DoFn5x1[context.Context, beam.Window, string, pile, func(record.Batch), error](&finishFn{})
	beam.RegisterDoFn(&finishFilledFn{})
	beam.RegisterFunction(latestSlice)
	register.Iter1[int64]()
}

// finish makes the rows of merged blocks, in the global window.
func (f *Form) finish(s beam.Scope, merged beam.PCollection) beam.PCollection {
	if f.Distributed && f.plan.Fills() {
		latest := beam.SideInput{Input: beam.ParDo(s, latestSlice, merged)}
		return beam.ParDo(s, &finishFilledFn{Form: *f}, merged, latest)
	}
	return beam.WindowInto(s, window.NewGlobalWindows(), beam.ParDo(s, &finishFn{Form: *f}, merged))
}

// trueWindows returns the query for the windows that a Beam window stands for.
func (f *Form) trueWindows(w beam.Window) fold.Query {
	strip, ok := w.(window.IntervalWindow)
	if !ok || f.plan.Schema.Sessions {
		return fold.Windows(-record.Forever, record.Forever)
	}
	size, _, _ := f.plan.Layout.Grid.Regular()
	return fold.Windows(strip.Start.Milliseconds()+size-1, strip.End.Milliseconds())
}

func (f *Form) emitRows(ctx context.Context, p pile, q fold.Query, emit func(record.Batch)) error {
	batches, err := f.plan.Rows(f.reading.redeem(p.blocks), q)
	for _, batch := range batches {
		if !f.ranksAgain() {
			count(ctx, batch.Tally)
		}
		emit(batch)
	}
	return err
}

type finishFn struct{ Form Form }

func (fn *finishFn) Setup() error { return fn.Form.setup() }

func (fn *finishFn) ProcessElement(ctx context.Context, w beam.Window, _ string, p pile, emit func(record.Batch)) error {
	q := fn.Form.trueWindows(w)
	if fn.Form.Stream {
		q.Closed = closedByClock(fn.Form.plan)
	}
	return fn.Form.emitRows(ctx, p, q, emit)
}

// closedByClock returns the latest end of a window that can truly have closed. A drain fires later ones too.
func closedByClock(plan *fold.Plan) int64 {
	const skew = time.Second
	return time.Now().Add(skew).UnixMilli() - plan.Wait
}

func latestSlice(_ string, p pile) int64 {
	latest := int64(-record.Forever)
	for _, block := range p.blocks {
		for e := range fold.Entries(block) {
			latest = max(latest, e.First)
		}
	}
	return latest
}

// finishFilledFn fills a shard's keys up to the last window that holds an event of any shard.
type finishFilledFn struct{ Form Form }

func (fn *finishFilledFn) Setup() error { return fn.Form.setup() }

func (fn *finishFilledFn) ProcessElement(
	ctx context.Context, _ string, p pile, nextSlice func(*int64) bool, emit func(record.Batch),
) error {
	latest := int64(-record.Forever)
	var slice int64
	for nextSlice(&slice) {
		latest = max(latest, slice)
	}
	plan := fn.Form.plan
	q := fold.Windows(-record.Forever, record.Forever)
	q.FillUntil = plan.LastEnd(plan.Layout.Grid.Edge(latest))
	return fn.Form.emitRows(ctx, p, q, emit)
}
