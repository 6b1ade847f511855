package source

import (
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/internal/stream"
)

func init() {
	exec.RegisterEmitter(reflect.TypeFor[emitPulled](), func(next exec.ElementProcessor) exec.ReusableEmitter {
		return &pulledEmitter{next: next}
	})
}

// emitPulled takes a *stream.Pulled, and emits each of its messages. To Beam, Z is record.Message.
type emitPulled func(beam.Z)

// pulledEmitter is what a DoFn is given for an emitPulled. Beam's own emitters cannot set a pane.
type pulledEmitter struct {
	next    exec.ElementProcessor
	ctx     context.Context //nolint:containedctx // Beam's interface gives it to Init.
	windows []typex.Window
	element exec.FullValue
}

func (e *pulledEmitter) Init(ctx context.Context, _ typex.PaneInfo, windows []typex.Window, _ typex.EventTime) error {
	e.ctx = ctx
	e.windows = windows
	return nil
}

func (e *pulledEmitter) Value() any { return emitPulled(e.emit) }

func (e *pulledEmitter) emit(value beam.Z) {
	pulled := value.(*stream.Pulled) //nolint:forcetypeassert // Only pullFn calls it.
	pane := typex.NoFiringPane()
	if pulled.WasJudged {
		pane = stages.ReplayedPane
	}
	for i, m := range pulled.Messages {
		e.element = exec.FullValue{Elm: m, Timestamp: mtime.Time(pulled.Times[i]), Windows: e.windows, Pane: pane}
		if err := e.next.ProcessElement(e.ctx, &e.element); err != nil {
			panic(err) // As Beam's own emitters do. It turns that back into the error.
		}
	}
}
