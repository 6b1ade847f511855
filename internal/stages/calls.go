package stages

import (
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"
)

// registerFolds lets Beam call the two folds directly.
// The register package would put three generic layers between them, and look up a method table for each event.
func registerFolds() {
	beam.RegisterDoFn(&foldFn{})
	reflectx.RegisterStructWrapper(reflect.TypeFor[foldFn](), func(doFn any) map[string]reflectx.Func {
		fn := doFn.(*foldFn)
		return map[string]reflectx.Func{
			"ProcessElement": foldCall{reflectx.MakeFunc(fn.ProcessElement), fn},
			"FinishBundle":   foldFinishCall{reflectx.MakeFunc(fn.FinishBundle), fn},
		}
	})
	beam.RegisterDoFn(&foldPlainFn{})
	reflectx.RegisterStructWrapper(reflect.TypeFor[foldPlainFn](), func(doFn any) map[string]reflectx.Func {
		fn := doFn.(*foldPlainFn)
		return map[string]reflectx.Func{
			"ProcessElement": foldPlainCall{reflectx.MakeFunc(fn.ProcessElement), fn},
			"FinishBundle":   foldPlainFinishCall{reflectx.MakeFunc(fn.FinishBundle), fn},
		}
	})
}

type foldCall struct {
	reflectx.Func
	fn *foldFn
}

// Call7x0 makes it a reflectx.Func7x0.
func (c foldCall) Call7x0(pane, at, event, block, part, single, batch any) {
	c.fn.ProcessElement(pane.(beam.PaneInfo), at.(beam.EventTime), event,
		block.(emitBlock), part.(emitPart), single.(emitSingle), batch.(emitBatch))
}

type foldFinishCall foldCall

// Call5x1 makes it a reflectx.Func5x1.
func (c foldFinishCall) Call5x1(ctx, block, part, single, batch any) any {
	return c.fn.FinishBundle(
		ctx.(context.Context), block.(emitBlock), part.(emitPart), single.(emitSingle), batch.(emitBatch))
}

type foldPlainCall struct {
	reflectx.Func
	fn *foldPlainFn
}

// Call4x0 makes it a reflectx.Func4x0.
func (c foldPlainCall) Call4x0(at, event, partial, batch any) {
	c.fn.ProcessElement(at.(beam.EventTime), event, partial.(emitPartial), batch.(emitBatch))
}

type foldPlainFinishCall foldPlainCall

// Call3x1 makes it a reflectx.Func3x1.
func (c foldPlainFinishCall) Call3x1(ctx, partial, batch any) any {
	return c.fn.FinishBundle(ctx.(context.Context), partial.(emitPartial), batch.(emitBatch))
}
