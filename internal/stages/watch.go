package stages

import (
	"context"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/runner"
	"github.com/mullion/mullion/transforms/record"
)

// A DoFn learns of the watermark only when its timer fires. So an idle shard would count an event whose window had long
// expired, and a later grouping would drop the row unseen. A shard that watches keeps its timer going while it is idle.
// It also holds the watermark at the first window that it would still take, so that whatever it counts is in time.

func init() { beam.RegisterDoFn(&startWatchingFn{}) }

func (c *config) watches() bool {
	return c.Env.Stream && c.Env.Punctual && !c.Env.ByPublishTime && !c.plan.IsGlobal()
}

// startWatching returns an empty part for each shard, whose Due is when to look first.
func startWatching(s beam.Scope, c config) beam.PCollection {
	return beam.ParDo(s, &startWatchingFn{Config: c}, beam.Impulse(s))
}

type startWatchingFn struct{ Config config }

func (fn *startWatchingFn) Setup() error { return fn.Config.setup() }

func (fn *startWatchingFn) ProcessElement(ctx context.Context, _ []byte, emit func(string, fold.Part)) {
	if runner.IsDirect(ctx) { // It has no timers.
		return
	}
	c := &fn.Config
	first := time.Now().UnixMilli() - c.plan.Wait
	if c.Env.Script != nil {
		first = c.nextInScript(-record.Forever)
	}
	for _, shard := range c.Gathering.Routing.ShardNames() {
		emit(shard, fold.Part{Due: first})
	}
}

// wakeShards has every shard look at the watermark when that reaches an element's stamp. In a backlog, one that is
// given no event would otherwise hold it back until it had reached the time at which the job began.
func (e *emitter) wakeShards(at beam.EventTime) {
	c := e.config
	if !c.watches() || c.Env.Script != nil || !c.Env.Distributed {
		return
	}
	for _, shard := range c.Gathering.Routing.ShardNames() {
		e.part(at, e.prefix+shard, fold.Part{Due: at.Milliseconds() - c.plan.Wait})
	}
}

// nextLook returns when to wake a shard that has just learnt of a move of the watermark, if nothing is due sooner.
//
// A live watermark keeps pace with the clock, and is seen to pass each window's end. One that leaps, or goes to the end
// of time, must take few firings. So the step grows for as long as the shard is idle.
func (c *config) nextLook(before, closed int64, wasIdle bool) int64 {
	if c.Env.Script != nil {
		return c.nextInScript(closed)
	}
	nearest := max(c.firstOpenEnd(closed), closed+tickEvery)
	if !wasIdle || before == -record.Forever {
		return nearest
	}
	step := closed - before
	ahead := closed + c.plan.Wait - time.Now().UnixMilli()
	if ahead < 0 {
		return max(nearest, closed+min(2*step, -ahead))
	}
	return max(nearest, closed+growthAhead*min(step, ahead))
}

func (c *config) nextInScript(closed int64) int64 {
	watermarks := c.Env.Script.Watermarks
	next, _ := slices.BinarySearch(watermarks, closed+c.plan.Wait+1)
	if next == len(watermarks) {
		return engine.Never
	}
	return watermarks[next] - c.plan.Wait
}

// holdAfter returns where a shard must hold the watermark, with wait taken off, if closed is all that it knows of it.
func (c *config) holdAfter(closed int64) int64 {
	if !c.watches() || c.Env.Script != nil {
		return engine.Never
	}
	return c.firstOpenEnd(closed)
}

// firstOpenEnd returns the earliest end of a window that is open after closed, and can be given an event.
func (c *config) firstOpenEnd(closed int64) int64 {
	if c.plan.Schema.Sessions {
		return max(closed, closed-c.plan.Late) + 1
	}
	window := c.plan.WindowAfter(closed)
	if !engine.IsWindow(window) {
		return closed + 1
	}
	_, end := c.plan.Layout.Grid.Bounds(window)
	return end
}
