package read

import "github.com/mullion/mullion/internal/column"

// Events of one stream repeat the same names, mostly in the same order. So the scanner remembers each member's
// lead, which is everything from the end of the value before to the start of its own, and which member came next.
// Where that guess is right, two comparisons stand in for parsing a comma, a name and a colon.

const (
	// shortLead is how much of a lead is compared as words.
	shortLead = 16
	// mostRemembered bounds the members and places, since names may be data, and longestRemembered their leads.
	mostRemembered, longestRemembered = 4096, 256
	// Once the memory is full, it is begun anew after so many events, in case their shapes have changed.
	relearnAfter = 200_000
)

// shapes is what a scanner has learnt.
type shapes struct {
	top *shape
	// wanted has a shape for each of the query's places.
	wanted []*shape
	// anywhere stands for every unwanted place that there is no room to remember.
	anywhere           *shape
	remembered, events int
}

// shape is what has been learnt of one place in an event: the top, or a path below it.
type shape struct {
	// slot is that of its token, or -1 if it is not wanted.
	slot int
	// wanted holds the places below that lead to paths, by name, or by "[n]" for an item.
	wanted         map[string]*shape
	hasWantedItems bool
	// list is set if the items of an array here get rows of their own.
	list *Place
	// items is the place of the other items of an array here.
	items *shape

	// start stands before the first member of an object here.
	start   member
	members map[string]*member
	// later finds the members that are not the first.
	later *memberCache
	// unremembered stands for any member that there is no room for. A nested object may overwrite
	// it, which is harmless: once its value is reached, a scan uses it only for its guesses.
	unremembered member
}

// member is a name in an object, or the object's end.
type member struct {
	// words holds the start of the lead, and masks says how much of them it fills.
	words, masks [2]uint64
	length       int
	// next is the member that followed this one last time.
	next *member
	// others finds those that follow it when the order changes.
	others *memberCache
	// shape is that of its value, and slot is that shape's.
	slot   int
	closes bool
	shape  *shape
	// tail covers the rest of a long lead.
	tail []leadWord
}

type leadWord struct {
	offset int
	word   uint64
}

// noMember is the guess that is never right.
var noMember = &member{words: [2]uint64{1, 1}}

// memberCache holds members by a hash of their leads. Each is in its hash's slot or the one beside it.
type memberCache [128]*member

// emptyCache stands in until a place has members. It is never written.
var emptyCache = newMemberCache()

func newMemberCache() *memberCache {
	var cache memberCache
	for i := range cache {
		cache[i] = noMember
	}
	return &cache
}

// cacheSlot hashes the first two words of a lead, as far as its colon, its closing brace or a byte that is not ASCII.
func cacheSlot(first, second uint64) uint64 {
	marks := (((first ^ ones*':') - ones) | ((first ^ ones*'}') - ones)) & highs
	if marks == 0 {
		marks = ((second ^ ones*':') - ones) & highs
		return (first*31 ^ second&(marks^(marks-1))) * 0x9e3779b97f4a7c15 >> 57
	}
	return first & (marks ^ (marks - 1)) * 0x9e3779b97f4a7c15 >> 57
}

// find returns the member whose lead begins as data does at i, or nil.
func (c *memberCache) find(data []byte, i int) *member {
	slot := cacheSlot(column.Word(data, i), column.Word(data, i+8))
	for _, m := range [...]*member{c[slot], c[slot^1]} {
		if m.beginsAt(data, i) {
			return m
		}
	}
	return nil
}

func (c *memberCache) add(m *member) {
	slot := cacheSlot(m.words[0], m.words[1])
	if c[slot] != noMember && c[slot^1] == noMember {
		slot ^= 1
	}
	c[slot] = m
}

func (m *member) beginsAt(data []byte, i int) bool {
	return (column.Word(data, i)&m.masks[0]^m.words[0])|(column.Word(data, i+8)&m.masks[1]^m.words[1]) == 0
}

func (m *member) continuesAt(data []byte, i int) bool {
	for _, w := range m.tail {
		if column.Word(data, i+w.offset) != w.word {
			return false
		}
	}
	return true
}

func newMember(lead []byte) *member {
	var padded [shortLead]byte
	m := &member{masks: column.Masks[copy(padded[:], lead)], length: len(lead), next: noMember}
	m.words = [2]uint64{column.Word(padded[:], 0), column.Word(padded[:], 8)}
	for start := shortLead; start < len(lead); start += 8 {
		offset := min(start, len(lead)-8)
		m.tail = append(m.tail, leadWord{offset, column.Word(lead, offset)})
	}
	return m
}

func newShape() *shape {
	return &shape{slot: -1, start: member{next: noMember, others: emptyCache}, later: emptyCache}
}

// prepare readies the shapes for a batch of so many events.
func (s *shapes) prepare(q *Query, events int) {
	if s.top == nil || s.isFull() && s.events > relearnAfter {
		*s = shapes{top: newShape(), anywhere: newShape()}
		for range q.places {
			s.wanted = append(s.wanted, newShape())
		}
		s.want(s.top, q.top)
		for number, p := range q.places {
			s.want(s.wanted[number], p)
		}
	}
	s.events += events
}

func (s *shapes) isFull() bool { return s.remembered >= mostRemembered }

func (s *shapes) want(at *shape, p *Place) {
	at.slot = p.slot
	at.hasWantedItems = p.isIndexed
	at.wanted = map[string]*shape{}
	for name, below := range p.children {
		at.wanted[name] = s.wanted[below.number]
	}
	if p.items != nil {
		at.list = p
	}
}

func (s *shapes) itemsOf(array *shape) *shape {
	if array.items == nil {
		array.items = s.unwantedShape()
	}
	return array.items
}

func (s *shapes) unwantedShape() *shape {
	if s.isFull() {
		return s.anywhere
	}
	s.remembered++
	return newShape()
}

func (s *shapes) learnEnd(at *shape, lead []byte) *member {
	m, _ := s.learn(at, lead)
	m.closes = true
	return m
}

func (s *shapes) learnMember(at *shape, lead, name []byte) *member {
	m, isKnown := s.learn(at, lead)
	if isKnown {
		return m
	}
	m.closes = false
	m.shape = at.wanted[string(name)]
	if m.shape == nil && m == &at.unremembered {
		m.shape = s.anywhere
	} else if m.shape == nil {
		m.shape = s.unwantedShape()
	}
	m.slot = m.shape.slot
	return m
}

// learn returns the member that has a lead. Unless it was known, the caller must say what it is.
func (s *shapes) learn(at *shape, lead []byte) (m *member, isKnown bool) {
	if m := at.members[string(lead)]; m != nil {
		return m, true
	}
	if s.isFull() || len(lead) > longestRemembered {
		at.unremembered.length = len(lead)
		at.unremembered.next = noMember
		at.unremembered.others = at.later
		return &at.unremembered, false
	}
	s.remembered++
	m = newMember(lead)
	if at.members == nil {
		at.members = map[string]*member{}
		at.start.others = newMemberCache()
		at.later = newMemberCache()
	}
	at.members[string(lead)] = m
	m.others = at.later
	return m, false
}
