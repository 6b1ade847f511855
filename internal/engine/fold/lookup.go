package fold

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/memory"
)

// Finding an event's group means waiting for memory, two or three times. So each of those
// reads has a short loop over the whole batch, in which the waits overlap. Together they make
// a guess at each group. Only the events whose guess is wrong search the index one by one.

// noGroup is a guess that is known to be wrong.
const noGroup = -1

// findGroups fills in t.numbers and counts the events, adding the groups that are new.
func (t *table) findGroups(s *selection) {
	keys := t.keys.Keys
	t.reserve(len(keys))
	t.numbers = column.Resize(t.numbers, len(keys))
	t.hashes = column.Resize(t.hashes, len(keys))
	hashes := t.hashes[:len(keys)]
	for i, slice := range s.slices[:len(keys)] {
		hashes[i] = groupHash(keys[i], slice)
	}
	t.guessGroups()
	for i := t.countGuessed(s.slices, 0); i < len(keys); i = t.countGuessed(s.slices, i+1) {
		t.numbers[i] = t.search(hashes[i], keys[i], s.slices[i])
		t.groups[t.numbers[i]].events++
	}
}

func groupHash(key column.Key, slice int64) uint32 {
	return uint32((key.Hash() + uint64(slice)*0xd6e8feb86659fd93) >> 32)
}

// holdsHash reports whether a slot of the index agrees with a hash in the bits above the mask.
func holdsHash(slot, hash, mask uint32) bool { return (slot^hash)&^mask == 0 }

// guessGroups gives each event the group in one of the first two slots that it could be in, or else the first group.
func (t *table) guessGroups() {
	index := t.index
	mask := uint32(len(index) - 1)
	t.slots = column.Resize(t.slots, len(t.hashes))
	slots, numbers := t.slots[:len(t.hashes)], t.numbers[:len(t.hashes)]
	for i, hash := range t.hashes {
		slots[i] = index[hash&mask]
	}
	for i, hash := range t.hashes {
		slot := slots[i]
		next := index[(hash+1)&mask]
		if !holdsHash(slot, hash, mask) {
			slot = next
		}
		numbers[i] = max(int32(slot&mask)-1, 0) // A wrong guess does no harm, since countGuessed checks each.
	}
	if t.arguments.Scattered {
		memory.Prefetch(t.groups, numbers)
	}
	if len(t.keys.Store) > 0 {
		t.checkLongKeys()
	}
}

// checkLongKeys withdraws the guesses whose keys, down to the bytes of a long one, are not their group's.
func (t *table) checkLongKeys() {
	if len(t.groups) == 0 {
		for i := range t.numbers {
			t.numbers[i] = noGroup
		}
		return
	}
	var touched byte
	for _, number := range t.numbers {
		touched += t.store.Touch(t.groups[number].key)
	}
	memory.Keep(touched)
	for i, key := range t.keys.Keys {
		if !t.hasKey(&t.groups[t.numbers[i]], key) {
			t.numbers[i] = noGroup
		}
	}
}

// hasKey reports whether a key of the batch is a group's.
func (t *table) hasKey(g *group, key column.Key) bool {
	return g.key.Resembles(key) && (key.IsShort() || t.store.SameBytes(g.key, t.keys.Store, key))
}

// countGuessed counts the events from a place on in their groups, up to the first whose guess is wrong.
// It returns that place. Since it calls nothing, its state stays in registers.
func (t *table) countGuessed(slices []int64, place int) int {
	groups, numbers := t.groups, t.numbers
	keys := t.keys.Keys[:len(numbers)]
	slices = slices[:len(numbers)]
	for ; uint(place) < uint(len(numbers)); place++ {
		number := int(numbers[place])
		if uint(number) >= uint(len(groups)) {
			break
		}
		g := &groups[number]
		if g.slice != slices[place] || !g.key.Resembles(keys[place]) {
			break
		}
		g.events++
	}
	return place
}

// search returns the number of the group for a key of the batch, which it adds if there is none.
func (t *table) search(hash uint32, key column.Key, slice int64) int32 {
	mask := uint32(len(t.index) - 1)
	home := hash & mask
	at := home
	for ; t.index[at] != 0; at = (at + 1) & mask {
		if !holdsHash(t.index[at], hash, mask) {
			continue
		}
		number := int32(t.index[at]&mask) - 1
		if g := &t.groups[number]; g.slice == slice && t.hasKey(g, key) {
			t.index[at], t.index[home] = t.index[home], t.index[at] // A key that comes again is guessed next time.
			return number
		}
	}
	t.groups = append(t.groups, group{key: t.store.Keep(t.keys.Store, key), slice: slice})
	t.index[at] = hash&^mask | uint32(len(t.groups))
	return int32(len(t.groups)) - 1
}

// reserve makes room for n more groups.
func (t *table) reserve(n int) {
	t.groups = memory.Grow(t.groups, n)
	size := len(t.index)
	for size < min(4*len(t.groups), sparseIndex) || size < 2*(len(t.groups)+n) {
		size *= 2
	}
	if size == len(t.index) {
		return
	}
	index := memory.MakeTable[uint32](size)
	mask := uint32(size - 1)
	for number, g := range t.groups {
		hash := groupHash(g.key, g.slice)
		at := hash & mask
		for index[at] != 0 {
			at = (at + 1) & mask
		}
		index[at] = hash&^mask | uint32(number+1)
	}
	t.index = index
}
