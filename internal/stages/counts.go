package stages

import (
	"context"
	"time"

	"github.com/mullion/mullion/transforms/record"
)

const (
	// busyBundles is how many bundles a fold takes in a second before it holds any count back.
	busyBundles = 100
	// mostHeld is how many events of an aggregation it then holds at most.
	mostHeld = 31
)

// pendingCounts is the counts that a fold has yet to add to Beam's counters.
//
// Beam makes a counter anew for each bundle, which costs about as much as to fold an event. So a stream that is given
// tiny bundles very fast counts several at a time. A bundle with anything but counted and filtered events never waits.
type pendingCounts struct {
	configs configs
	// tallies has one for each aggregation.
	tallies []record.Tally
	// bundles is how many have ended in the second that began at since.
	bundles int
	since   time.Duration
}

func newPendingCounts(all configs) pendingCounts {
	return pendingCounts{configs: all, tallies: make([]record.Tally, len(all))}
}

// started is when the process began. The time since then costs half as much to read as the time of day.
var started = time.Now()

func (p *pendingCounts) endBundle(ctx context.Context, now time.Duration) {
	if now-p.since >= time.Second {
		p.since = now
		p.bundles = 0
	}
	p.bundles++
	env := &p.configs[0].Env
	mayHold := p.bundles > busyBundles && env.Stream && env.Distributed
	for i := range p.tallies {
		tally := &p.tallies[i]
		isRoutine := *tally == record.Tally{Counted: tally.Counted, Filtered: tally.Filtered}
		if mayHold && isRoutine && tally.Read() <= mostHeld {
			continue
		}
		count(ctx, p.configs[i].countedAs(), *tally)
		*tally = record.Tally{}
	}
}
