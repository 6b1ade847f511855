package combine

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/memory"
	"github.com/mullion/mullion/internal/varint"
	"github.com/mullion/mullion/transforms/record"
)

// A count says how often a value was seen. A set of values does without, and so takes a third less memory.
// As arrays, the two let one piece of code serve both: a loop over the count runs once, or is compiled away.
type (
	withCount    = [1]int64
	withoutCount = [0]int64
)

// counts holds different values: it is distinct without their counts, and top_k with them.
// A job has one for every window and key, most of them tiny, and there a map would take longer than the rest of it.
type counts[N withCount | withoutCount] struct {
	// slots is an open-addressed hash table, whose length is a power of two.
	slots []counted[N]
	used  int
	store column.KeyStore
	// stored holds the values in place of slots, as state wrote them, until a table is needed.
	stored []byte
}

// counted is an encoded value. A slot with the zero key is empty.
type counted[N withCount | withoutCount] struct {
	n   N
	key column.Key
}

func (slot *counted[N]) count() int64 {
	n := int64(1)
	for i := range len(slot.n) {
		n = slot.n[i]
	}
	return n
}

func (c *counts[N]) Add(in *Input) {
	c.load()
	var store column.KeyStore
	key := store.Add(in.X.Encode(nil))
	c.add(key, store, 1)
}

// addToSets takes accumulators that have no stored values.
func addToSets[N withCount | withoutCount](all []counts[N], in *column.Arguments) {
	in.Keys.Encode(len(in.Groups), in.X)
	var buffer [atOnce]uint8
	for start := 0; start < len(in.Groups); start += atOnce {
		end := min(start+atOnce, len(in.Groups))
		groups, keys := in.Groups[start:end], in.Keys.Keys[start:end]
		for _, i := range countKnown(all, groups, keys, &buffer) {
			all[groups[i]].add(keys[i], in.Keys.Store, 1)
		}
	}
}

// atOnce is how many values are looked up together, so that their waits for memory overlap.
const atOnce = 128

// countKnown counts the short keys that are in their first slots already, and returns the places of the others.
func countKnown[N withCount | withoutCount](
	all []counts[N], groups []int32, keys []column.Key, others *[atOnce]uint8,
) []uint8 {
	var none counted[N]
	var slots [atOnce]*counted[N]
	for i, key := range keys {
		slots[i] = &none
		if c := &all[groups[i]]; len(c.slots) > 0 {
			slots[i] = &c.slots[c.home(key)]
		}
	}
	var found [atOnce]column.Key
	for i, slot := range slots[:len(keys)] {
		found[i] = slot.key
	}
	n := 0
	for i, key := range keys {
		isKnown := found[i].IsSameShort(key)
		for j := range len(none.n) {
			slots[i].n[j] += isKnown
		}
		others[n%atOnce] = uint8(i)
		n += int(1 - isKnown)
	}
	return others[:n]
}

func (c *counts[N]) home(key column.Key) int { return int(key.Hash()>>32) & (len(c.slots) - 1) }

// add counts a key, whose bytes are in store, n times more.
func (c *counts[N]) add(key column.Key, store column.KeyStore, n int64) {
	c.reserve(c.used + 1)
	at := c.home(key)
	slot := &c.slots[at]
	for !slot.key.Resembles(key) || !key.IsShort() && !c.store.SameBytes(slot.key, store, key) {
		if slot.key.IsZero() {
			slot.key = c.store.Keep(store, key)
			c.used++
			break
		}
		at = (at + 1) & (len(c.slots) - 1)
		slot = &c.slots[at]
	}
	for i := range len(slot.n) {
		slot.n[i] += n
	}
}

func (c *counts[N]) reserve(values int) {
	if 4*values > 3*len(c.slots) {
		c.grow(values)
	}
}

func (c *counts[N]) grow(values int) {
	const fewest = 4
	old := c.slots
	size := fewest
	for 3*size < 4*values {
		size *= 2
	}
	c.slots = memory.MakeTable[counted[N]](size)
	for _, slot := range old {
		if slot.key.IsZero() {
			continue
		}
		at := c.home(slot.key)
		for !c.slots[at].key.IsZero() {
			at = (at + 1) & (size - 1)
		}
		c.slots[at] = slot
	}
}

// load moves any stored values into the table.
func (c *counts[N]) load() {
	if stored := *c; len(stored.stored) > 0 {
		*c = counts[N]{}
		c.Merge(&stored)
	}
}

// each calls visit with each encoded value, which lasts only for the call, and its count.
func (c *counts[N]) each(visit func(value []byte, n int64)) {
	for i := 0; i < len(c.stored); {
		value, n, next := readCounted(c.stored, i)
		visit(value, n)
		i = next
	}
	var value []byte
	for i := range c.slots {
		if slot := &c.slots[i]; !slot.key.IsZero() {
			value = c.store.AppendBytes(value[:0], slot.key)
			visit(value, slot.count())
		}
	}
}

// readCounted reads the value and the count that State wrote at stored[i].
func readCounted(stored []byte, i int) (value []byte, n int64, next int) {
	length, start := varint.Read(stored, i)
	end := start + int(varint.Signed(length))
	count, next := varint.Read(stored, end)
	return stored[start:end], varint.Signed(count), next
}

func (c *counts[N]) Merge(other *counts[N]) {
	c.load()
	c.reserve(c.used + other.used) // The values come in the order of their hashes, and would pile up in a full table.
	var store column.KeyStore
	for i := 0; i < len(other.stored); {
		value, n, next := readCounted(other.stored, i)
		store = store[:0]
		key := store.Add(value)
		c.add(key, store, n)
		i = next
	}
	for i := range other.slots {
		if slot := &other.slots[i]; !slot.key.IsZero() {
			c.add(slot.key, other.store, slot.count())
		}
	}
}

func (c *counts[N]) Result(context Context) record.Value {
	if counting := len(counted[N]{}.n) > 0; counting {
		return c.topK(int(context.Param))
	}
	return record.IntValue(int64(c.used))
}

func (c *counts[N]) State(codec *Codec) {
	c.used = codec.Len(c.used)
	if codec.reading {
		start := codec.read
		for range c.used {
			_, _, codec.read = readCounted(codec.data, codec.read)
		}
		c.stored = codec.data[start:codec.read]
		return
	}
	const usualBytes = 12
	codec.data = memory.Grow(codec.data, usualBytes*c.used+len(c.store))
	codec.data = append(codec.data, c.stored...)
	var buffer [64]byte
	for i := range c.slots {
		if slot := &c.slots[i]; !slot.key.IsZero() {
			codec.bytes(c.store.AppendBytes(buffer[:0], slot.key))
			codec.appendInt(slot.count())
		}
	}
}
