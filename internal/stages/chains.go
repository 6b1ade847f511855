package stages

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/transforms/record"
)

// Chains measures, for one run of a local source, the sessions that follow it, open or closed. The source must keep
// the messages of each. It takes no notice of max_length, since the cuts in a chain depend on its first event.
type Chains struct {
	lock          sync.Mutex
	byAggregation map[aggregationID]*recentChains
}

// Excess returns by how many milliseconds the aggregations' longest chains together outlast a length.
func (c *Chains) Excess(length int64) (excess int64) {
	c.lock.Lock()
	defer c.lock.Unlock()
	for _, recent := range c.byAggregation {
		excess += max(recent.longest-length, 0)
	}
	return excess
}

// add takes a block of an aggregation of sessions, and the source's watermark.
func (c *Chains) add(id aggregationID, plan *engine.Plan, block []byte, watermark int64) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.byAggregation == nil {
		c.byAggregation = map[aggregationID]*recentChains{}
	}
	if c.byAggregation[id] == nil {
		c.byAggregation[id] = newRecentChains(plan)
	}
	recent := c.byAggregation[id]
	for e := range engine.Entries(block) {
		recent.add(xxh3.Hash(e.Key), chain{e.First, e.Last})
	}
	recent.forget(watermark, time.Now())
}

// chain is the times of the first and last of a key's events that have no gap among them.
type chain struct{ first, last int64 }

type recentChains struct {
	plan *engine.Plan
	// byKey holds the chains that may yet grow, in order, by their key's hash.
	byKey map[uint64][]chain
	// latest is the greatest time of an event.
	longest, latest int64
	sweptAt         time.Time
}

func newRecentChains(plan *engine.Plan) *recentChains {
	return &recentChains{plan: plan, byKey: map[uint64][]chain{}, latest: -record.Forever}
}

func (r *recentChains) add(key uint64, added chain) {
	gap := r.plan.Layout.Gap
	chains := r.byKey[key]
	from, _ := slices.BinarySearchFunc(chains, added.first-gap, func(c chain, t int64) int {
		return cmp.Compare(c.last, t)
	})
	to := from
	for to < len(chains) && chains[to].first <= added.last+gap {
		added = chain{min(added.first, chains[to].first), max(added.last, chains[to].last)}
		to++
	}
	r.byKey[key] = slices.Replace(chains, from, to, added)
	r.longest = max(r.longest, added.last-added.first)
	r.latest = max(r.latest, added.last)
}

// forget now and then drops the chains that no event can join. The fold may be behind the source, and its watermark.
func (r *recentChains) forget(watermark int64, now time.Time) {
	if now.Sub(r.sweptAt) < time.Minute {
		return
	}
	r.sweptAt = now
	plan := r.plan
	over := min(watermark, r.latest) - plan.Layout.Gap - plan.Wait - plan.Late - engine.Grace
	for key, chains := range r.byKey {
		chains = slices.DeleteFunc(chains, func(c chain) bool { return c.last < over })
		if len(chains) == 0 {
			delete(r.byKey, key)
		} else {
			r.byKey[key] = chains
		}
	}
}

// measureChains shows a block of one of the fold's aggregations to every local source before it.
func (f *folding) measureChains(place int, block []byte) {
	plan := f.Configs[place].plan
	if !plan.Schema.Sessions {
		return
	}
	for _, source := range f.Sources.states {
		source.Chains.add(aggregationID{f.Sources.Reader, place}, plan, block, source.Watermark)
	}
}
