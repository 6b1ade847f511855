package fold

import (
	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/windows"
)

// ID is an event's or a message's id, hashed. At 128 bits two ids never meet by chance.
type ID = [16]byte

func hashID(text string) ID { return xxh3.HashString128(text).Bytes() }

// Repeats remembers the ids of counted events, for dedupe.
type Repeats interface {
	// IsRepeat reports whether an event with this id was counted at a time that is Near t.
	IsRepeat(id ID, t int64) bool
	Remember(id ID, t int64)
}

// Within is how far apart, in milliseconds, an event and its repeat may be.
func (p *Plan) Within() int64 { return p.within }

// Near reports whether two events with one id are close enough in time to be the same event.
func (p *Plan) Near(a, b int64) bool { return max(a-b, b-a) <= p.within }

// idExpires returns the watermark from which no repeat of an event at time t could be counted.
// The global window never expires, so there it is when a repeat would lag by more than within.
func (p *Plan) idExpires(t int64) int64 {
	if p.Layout.Type == windows.TypeGlobal {
		return t + 2*p.within
	}
	return p.LastEnd(t+p.within) + p.Late
}

// OldestID returns the time of the earliest event whose id still matters, once the windows that end by forgotten are gone.
func (p *Plan) OldestID(forgotten int64) int64 {
	switch {
	case p.Schema.Sessions:
		return forgotten - p.Lead() - p.within
	case p.Layout.Type == windows.TypeGlobal:
		return forgotten - 2*p.within
	}
	if forgotten <= -record.Forever {
		return forgotten
	}
	start, _ := p.Layout.Grid.Bounds(p.WindowAfter(forgotten))
	return start - p.within
}

// NewRepeats returns Repeats that stay in memory and forget nothing, or nil if the plan does not dedupe.
func (p *Plan) NewRepeats() Repeats {
	if !p.Dedupes() {
		return nil
	}
	return &repeatsInMemory{plan: p, spans: map[int64]map[ID]int64{}}
}

type repeatsInMemory struct {
	plan *Plan
	// spans is keyed by the start of a span of time so short that it has one counted event for an id.
	spans map[int64]map[ID]int64
}

func (r *repeatsInMemory) span(t int64) int64 { return floorTo(t, r.plan.within+1) }

func (r *repeatsInMemory) IsRepeat(id ID, t int64) bool {
	within := r.plan.within
	for span := r.span(t - within); span <= t+within; span += within + 1 {
		if counted, ok := r.spans[span][id]; ok && r.plan.Near(counted, t) {
			return true
		}
	}
	return false
}

func (r *repeatsInMemory) Remember(id ID, t int64) {
	span := r.span(t)
	if r.spans[span] == nil {
		r.spans[span] = map[ID]int64{}
	}
	r.spans[span][id] = t
}
