package fold

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/memory"
	"github.com/mullion/mullion/internal/parallel"
)

// ID is an event's or a message's id, hashed. At 128 bits two ids never meet by chance.
type ID = [16]byte

// Sighting is the id and the time of an event.
type Sighting struct {
	ID   ID
	Time int64
}

// Repeats remembers the ids of counted events, for dedupe.
type Repeats interface {
	// Prefetch says what will be asked next, so that the waits for memory can overlap.
	Prefetch([]Sighting)
	// IsRepeat reports whether an event with this id was counted at a time that is Near.
	IsRepeat(Sighting) bool
	Remember(Sighting)
	// Clear drops every id.
	Clear()
}

// dedupeID returns the id of the event at a place in the batch, or "" if it has none.
func (f *Folder) dedupeID(place int) string {
	if f.plan.DedupeID == nil {
		return f.batch.envelope(place).attributes[f.plan.Spec.Dedupe.Attribute]
	}
	return f.plan.DedupeID.Eval(&f.batch.env).Text(place) // It is a field, which takes no work to evaluate.
}

// dropRepeats hashes the ids first, so that the turn is as short as it can be.
func (f *Folder) dropRepeats(turn *parallel.Turn) {
	b := &f.batch
	if f.Repeats == nil {
		return
	}
	f.sightings = f.sightings[:0]
	places := f.sightingPlaces[:0]
	for place, t := range b.times {
		if id := f.dedupeID(place); id != "" {
			f.sightings = append(f.sightings, Sighting{xxh3.HashString128(id).Bytes(), t})
			places = append(places, int32(place))
		}
	}
	f.sightingPlaces = places
	noneIsLate := f.noneIsLate()
	turn.Take(func() {
		f.Repeats.Prefetch(f.sightings)
		for i, sighting := range f.sightings {
			place := int(places[i])
			if f.Repeats.IsRepeat(sighting) {
				f.ledger.Tally.Duplicate++
				b.drop(place)
			} else if noneIsLate || f.admit(place).taken > 0 {
				f.Repeats.Remember(sighting)
			}
		}
	})
	b.compact()
}

// NewRepeats returns Repeats that stay in memory and forget nothing, or nil if the plan does not dedupe.
func NewRepeats(plan *engine.Plan) Repeats {
	const firstBits = 6
	if !plan.Dedupes() {
		return nil
	}
	return &repeatsInMemory{
		plan:       plan,
		slots:      make([]Sighting, 1<<firstBits),
		slotBits:   firstBits,
		periodBits: bits.Len64(uint64(plan.Within())) + 3,
	}
}

// repeatsInMemory is an open-addressed hash table. A sighting's place depends on its id and on its period, which
// is several times dedupe.within. So most events look in one place, and an id that keeps coming does not pile up there.
type repeatsInMemory struct {
	plan                 *engine.Plan
	slots                []Sighting
	used                 int
	slotBits, periodBits int
}

func (r *repeatsInMemory) period(t int64) int64 { return t >> r.periodBits }

func (r *repeatsInMemory) home(id *ID, period int64) int {
	hash := binary.LittleEndian.Uint64(id[:]) + uint64(period)*0x9e3779b97f4a7c15
	return int(hash >> (64 - r.slotBits))
}

func (r *repeatsInMemory) next(at int) int { return (at + 1) & (len(r.slots) - 1) }

func (r *repeatsInMemory) Prefetch(sightings []Sighting) {
	var touched int64
	for i := range sightings {
		s := &sightings[i]
		at := r.home(&s.ID, r.period(s.Time))
		touched += r.slots[at].Time + r.slots[r.next(r.next(at))].Time
	}
	memory.Keep(touched)
}

func (r *repeatsInMemory) IsRepeat(s Sighting) bool {
	within := r.plan.Within()
	for period := r.period(s.Time - within); period <= r.period(s.Time+within); period++ {
		for at := r.home(&s.ID, period); r.slots[at].ID != (ID{}); at = r.next(at) {
			if r.slots[at].ID == s.ID && r.plan.Near(r.slots[at].Time, s.Time) {
				return true
			}
		}
	}
	return false
}

func (r *repeatsInMemory) Remember(s Sighting) {
	r.used++
	if 3*r.used > 2*len(r.slots) {
		r.grow()
	}
	r.insert(&s)
}

func (r *repeatsInMemory) Clear() {
	clear(r.slots)
	r.used = 0
}

func (r *repeatsInMemory) insert(s *Sighting) {
	at := r.home(&s.ID, r.period(s.Time))
	for r.slots[at].ID != (ID{}) {
		at = r.next(at)
	}
	r.slots[at] = *s
}

func (r *repeatsInMemory) grow() {
	old := r.slots
	r.slotBits++
	r.slots = memory.MakeTable[Sighting](1 << r.slotBits)
	for i := range old {
		if old[i].ID != (ID{}) {
			r.insert(&old[i])
		}
	}
}
