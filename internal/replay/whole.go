package replay

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/stages"
)

func init() {
	register.DoFn4x0[beam.Window, beam.X, func(beam.X), func(int64)](&wholeFn{})
	register.DoFn5x0[beam.Window, beam.X, beam.Y, func(beam.X, beam.Y), func(int64)](&wholePairsFn{})
	register.Emitter1[beam.X]()
	register.Emitter2[beam.X, beam.Y]()
}

// WholeWindows is Cover for single elements or pairs in Beam's windows, which it has no way to mark as partial.
func WholeWindows(s beam.Scope, col beam.PCollection) (beam.PCollection, error) {
	filter, err := newWindowFilter(s, col)
	if err != nil || len(filter.Sources) == 0 {
		return col, err
	}
	var fn any = &wholeFn{Filter: filter}
	if typex.IsKV(col.Type()) {
		fn = &wholePairsFn{Filter: filter}
	}
	outputs, err := beam.TryParDo(s, fn, col)
	if err != nil {
		return col, err
	}
	done := beam.WindowInto(s, window.NewGlobalWindows(), outputs[1])
	return outputs[0], filter.Sources.SendReceipts(s, done, Sink{})
}

// wholeFn has a second output that stays empty, for its watermark.
type wholeFn struct {
	Guarded
	Filter windowFilter
}

func (fn *wholeFn) StartBundle(ctx context.Context, _ func(beam.X), _ func(int64)) error {
	return fn.Filter.begin(ctx)
}

func (fn *wholeFn) ProcessElement(w beam.Window, element beam.X, emit func(beam.X), _ func(int64)) {
	if fn.Filter.keeps(stages.BoundsOf(w)) {
		emit(element)
	}
}

func (fn *wholeFn) FinishBundle(ctx context.Context, _ func(beam.X), _ func(int64)) error {
	return fn.Filter.end(ctx)
}

type wholePairsFn wholeFn

func (fn *wholePairsFn) StartBundle(ctx context.Context, _ func(beam.X, beam.Y), _ func(int64)) error {
	return fn.Filter.begin(ctx)
}

func (fn *wholePairsFn) ProcessElement(
	w beam.Window, key beam.X, value beam.Y, emit func(beam.X, beam.Y), _ func(int64),
) {
	if fn.Filter.keeps(stages.BoundsOf(w)) {
		emit(key, value)
	}
}

func (fn *wholePairsFn) FinishBundle(ctx context.Context, _ func(beam.X, beam.Y), _ func(int64)) error {
	return fn.Filter.end(ctx)
}
