package fold

import (
	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/transforms/windows"
)

// ID is an event's or a message's id, hashed. At 128 bits two ids never meet by chance.
type ID = [16]byte

// Sighting is an id and the time of the event that was counted for it.
type Sighting struct {
	ID   ID
	Time int64
}

// Repeats remembers the ids of counted events, for dedupe.
type Repeats struct {
	plan *Plan
	// spans is keyed by the start of a span of time so short that it has one counted event for an id.
	spans map[int64]map[ID]int64
	// Fresh gathers the sightings as they are made, if KeepFresh is set.
	Fresh     []Sighting
	KeepFresh bool
}

// NewRepeats returns nil if the plan does not dedupe.
func (p *Plan) NewRepeats() *Repeats {
	if !p.Dedupes() {
		return nil
	}
	return &Repeats{plan: p, spans: map[int64]map[ID]int64{}}
}

// Near reports whether two events with one id are close enough in time to be the same event.
func (p *Plan) Near(a, b int64) bool { return max(a-b, b-a) <= p.within }

func (r *Repeats) span(t int64) int64 { return floorTo(t, r.plan.within+1) }

func (r *Repeats) isRepeat(text string, t int64, remember bool) bool {
	id, within := xxh3.HashString128(text).Bytes(), r.plan.within
	for span := r.span(t - within); span <= t+within; span += within + 1 {
		if counted, ok := r.spans[span][id]; ok && r.plan.Near(counted, t) {
			return true
		}
	}
	if remember {
		if r.Add(Sighting{id, t}); r.KeepFresh {
			r.Fresh = append(r.Fresh, Sighting{id, t})
		}
	}
	return false
}

// Add remembers a sighting.
func (r *Repeats) Add(s Sighting) {
	span := r.span(s.Time)
	if r.spans[span] == nil {
		r.spans[span] = map[ID]int64{}
	}
	r.spans[span][s.ID] = s.Time
}

// Forget drops the ids whose repeats would be late at a watermark, or lag it by more than within in the global window.
func (r *Repeats) Forget(watermark int64) {
	for span := range r.spans {
		if r.plan.forgets(span+r.plan.within) <= watermark {
			delete(r.spans, span)
		}
	}
}

// forgets returns the watermark at which the id of an event at time t can be forgotten.
func (p *Plan) forgets(t int64) int64 {
	if p.Layout.Type == windows.TypeGlobal {
		return t + 2*p.within
	}
	return p.closes(t+p.within) + p.Late
}

// All returns every sighting.
func (r *Repeats) All() (all []Sighting) {
	for _, ids := range r.spans {
		for id, t := range ids {
			all = append(all, Sighting{id, t})
		}
	}
	return all
}
