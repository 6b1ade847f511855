package stages

import (
	"context"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/runner"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	beam.RegisterDoFn(&hintFn{})
	beam.RegisterDoFn(&lagFn{})
	beam.RegisterFunction(firstHint)
	beam.RegisterType(reflect.TypeFor[tick]())
	register.Emitter2[string, int64]()
	register.Emitter3[beam.EventTime, string, int64]()
}

// tickEvery is the least step, in milliseconds, by which a lagging watermark moves.
const tickEvery = 1000

// growthAhead is how fast a timer's steps grow once the watermark is ahead of the clock.
// That is mostly the end of the input.
const growthAhead = 8

// rowLag returns how far the watermark may be past a window's end when its first row comes.
// The Wait of a final plan has in it all the time that a row is put off.
func rowLag(plan *engine.Plan) int64 { return plan.Wait + longestGrain + 1 }

// holdWatermarkBack returns an empty PCollection<WindowRows> in the global window, whose watermark is always at least
// lag behind that of rows. Flattened with them, it keeps them from being late for the next grouping.
//
// A hold for each open window would not do, since a window's first event may come after its end. A DoFn cannot read
// the watermark either. So one timer is set again and again, and each firing shows how far that has come.
func holdWatermarkBack(s beam.Scope, lag int64, rows beam.PCollection) beam.PCollection {
	first := beam.ParDo(s, firstHint, beam.Impulse(s))
	later := beam.ParDo(s, &hintFn{Lag: lag}, intoGlobalWindow(s, rows))
	fn := &lagFn{
		Lag: lag, Leaps: runner.Chosen().IsLocal(),
		Tick: state.MakeValueState[tick]("tick"), Timer: timers.InEventTime("tick"),
	}
	return beam.ParDo(s, fn, beam.Flatten(s, first, later))
}

// firstHint starts the timer. A hint is a time that the watermark is likely to be near.
// The direct runner has no timers and needs none.
func firstHint(ctx context.Context, _ []byte, emit func(string, int64)) {
	if !runner.IsDirect(ctx) {
		emit("", time.Now().UnixMilli())
	}
}

// hintFn gives one hint for each bundle, that of its latest row.
// Each hint starts the timer's steps afresh, and on Prism each step is a bundle.
type hintFn struct {
	Lag int64

	latestEnd int64
	stamp     beam.EventTime
	hasRows   bool
}

type emitHint = func(beam.EventTime, string, int64)

func (fn *hintFn) ProcessElement(at beam.EventTime, rows WindowRows, _ emitHint) {
	if !fn.hasRows || rows.End > fn.latestEnd {
		fn.latestEnd = rows.End
		fn.stamp = at
		fn.hasRows = true
	}
}

func (fn *hintFn) FinishBundle(ctx context.Context, emit emitHint) {
	if fn.hasRows && !runner.IsDirect(ctx) {
		emit(fn.stamp, "", fn.latestEnd+fn.Lag)
	}
	fn.hasRows = false
}

// tick is the timer that is set.
type tick struct {
	// Passed is a time that the watermark has reached, and Next is when the timer fires.
	Passed, Next int64
	// Step is how much later than Next it fires after that. It grows while no row comes,
	// so that a watermark that leaps, or goes to the end of time, takes few firings.
	Step int64
}

type lagFn struct {
	Lag int64
	// Leaps says that the runner is local, and so gains by a leap timer.
	Leaps bool
	Tick  state.Value[tick]
	Timer timers.EventTime
}

func (fn *lagFn) ProcessElement(sp state.Provider, tp timers.Provider, _ string, hint int64, _ func(WindowRows)) error {
	t, isSet, err := fn.Tick.Read(sp)
	if err != nil {
		return err
	}
	if !isSet {
		t = tick{Passed: -record.Forever, Next: hint}
	}
	if hint <= t.Passed {
		return nil
	}
	return fn.set(sp, tp, tick{Passed: t.Passed, Next: min(t.Next, hint), Step: tickEvery})
}

func (fn *lagFn) OnTimer(
	sp state.Provider, tp timers.Provider, _ string, timer timers.Context, _ func(WindowRows),
) error {
	if timer.Tag == leapTag {
		return nil
	}
	t, _, err := fn.Tick.Read(sp)
	if err != nil {
		return err
	}
	now := time.Now().UnixMilli()
	next := t.Next + t.Step
	growth := int64(growthAhead)
	if t.Next <= now { // A live watermark keeps pace with the clock.
		next = min(next, now+tickEvery)
		growth = 2
	}
	if next > record.Forever {
		return fn.Tick.Write(sp, tick{Passed: engine.Never})
	}
	if fn.Leaps {
		setLeap(fn.Timer, tp, next, now)
	}
	return fn.set(sp, tp, tick{Passed: t.Next, Next: next, Step: min(growth*t.Step, record.Forever)})
}

func (fn *lagFn) set(sp state.Provider, tp timers.Provider, t tick) error {
	hold := mtime.Time(t.Passed - fn.Lag)
	fn.Timer.Set(tp, time.UnixMilli(t.Next), timers.WithOutputTimestamp(hold.ToTime()))
	return fn.Tick.Write(sp, t)
}
