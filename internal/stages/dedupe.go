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

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	beam.RegisterDoFn(&dedupeGroupFn{})
	beam.RegisterDoFn(&dedupeStreamFn{})
	beam.RegisterFunction(tallyRepeats)
	register.Iter1[fold.Single]()
}

// dedupe drops repeats among events keyed by id, for inputs that no one process sees whole.
func dedupe(s beam.Scope, c config, singles beam.PCollection) (blocks, parts beam.PCollection) {
	if !c.Env.Stream {
		return beam.ParDo2(s, &dedupeGroupFn{Config: c}, beam.GroupByKey(s, singles))
	}
	fn := &dedupeStreamFn{
		Config:  c,
		Counted: state.MakeValueState[[]fold.Single]("counted"),
		Forget:  timers.InEventTime("forget"),
	}
	return beam.ParDo2(s, fn, singles)
}

// repeatTally takes back the count that the fold gave to a repeat.
var repeatTally = record.Tally{Counted: -1, Duplicate: 1}

// countRepeat accounts for a repeat. The dedupe steps have no output for batches, and a running Dataflow job cannot be
// given one. So an empty part stands for the tally.
func (e *emitter) countRepeat(ctx context.Context, at beam.EventTime) {
	count(ctx, e.config.countedAs(), repeatTally)
	if e.config.Env.Tallies {
		e.part(at, "", fold.Part{})
	}
}

func tallyRepeats(shard string, part fold.Part, others func(string, fold.Part), emit func(record.Batch)) {
	if len(part.Block) == 0 {
		emit(record.Batch{Tally: repeatTally})
	} else {
		others(shard, part)
	}
}

// dedupeGroupFn takes all the events with one id at once. A collection has no order, so the earliest counts.
type dedupeGroupFn struct{ Config config }

func (fn *dedupeGroupFn) Setup() error { return fn.Config.setup() }

func (fn *dedupeGroupFn) ProcessElement(
	ctx context.Context, _ string, next func(*fold.Single) bool, block emitBlock, part emitPart,
) {
	events := slices.SortedFunc(valuesOf(next), func(a, b fold.Single) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), bytes.Compare(a.Parts[0].Block, b.Parts[0].Block))
	})
	out := emitter{config: &fn.Config, outputs: &outputs{block: block, part: part}}
	var lastCounted int64
	for i, event := range events {
		if i > 0 && fn.Config.plan.Near(lastCounted, event.Time) {
			out.countRepeat(ctx, 0)
			continue
		}
		lastCounted = event.Time
		out.toGather(event.Parts[0], 0)
	}
}

// keepsIDsFor returns how far the watermark must be past an id's expiry for it to be forgotten.
func (c *config) keepsIDsFor() int64 { return c.plan.Wait + c.retention() - c.plan.Late + c.transit() }

// dedupeStreamFn remembers the times at which an id was counted, for as long as their windows are kept.
type dedupeStreamFn struct {
	Config  config
	Counted state.Value[[]fold.Single]
	Forget  timers.EventTime
}

func (fn *dedupeStreamFn) Setup() error { return fn.Config.setup() }

func (fn *dedupeStreamFn) ProcessElement(
	ctx context.Context, at beam.EventTime, sp state.Provider, tp timers.Provider,
	_ string, event fold.Single, block emitBlock, part emitPart,
) error {
	c := &fn.Config
	counted, _, err := fn.Counted.Read(sp)
	if err != nil {
		return err
	}
	out := emitter{config: c, outputs: &outputs{block: block, part: part}}
	isRepeatOf := func(earlier fold.Single) bool { return c.plan.Near(earlier.Time, event.Time) }
	if slices.ContainsFunc(counted, isRepeatOf) {
		if !event.Late { // The fold has accounted for a late one.
			out.countRepeat(ctx, at)
		}
		return nil
	}
	out.toGather(event.Parts[0], at)

	keptAfterExpiry := c.keepsIDsFor()
	lastExpiry := event.Expires
	for _, earlier := range counted {
		lastExpiry = max(lastExpiry, earlier.Expires)
	}
	forgetAt := lastExpiry + keptAfterExpiry
	if c.goesByClock() { // An old event may have a recent stamp, and so may its repeats that are on their way.
		forgetAt = max(forgetAt, at.Milliseconds()+c.transit())
	}
	fn.Forget.Set(tp, time.UnixMilli(forgetAt), timers.WithNoOutputTimestamp())

	if c.Env.ByPublishTime {
		repeatsAreLate := func(earlier fold.Single) bool { return earlier.Expires+keptAfterExpiry < at.Milliseconds() }
		counted = slices.DeleteFunc(counted, repeatsAreLate)
	}
	counted = append(counted, fold.Single{Time: event.Time, Expires: event.Expires})
	return fn.Counted.Write(sp, counted)
}

func (fn *dedupeStreamFn) OnTimer(
	sp state.Provider, _ timers.Provider, _ string, _ timers.Context, _ emitBlock, _ emitPart,
) error {
	c := &fn.Config
	if !c.goesByClock() {
		return fn.Counted.Clear(sp)
	}
	counted, _, err := fn.Counted.Read(sp)
	if err != nil {
		return err
	}
	// Under a watermark that is ahead of the clock, a repeat may yet be in time by the clock, and would count.
	now := time.Now().UnixMilli()
	mayRecur := func(event fold.Single) bool { return event.Expires+c.plan.Wait > now && event.Time < now+engine.Grace }
	if slices.ContainsFunc(counted, mayRecur) {
		return nil
	}
	return fn.Counted.Clear(sp)
}
