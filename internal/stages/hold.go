package stages

import (
	"context"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/fold"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	register.DoFn7x1[context.Context, beam.EventTime, state.Provider, timers.Provider, string, Step, func(record.Batch), error](&holdFn{})
	register.DoFn4x1[context.Context, string, Step, func(record.Batch), error](&holdInMemoryFn{})
	beam.RegisterType(reflect.TypeFor[schedule]())
	beam.RegisterType(reflect.TypeFor[fold.Held]())
}

// holdFn keeps a shard's open windows in Beam's state, and writes rows as they close or change.
type holdFn struct {
	Form     Form
	Schedule state.Value[schedule]
	Fresh    state.Bag[[]byte]
	Held     state.Value[fold.Held]
	// Wake serves closing and early rows both. With two timer families, Beam's
	// harness miscounts the ends of its input, and a bundle hangs or ends too soon.
	Wake timers.EventTime
}

// schedule is the state that every element reads.
type schedule struct {
	Progress fold.Progress
	// WakeAt is the watermark that the timer is set for, and ShowAt that at which early rows are due.
	WakeAt, ShowAt int64
}

func newHoldFn(f Form) *holdFn {
	return &holdFn{
		Form: f, Schedule: state.MakeValueState[schedule]("schedule"), Fresh: state.MakeBagState[[]byte]("fresh"),
		Held: state.MakeValueState[fold.Held]("held"), Wake: timers.InEventTime("wake"),
	}
}

func (fn *holdFn) Setup() error { return fn.Form.setup() }

func (fn *holdFn) ProcessElement(ctx context.Context, at beam.EventTime, sp state.Provider, tp timers.Provider, _ string, step Step, emit func(record.Batch)) error {
	return fn.update(sp, tp, emit, step.Drive == nil, func(s *shard, timed *schedule) error {
		if step.Drive != nil {
			return s.drive(ctx, &step)
		}
		if late := s.plan.Expire(&step.Part, s.progress.Watermark); len(late.Rejects) > 0 {
			s.send(ctx, late)
		}
		if s.plan.Early > 0 {
			timed.ShowAt = min(timed.ShowAt, max(at.Milliseconds()-s.plan.Wait, s.progress.Watermark)+s.plan.Early)
		}
		if err := s.accept(&step.Part); err != nil || !s.progress.Bulky() {
			return err
		}
		return fn.move(ctx, s, s.progress.Watermark, false)
	})
}

func (fn *holdFn) OnTimer(ctx context.Context, sp state.Provider, tp timers.Provider, _ string, _ timers.Context, emit func(record.Batch)) error {
	return fn.update(sp, tp, emit, true, func(s *shard, timed *schedule) error {
		watermark, showOpen := timed.WakeAt, timed.ShowAt <= timed.WakeAt
		if timed.WakeAt = fold.Never; watermark == fold.Never {
			return nil
		} else if showOpen {
			timed.ShowAt = fold.Never
		}
		return fn.move(ctx, s, watermark, showOpen)
	})
}

func (fn *holdFn) move(ctx context.Context, s *shard, watermark int64, showOpen bool) error {
	rows, err := s.advance(fold.Move{Watermark: watermark, ShowOpen: showOpen, Cut: closedByClock(s.plan)})
	s.send(ctx, rows...)
	return err
}

// update loads a shard, changes it, sets its timer if it goes by one, and stores it.
func (fn *holdFn) update(sp state.Provider, tp timers.Provider, emit func(record.Batch), byTimer bool, change func(*shard, *schedule) error) error {
	timed, found, err := fn.Schedule.Read(sp)
	if err != nil {
		return err
	} else if !found {
		timed = schedule{Progress: fold.Start, WakeAt: fold.Never, ShowAt: fold.Never}
	}
	s := shard{plan: fn.Form.plan, store: beamStore{fn, sp}, progress: timed.Progress, emit: emit}
	if err := change(&s, &timed); err != nil {
		return err
	}
	due := s.progress.Due
	if grain := min(1000, s.plan.Layout.Gap/10); grain > 1 { // Sessions end at any moment, and each firing reads the whole shard.
		due += (grain - due%grain) % grain
	}
	if timed.Progress, due = s.progress, min(due, timed.ShowAt); byTimer && due < timed.WakeAt && due <= record.Forever {
		timed.WakeAt = due
		fn.Wake.Set(tp, time.UnixMilli(due+s.plan.Wait)) // Its rows get this time, and hold the watermark until they are out.
	}
	return fn.Schedule.Write(sp, timed)
}

type beamStore struct {
	fn *holdFn
	state.Provider
}

func (b beamStore) add(block []byte) error   { return b.fn.Fresh.Add(b.Provider, block) }
func (b beamStore) put(held fold.Held) error { return b.fn.Held.Write(b.Provider, held) }

func (b beamStore) take() (held fold.Held, fresh [][]byte, err error) {
	if held, _, err = b.fn.Held.Read(b.Provider); err != nil {
		return held, nil, err
	}
	if fresh, _, err = b.fn.Fresh.Read(b.Provider); err != nil {
		return held, nil, err
	}
	return held, fresh, b.fn.Fresh.Clear(b.Provider)
}

// holdInMemoryFn is holdFn for the direct runner, which has no state but runs everything as one bundle.
type holdInMemoryFn struct {
	Form Form

	shard shard
}

func (fn *holdInMemoryFn) Setup() error {
	err := fn.Form.setup()
	fn.shard = shard{plan: fn.Form.plan, store: &memoryStore{}, progress: fold.Start}
	return err
}

func (fn *holdInMemoryFn) ProcessElement(ctx context.Context, _ string, step Step, emit func(record.Batch)) error {
	fn.shard.emit = emit
	return fn.shard.drive(ctx, &step)
}

type memoryStore struct {
	held  fold.Held
	fresh [][]byte
}

func (m *memoryStore) add(block []byte) error {
	m.fresh = append(m.fresh, block)
	return nil
}

func (m *memoryStore) put(held fold.Held) error {
	*m = memoryStore{held: held}
	return nil
}

func (m *memoryStore) take() (fold.Held, [][]byte, error) { return m.held, m.fresh, nil }
