package lookup

import (
	"math/bits"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/memory"
)

// index finds the row of a key, by open addressing.
type index struct {
	// keys has one for each row.
	keys  []column.Key
	store column.KeyStore
	// A slot holds a row in the bits of mask, and its key's hash in those above. It is NoRow if it is free.
	slots []uint32
	mask  uint32
}

func hashOf(key column.Key) uint32 { return uint32(key.Hash() >> 32) }

// fill makes the slots. It stops at the first row whose key an earlier one has, and returns that, or else NoRow.
func (x *index) fill() (repeated int) {
	size := 1 << bits.Len(uint(2*len(x.keys)))
	x.slots = memory.MakeTable[uint32](size)
	x.mask = uint32(size - 1)
	for row := FirstRow; row < len(x.keys); row++ {
		hash := hashOf(x.keys[row])
		at := x.search(hash, x.keys[row], x.store)
		if x.slots[at] != NoRow {
			return row
		}
		x.slots[at] = hash&^x.mask | uint32(row)
	}
	return NoRow
}

// search returns the place of a key's slot, or of the free one that it would get.
func (x *index) search(hash uint32, key column.Key, store column.KeyStore) uint32 {
	for at := hash & x.mask; ; at = (at + 1) & x.mask {
		slot := x.slots[at]
		if slot == NoRow || (slot^hash)&^x.mask == 0 && x.hasKey(int(slot&x.mask), key, store) {
			return at
		}
	}
}

func (x *index) hasKey(row int, key column.Key, store column.KeyStore) bool {
	own := x.keys[row]
	return own.Resembles(key) && (key.IsShort() || x.store.SameBytes(own, store, key))
}

// Probe is the memory for finding the rows of a batch. It is for one goroutine.
//
// Each read of the index means waiting for memory, so each has a short loop over the batch, in which the waits overlap.
// Together they guess each row. Only the events whose guess is wrong search the index one by one.
type Probe struct {
	keys          column.Keys
	hashes, slots []uint32
	doubtful      []int32
}

// Find fills in the row for each event, given a column for each of the table's keys.
func (p *Probe) Find(table *Table, keys []*column.Column, rows []int32) {
	x := &table.index
	p.keys.Encode(len(rows), keys...)
	p.guess(x, rows)
	p.findDoubtful(x, rows)
	if len(p.keys.Store) > 0 {
		p.touchLongKeys(x, rows)
	}
	for _, i := range p.doubtful {
		rows[i] = int32(x.slots[x.search(p.hashes[i], p.keys.Keys[i], p.keys.Store)] & x.mask)
	}
	for _, key := range keys {
		if key.HasNulls() {
			markNoKey(rows, key.Nulls)
		}
	}
}

// guess gives each event the row in one of the first two slots that it could be in.
func (p *Probe) guess(x *index, rows []int32) {
	p.hashes = column.Resize(p.hashes, len(rows))
	p.slots = column.Resize(p.slots, len(rows))
	hashes, slots, all, mask := p.hashes[:len(rows)], p.slots[:len(rows)], x.slots, x.mask
	for i, key := range p.keys.Keys[:len(rows)] {
		hashes[i] = hashOf(key)
	}
	for i, hash := range hashes {
		slots[i] = all[hash&mask]
	}
	for i, hash := range hashes {
		slot := slots[i]
		next := all[(hash+1)&mask]
		if (slot^hash)&^mask != 0 {
			slot = next
		}
		rows[i] = int32(slot & mask)
	}
}

// findDoubtful lists the events whose guess is wrong, or has a long key. It takes no branch, since those come at random.
func (p *Probe) findDoubtful(x *index, rows []int32) {
	memory.Prefetch(x.keys, rows)
	doubtful, keys, known := column.Resize(p.doubtful, len(rows)), p.keys.Keys[:len(rows)], x.keys
	n := 0
	for i, row := range rows {
		doubtful[n] = int32(i)
		n += int(1 - known[row].IsSameShort(keys[i]))
	}
	p.doubtful = doubtful[:n]
}

func (p *Probe) touchLongKeys(x *index, rows []int32) {
	var touched byte
	for _, i := range p.doubtful {
		touched += x.store.Touch(x.keys[rows[i]])
	}
	memory.Keep(touched)
}

func markNoKey(rows []int32, nulls []bool) {
	for i, isNull := range nulls[:len(rows)] {
		if isNull {
			rows[i] = NoKey
		}
	}
}
