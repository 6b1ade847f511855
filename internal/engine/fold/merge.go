package fold

import (
	"bytes"
	"cmp"
	"slices"
)

// The slots that a merger and a sweeper work in. Those from firstUnitSlot on hold one key's slices.
const (
	backSlot = iota
	rowSlot
	decodeSlot
	firstUnitSlot
)

// Merger joins the entries of a key that belong together. It is for one goroutine.
type Merger struct {
	*Plan
	accumulators
	units   []unit
	scratch []byte
}

// unit is the entries of one slice, or of one session.
type unit struct {
	entries             []Entry
	first, last, events int64
	// before counts the events in the key's earlier units.
	before int64
}

// NewMerger returns a merger.
func (p *Plan) NewMerger() *Merger {
	m := &Merger{Plan: p, accumulators: p.newAccumulators()}
	m.resize(firstUnitSlot)
	return m
}

func byTime(a, b Entry) int {
	if a.First != b.First {
		return cmp.Compare(a.First, b.First)
	}
	return cmp.Compare(a.Last, b.Last)
}

// addToUnits puts entries[i] in the last unit if joins is set, and otherwise in a new one.
func (m *Merger) addToUnits(entries []Entry, i int, joins bool) {
	e := &entries[i]
	if len(m.units) == 0 {
		m.units = append(m.units, unit{entries[i : i+1], e.First, e.Last, e.Events, 0})
		return
	}
	u := &m.units[len(m.units)-1]
	if !joins {
		m.units = append(m.units, unit{entries[i : i+1], e.First, e.Last, e.Events, u.before + u.events})
		return
	}
	u.entries = u.entries[:len(u.entries)+1]
	u.last = max(u.last, e.Last)
	u.events += e.Events
}

// cutSessions makes a unit of each session among one key's sorted entries.
func (m *Merger) cutSessions(entries []Entry) {
	m.units = m.units[:0]
	for i := range entries {
		m.addToUnits(entries, i, i > 0 && entries[i].First < m.sessionEnd(&m.units[len(m.units)-1]))
	}
}

func (m *Merger) sessionEnd(u *unit) int64 {
	if limit := m.Layout.MaxLength; limit != 0 {
		return min(u.last+m.Layout.Gap, u.first+limit)
	}
	return u.last + m.Layout.Gap
}

// load puts the sum of a unit's entries in a slot.
func (m *Merger) load(slot int, u *unit) {
	m.decode(u.entries[0].state, slot)
	for i := 1; i < len(u.entries); i++ {
		m.decode(u.entries[i].state, decodeSlot)
		m.merge(slot, decodeSlot)
	}
}

// Merge appends to dst as few encoded entries as stand for these, which it reorders.
// It leaves out the sessions that no event can reach once those that end by forgotten take no more.
func (m *Merger) Merge(dst []byte, entries []Entry, forgotten int64) []byte {
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Or(bytes.Compare(a.Key, b.Key), byTime(a, b)) })
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && bytes.Equal(entries[n].Key, entries[0].Key) {
			n++
		}
		dst = m.mergeKey(dst, entries[:n], forgotten)
		entries = entries[n:]
	}
	return dst
}

func (m *Merger) mergeKey(dst []byte, entries []Entry, forgotten int64) []byte {
	if m.Schema.Sessions {
		m.cutSessions(entries)
	} else {
		m.units = m.units[:0]
		for i := range entries {
			m.addToUnits(entries, i, i > 0 && byTime(entries[i-1], entries[i]) == 0)
		}
	}
	for i := range m.units {
		u := &m.units[i]
		if !m.Schema.Sessions || m.sessionEnd(u)+m.Lead() > forgotten {
			dst = m.appendUnit(dst, u)
		}
	}
	return dst
}

func (m *Merger) appendUnit(dst []byte, u *unit) []byte {
	if len(u.entries) == 1 || m.Layout.MaxLength != 0 { // A straggler can move max_length's cuts, so those stay apart.
		for i := range u.entries {
			dst = u.entries[i].append(dst)
		}
		return dst
	}
	m.load(rowSlot, u)
	m.scratch = m.encode(m.scratch[:0], rowSlot)
	merged := Entry{u.entries[0].Key, u.first, u.last, u.events, m.scratch}
	return merged.append(dst)
}

// Compact merges blocks into one that has an entry for each slice and key.
func (p *Plan) Compact(blocks [][]byte) ([]byte, error) {
	sorted, err := sortEntries(blocks)
	if err != nil {
		return nil, err
	}
	merger := p.NewMerger()
	block := NewBlock()
	for entries := range sorted.byKey(sorted.items) {
		slices.SortFunc(entries, byTime)
		block = merger.mergeKey(grow(block, 0), entries, -Never)
	}
	return block, nil
}
