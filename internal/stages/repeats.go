package stages

import (
	"sync"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/transforms/record"
)

// DedupeIDs holds, for one run of a local source, the ids of each aggregation whose fold is fused with it. Such a fold
// sees every event, one bundle at a time. So it needs no dedupe step, where each event costs Prism several calls.
type DedupeIDs struct {
	lock          sync.Mutex
	byAggregation map[aggregationID]*recentIDs
}

func (d *DedupeIDs) of(id aggregationID, plan *engine.Plan) *recentIDs {
	d.lock.Lock()
	defer d.lock.Unlock()
	if d.byAggregation == nil {
		d.byAggregation = map[aggregationID]*recentIDs{}
	}
	if d.byAggregation[id] == nil {
		d.byAggregation[id] = newRecentIDs(plan)
	}
	return d.byAggregation[id]
}

// recentIDs is a fold.Repeats that forgets a generation of ids at a time.
type recentIDs struct {
	plan       *engine.Plan
	young, old generation
	// expiredSince is when the watermark was first seen to have passed all of old, or zero.
	expiredSince time.Time
	// future keeps the ids of events after horizon, each of which would pin its generation. Most runs have none.
	future  fold.Repeats
	horizon int64
}

type generation struct {
	fold.Repeats
	// latest is the greatest time of its events.
	latest int64
}

func newRecentIDs(plan *engine.Plan) *recentIDs {
	return &recentIDs{
		plan:    plan,
		young:   generation{fold.NewRepeats(plan), -record.Forever},
		old:     generation{fold.NewRepeats(plan), -record.Forever},
		horizon: record.Forever,
	}
}

func (r *recentIDs) Prefetch(sightings []fold.Sighting) {
	r.young.Prefetch(sightings)
	r.old.Prefetch(sightings)
}

func (r *recentIDs) IsRepeat(s fold.Sighting) bool {
	return r.young.IsRepeat(s) || r.old.IsRepeat(s) || r.future != nil && r.future.IsRepeat(s)
}

func (r *recentIDs) Remember(s fold.Sighting) {
	if s.Time > r.horizon {
		if r.future == nil {
			r.future = fold.NewRepeats(r.plan)
		}
		r.future.Remember(s)
		return
	}
	r.young.Remember(s)
	r.young.latest = max(r.young.latest, s.Time)
}

func (r *recentIDs) Clear() { *r = *newRecentIDs(r.plan) }

// forget drops the old generation once its ids have been expired for a while, since
// the step that holds the windows learns of the watermark later than the fold.
func (r *recentIDs) forget(expired int64, now time.Time) {
	const margin = time.Minute
	r.horizon = now.Add(24 * time.Hour).UnixMilli()
	isEmpty := r.old.latest == -record.Forever
	if !isEmpty && r.plan.IDExpires(r.old.latest) > expired {
		return
	}
	if r.expiredSince.IsZero() {
		r.expiredSince = now
	}
	if now.Sub(r.expiredSince) < margin {
		return
	}
	r.old = r.young
	r.young = generation{fold.NewRepeats(r.plan), -record.Forever}
	r.expiredSince = time.Time{}
}

// recallIDs gives each folder that drops its own repeats the ids of earlier bundles.
func (f *folding) recallIDs() {
	for i, folder := range f.scanner.Folders {
		c := &f.Configs[i]
		if !c.plan.Dedupes() || c.Gathering.DedupeStep {
			continue
		}
		source := f.Sources.states[0]
		ids := source.IDs.of(aggregationID{f.Sources.Reader, i}, c.plan)
		ids.forget(source.Watermark-c.keepsIDsFor(), time.Now())
		folder.Repeats = ids
	}
}
