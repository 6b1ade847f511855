package cli_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/transforms/record"
)

var (
	fullChaos = flag.Bool("chaos.full", false, "crash 20 times over 120,000 events")
	chaosSeed = flag.Uint64("chaos.seed", 1, "seed of the events, faults and kills")
)

var windowTypes = map[string]oracle.Window{
	"{type: fixed, size: 1m}":              {Type: "fixed", Size: 60_000},
	"{type: sliding, size: 3m, every: 1m}": {Type: "sliding", Size: 180_000, Every: 60_000},
	"{type: session, gap: 1m}":             {Type: "session", Gap: 60_000},
}

// spread returns events in order of time, over a span that starts at a time long past.
func spread(random *rand.Rand, count, keys int, span time.Duration) []oracle.Event {
	const start = 1_700_000_000_000
	events := make([]oracle.Event, count)
	for i := range events {
		events[i] = oracle.Event{
			Time: start + span.Milliseconds()*int64(i)/int64(count),
			Key:  record.StringValue(fmt.Sprint("key", random.IntN(keys))), X: record.FloatValue(float64(random.IntN(10_000)) / 100),
		}
	}
	return events
}

func shuffled(random *rand.Rand, events []oracle.Event) []oracle.Event {
	events = slices.Clone(events)
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events
}

// TestChaos kills a job while it starts, reads and writes, under shuffled and repeated deliveries and a flaky BigQuery.
func TestChaos(t *testing.T) {
	t.Parallel()
	count, kills := 12_000, 4
	if *fullChaos {
		count, kills = 120_000, 20
	}
	for spelling, window := range windowTypes {
		t.Run(window.Type, func(t *testing.T) {
			r := newRig(t, streamJob+"wait: 1m\nwindow: "+spelling)
			r.Inject(emulate.Faults{Seed: *chaosSeed, Shuffle: true, Repeat: 0.05, Flaky: 0.3})
			random := rand.New(rand.NewPCG(*chaosSeed, uint64(window.Size)))
			events := spread(random, count, 300, time.Duration(kills)*10*time.Minute)
			for wave := range slices.Chunk(events, count/kills) {
				r.sendEvents(shuffled(random, wave))
				r.killOnce(random)
			}
			r.runUntilIdle().ends(0, "0 late")
			r.wantOracle(window, events)
		})
	}
}

// killOnce starts the job, and kills it a random moment after it has started, acked, or begun to write rows.
func (r *rig) killOnce(random *rand.Rand) {
	backlog, appended, p := r.Backlog(subscription), r.Appended(), r.start()
	moments := []func() bool{
		func() bool { return true },
		func() bool { return r.Backlog(subscription) < backlog },
		func() bool { return r.Appended() > appended },
		func() bool { return r.Appended() > appended },
	}
	moment := random.IntN(len(moments))
	r.until("the moment to kill", func() bool { return moments[moment]() || p.ended() })
	select {
	case <-p.done:
		r.Fatalf("the job ended by itself:\n%s", p.output())
	case <-time.After(time.Duration(random.Int64N(int64([]time.Duration{400, 20, 30, 100}[moment] * time.Millisecond)))):
	}
	p.kill()
}

func TestShuffledBacklogHasNoLateEvent(t *testing.T) {
	t.Parallel()
	for spelling, window := range windowTypes {
		t.Run(window.Type, func(t *testing.T) {
			r := newRig(t, streamJob+"wait: 0s\nwindow: "+spelling)
			r.Inject(emulate.Faults{Shuffle: true})
			events := spread(rand.New(rand.NewPCG(2, 2)), 40_000, 200, time.Hour)
			r.sendEvents(events)
			p := r.start()
			r.until("windows close", func() bool { return r.Appended() > 0 })
			p.stop("40000 counted", "0 late")
			r.wantOracle(window, events)
		})
	}
}

// Runs that each stop with windows open, as under cron, leave the same rows as one stream.
func TestStoppedRunsCompleteEachOther(t *testing.T) {
	t.Parallel()
	for spelling, window := range windowTypes {
		t.Run(window.Type, func(t *testing.T) {
			r := newRig(t, streamJob+"wait: 1m\nwindow: "+spelling)
			events := spread(rand.New(rand.NewPCG(3, 3)), 3000, 50, 20*time.Minute)
			for i, runner := range []string{"direct", "prism", "direct"} {
				r.sendEvents(events[1000*i : 1000*(i+1)])
				r.runUntilIdle("--runner", runner).ends(0, "1000 counted", "marked partial")
				r.wantOracle(window, events[:1000*(i+1)])
			}
		})
	}
}
