package combine

import (
	"strings"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/transforms/record"
)

// counts says how often each value was seen. A job has one for every window and key,
// most of them tiny, and there a map would take several times as long as the rest of the job.
type counts struct {
	// slots is an open-addressed hash table, whose length is a power of two.
	slots []counted
	used  int
}

type counted struct {
	hash    uint64
	encoded string
	n       int64
}

func (c *counts) addValue(v record.Value) {
	var buffer [64]byte
	encoded := v.Encode(buffer[:0])
	hash := xxh3.Hash(encoded)
	slot := c.slot(hash, unsafe.String(unsafe.SliceData(encoded), len(encoded)))
	if slot.n++; slot.n == 1 {
		slot.hash, slot.encoded = hash, string(encoded)
		c.used++
	}
}

func (c *counts) add(item counted) {
	if slot := c.slot(item.hash, item.encoded); slot.n != 0 {
		slot.n += item.n
	} else {
		*slot = item
		c.used++
	}
}

// slot returns the slot that holds a value, or the empty one that it would go in.
func (c *counts) slot(hash uint64, encoded string) *counted {
	c.reserve(c.used + 1)
	for mask, at := uint64(len(c.slots)-1), hash; ; at++ {
		if slot := &c.slots[at&mask]; slot.n == 0 || slot.hash == hash && slot.encoded == encoded {
			return slot
		}
	}
}

func (c *counts) reserve(values int) {
	if 4*values > 3*len(c.slots) {
		c.grow(values)
	}
}

func (c *counts) grow(values int) {
	size := 2
	for 3*size < 4*values {
		size *= 2
	}
	old := *c
	*c = counts{slots: make([]counted, size)}
	c.merge(&old)
}

func (c *counts) merge(other *counts) {
	c.reserve(other.used) // Filling a smaller table in the order of a larger one would take quadratic time.
	for _, item := range other.slots {
		if item.n != 0 {
			c.add(item)
		}
	}
}

func (c *counts) state(codec *Codec) {
	used := codec.Len(c.used)
	for _, item := range c.slots {
		if item.n != 0 {
			codec.Text(&item.encoded)
			codec.Int(&item.n)
		}
	}
	for c.reserve(used); c.used < used; {
		var item counted
		codec.Text(&item.encoded)
		codec.Int(&item.n)
		item.hash = xxh3.HashString(item.encoded)
		c.add(item)
	}
}

func (item counted) value() record.Value {
	v, _ := record.DecodeValue(unsafe.Slice(unsafe.StringData(item.encoded), len(item.encoded)))
	return v
}

// before orders the most frequent first, and then by value.
func before(a, b counted) int {
	switch {
	case a.n != b.n:
		return int(min(1, max(-1, b.n-a.n)))
	case record.Kind(a.encoded[0]) == record.String && record.Kind(b.encoded[0]) == record.String:
		return strings.Compare(a.encoded, b.encoded)
	}
	return record.Compare(a.value(), b.value())
}
