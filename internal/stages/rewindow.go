package stages

import (
	"context"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/internal/runner"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	beam.RegisterDoFn(&splitByWindowFn{})
	beam.RegisterType(reflect.TypeFor[WindowRows]())
	beam.RegisterFunction(replayBatches)
	register.Iter1[record.Batch]()
	exec.RegisterEmitter(reflect.TypeFor[func(WindowRows)](), newWindowEmitter)
}

// WindowRows holds encoded rows that all have one window.
type WindowRows struct {
	Start, End int64
	Rows       []byte
}

// IntoOwnWindows turns the batches of a plan into a PCollection<WindowRows>, in which each element is in the Beam
// window that has its bounds and is stamped with that window's last instant, as after one of Beam's own groupings.
func IntoOwnWindows(s beam.Scope, plan *engine.Plan, batches beam.PCollection) beam.PCollection {
	s = s.Scope("Rewindow")
	chosen := runner.Chosen()
	isStream := !lineage.Bounded(batches) && chosen != runner.Direct
	if !isStream && chosen.IsLocal() && chosen != runner.Direct {
		// Prism drops an element that is stamped behind the watermark, and an impulse holds that back.
		batches = beam.ParDo(s, replayBatches, beam.Impulse(s), beam.SideInput{Input: batches})
	}
	windows, areTrue := nominalWindows(plan)
	split := &splitByWindowFn{Schema: plan.Schema, plan: plan}
	if !plan.IsGlobal() {
		split.Guard = rowsGuard{s, windows, areTrue}
	}
	rows := beam.ParDo(s, split, beam.WindowInto(s, windows, batches))
	if !isStream || plan.IsGlobal() {
		return rows
	}
	brake := holdWatermarkBack(s.Scope("Lag"), rowLag(plan), rows)
	return beam.Flatten(s, rows, beam.WindowInto(s, windows, brake))
}

// nominalWindows returns the window function that a plan's rows are said to have. For plain fixed windows it is the
// true one. For the others it only makes Beam carry each row's interval, and never merge two.
func nominalWindows(plan *engine.Plan) (fn *window.Fn, isTrue bool) {
	if plan.IsGlobal() {
		return window.NewGlobalWindows(), true
	}
	if plan.Schema.Sessions {
		return window.NewFixedWindows(millis(plan.Layout.Gap)), false
	}
	if size, every, isRegular := plan.Layout.Grid.Regular(); isRegular {
		return window.NewFixedWindows(millis(every)), size == every
	}
	return window.NewFixedWindows(millis(plan.Layout.Grid.Longest())), false
}

func replayBatches(_ []byte, next func(*record.Batch) bool, emit func(record.Batch)) {
	for batch := range valuesOf(next) {
		emit(batch)
	}
}

type splitByWindowFn struct {
	lineage.Stamps
	Schema record.Schema
	Guard  rowsGuard

	// plan is known only where the graph was built.
	plan *engine.Plan
}

func (fn *splitByWindowFn) Setup(ctx context.Context) error {
	return fn.Guard.check(runner.IsDirect(ctx))
}

func (fn *splitByWindowFn) ProcessElement(batch record.Batch, emit func(WindowRows)) {
	var run WindowRows
	for row := range fn.Schema.Rows(batch.Rows) {
		if run.Rows != nil && (row.Start != run.Start || row.End != run.End) {
			emit(run)
			run.Rows = nil
		}
		run = WindowRows{Start: row.Start, End: row.End, Rows: fn.Schema.AppendRow(run.Rows, row)}
	}
	if run.Rows != nil {
		emit(run)
	}
}

// windowEmitter is what a DoFn is given for a func(WindowRows). It stands in for the custom window function that
// Beam's Go SDK lacks: the usual emitter gives an output the windows of its input, and this one gives it its own.
type windowEmitter struct {
	next exec.ElementProcessor
	ctx  context.Context //nolint:containedctx // Beam's interface gives it to Init.
	pane typex.PaneInfo
}

func newWindowEmitter(next exec.ElementProcessor) exec.ReusableEmitter {
	return &windowEmitter{next: next}
}

func (e *windowEmitter) Init(ctx context.Context, pane typex.PaneInfo, _ []typex.Window, _ typex.EventTime) error {
	e.ctx = ctx
	e.pane = pane
	return nil
}

func (e *windowEmitter) Value() any { return e.emit }

func (e *windowEmitter) emit(rows WindowRows) {
	var own typex.Window = window.IntervalWindow{Start: mtime.Time(rows.Start), End: mtime.Time(rows.End)}
	if rows.End == record.Forever {
		own = window.GlobalWindow{}
	}
	element := &exec.FullValue{Elm: rows, Timestamp: own.MaxTimestamp(), Windows: []typex.Window{own}, Pane: e.pane}
	if err := e.next.ProcessElement(e.ctx, element); err != nil {
		panic(err) // As Beam's own emitters do. It turns that back into the error.
	}
}
