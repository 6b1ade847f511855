package stages

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	register.DoFn5x0[context.Context, string, func(*fold.Single) bool, emitBlock, emitPart](&dedupeGroupFn{})
	register.DoFn8x1[context.Context, beam.EventTime, state.Provider, timers.Provider, string, fold.Single, emitBlock, emitPart, error](&dedupeStreamFn{})
	register.Iter1[fold.Single]()
}

// dedupe drops repeats among events keyed by id, for inputs that no one process sees whole.
func (f *Form) dedupe(s beam.Scope, singles beam.PCollection) (blocks, parts beam.PCollection) {
	if !f.Stream {
		return beam.ParDo2(s, &dedupeGroupFn{Form: *f}, beam.GroupByKey(s, singles))
	}
	fn := &dedupeStreamFn{Form: *f, Counted: state.MakeValueState[[]fold.Single]("counted"), Forget: timers.InEventTime("forget")}
	return beam.ParDo2(s, fn, singles)
}

var repeat = record.Tally{Counted: -1, Duplicate: 1}

type dedupeGroupFn struct{ Form Form }

func (fn *dedupeGroupFn) Setup() error { return fn.Form.setup() }

func (fn *dedupeGroupFn) ProcessElement(ctx context.Context, _ string, next func(*fold.Single) bool, block emitBlock, whole emitPart) {
	var events []fold.Single
	for event := (fold.Single{}); next(&event); event = (fold.Single{}) {
		events = append(events, event)
	}
	slices.SortFunc(events, func(a, b fold.Single) int { // A collection has no order, so the earliest counts.
		return cmp.Or(cmp.Compare(a.Time, b.Time), bytes.Compare(a.Parts[0].Block, b.Parts[0].Block))
	})
	out, counted := outlet{form: &fn.Form, block: block, whole: whole}, 0
	for i, event := range events {
		if i > 0 && fn.Form.plan.Near(events[counted].Time, event.Time) {
			count(ctx, repeat)
			continue
		}
		counted = i
		out.part(event.Parts[0], 0)
	}
}

type dedupeStreamFn struct {
	Form    Form
	Counted state.Value[[]fold.Single]
	Forget  timers.EventTime
}

func (fn *dedupeStreamFn) Setup() error { return fn.Form.setup() }

func (fn *dedupeStreamFn) ProcessElement(
	ctx context.Context, at beam.EventTime, sp state.Provider, tp timers.Provider, _ string, event fold.Single, block emitBlock, whole emitPart,
) error {
	counted, _, err := fn.Counted.Read(sp)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(counted, func(earlier fold.Single) bool { return fn.Form.plan.Near(earlier.Time, event.Time) }) {
		if !event.Late { // The fold has accounted for a late one.
			count(ctx, repeat)
		}
		return nil
	}
	(&outlet{form: &fn.Form, block: block, whole: whole}).part(event.Parts[0], at)
	forget := event.Expires
	// An id is kept for as long as its windows are.
	linger := fn.Form.plan.Wait + fn.Form.keptFor() - fn.Form.plan.Late
	counted = slices.DeleteFunc(counted, func(earlier fold.Single) bool {
		forget = max(forget, earlier.Expires)
		return earlier.Expires+linger < at.Milliseconds() && fn.Form.ByPublishTime // Its repeats are late now.
	})
	fn.Forget.Set(tp, time.UnixMilli(forget+linger), timers.WithNoOutputTimestamp())
	return fn.Counted.Write(sp, append(counted, fold.Single{Time: event.Time, Expires: event.Expires}))
}

func (fn *dedupeStreamFn) OnTimer(sp state.Provider, _ timers.Provider, _ string, _ timers.Context, _ emitBlock, _ emitPart) error {
	return fn.Counted.Clear(sp)
}
