package stages

import (
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/mullion/mullion/transforms/record"
)

// Prism takes some 20 ms for a bundle, and each firing of a timer would be one. But before Beam's harness fires a
// timer, it fires in the same bundle every earlier one that is set meanwhile. So a leap timer, which does nothing
// itself, takes a local runner through a backlog, or to the end of its input, in a few bundles.

const leapTag = "leap"

// setLeap sets the leap timer half of the way from a backlog's timer to the clock, or else for the end of time.
func setLeap(timer timers.EventTime, tp timers.Provider, due, clock int64) {
	at := int64(record.Forever)
	if leap := leapInBacklog(due, clock); leap > 0 {
		at = due + leap
	}
	timer.Set(tp, time.UnixMilli(at), timers.WithTag(leapTag), timers.WithNoOutputTimestamp())
}

// leapInBacklog returns how long after due the leap timer is set for, or zero if due is not far behind the clock.
func leapInBacklog(due, clock int64) int64 {
	const worthwhile = 60_000
	behind := clock - due
	if behind < worthwhile {
		return 0
	}
	return behind / 2
}

func (c *config) leaps() bool { return !c.Env.Distributed && c.Env.Script == nil }

func (fn *holdFn) leapFrom(tp timers.Provider, due int64) {
	c := &fn.Config
	if c.leaps() && due <= record.Forever {
		setLeap(fn.Wake, tp, due+c.plan.Wait, c.closedByClock()+c.plan.Wait)
	}
}

// provenWatermark notes a shard's firing, and returns how far the watermark has surely come.
//
// A second firing in one bundle shows that the leap timer is due, so one move can go all the way there. That timer
// was set by a clock no earlier than the start of the process. Only a shard that watches always has it set.
func (fn *holdFn) provenWatermark(shard string, wakeAt int64) int64 {
	c := &fn.Config
	if !c.watches() || !c.leaps() {
		return wakeAt
	}
	first, hasWoken := fn.firstWakes[shard]
	if !hasWoken {
		fn.firstWakes[shard] = wakeAt
		return wakeAt
	}
	return max(wakeAt, first+leapInBacklog(first, started.UnixMilli()-c.plan.Wait))
}
