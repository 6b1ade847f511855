package stages

import (
	"context"
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	register.Emitter2[string, record.Batch]()
	beam.RegisterDoFn(&paneFn{})
	beam.RegisterDoFn(&waitFn{})
}

// beamWindows gathers a stream's blocks in Beam's own fixed or sliding windows, for each key.
//
// Beam fires a window at its end, and then for each straggler. Go's windows take no offset
// that could put the first firing off, so a step after them delays rows until wait is over.
type beamWindows struct{}

func (beamWindows) emit(out *emitter, part fold.Part, _ beam.EventTime) { out.blockAtItsStart(part) }

func (beamWindows) gather(s beam.Scope, c config, in partials) beam.PCollection {
	blocks := beam.Flatten(s, in.blocks...)
	blocks = windowStream(s, c, fixedOrSliding(c.Gathering.Routing), blocks)
	merged := merge(s, c, blocks)

	finishing := s.Scope("Finish")
	panes := beam.ParDo(finishing, &paneFn{Config: c}, merged)
	panes = intoGlobalWindow(finishing, panes)

	wait := &waitFn{
		Config:  c,
		Fullest: state.MakeValueState[record.Batch]("fullest"),
		Over:    timers.InEventTime("over"),
	}
	return beam.ParDo(s.Scope("Wait"), wait, panes)
}

// paneFn makes the row of one firing, keyed by its window and key.
type paneFn struct{ Config config }

func (fn *paneFn) Setup() error { return fn.Config.setup() }

func (fn *paneFn) ProcessElement(w beam.Window, key string, list blockList, emit func(string, record.Batch)) error {
	query := windowsInside(fn.Config.plan, w)
	batches, err := finish.Rows(fn.Config.plan, list.blocks, query)
	for i, batch := range batches {
		emit(fmt.Sprintf("%s %d %d", key, query.Until, i), batch)
	}
	return err
}

// waitFn passes on the fullest firing of a window and key, once the watermark is wait past the window's end.
type waitFn struct {
	Config  config
	Fullest state.Value[record.Batch]
	Over    timers.EventTime
}

func (fn *waitFn) Setup() error { return fn.Config.setup() }

// endAndEvents returns the end of a firing's window, and its number of events.
func (fn *waitFn) endAndEvents(pane record.Batch) (end, events int64) {
	for row := range fn.Config.plan.Schema.Rows(pane.Rows) {
		end = row.End
		events += row.Events
	}
	return end, events
}

func (fn *waitFn) ProcessElement(
	sp state.Provider, tp timers.Provider, _ string, pane record.Batch, _ func(record.Batch),
) error {
	fullest, _, err := fn.Fullest.Read(sp)
	if err != nil {
		return err
	}
	end, events := fn.endAndEvents(pane)
	_, mostEvents := fn.endAndEvents(fullest)
	if events <= mostEvents { // Firings may come out of order.
		return nil
	}
	fn.Over.Set(tp, time.UnixMilli(end+fn.Config.plan.Wait))
	return fn.Fullest.Write(sp, pane)
}

func (fn *waitFn) OnTimer(
	ctx context.Context, sp state.Provider, _ timers.Provider, _ string, _ timers.Context, emit func(record.Batch),
) error {
	pane, _, err := fn.Fullest.Read(sp)
	if err != nil {
		return err
	}
	plan := fn.Config.plan
	var batches []record.Batch
	for row := range plan.Schema.Rows(pane.Rows) {
		row.Partial = row.End > fn.Config.closedByClock()
		batches = finish.AppendRow(plan.Schema, batches, row)
	}
	fn.Config.emitCounted(ctx, emit, batches...)
	return fn.Fullest.Clear(sp)
}
