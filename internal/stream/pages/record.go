package pages

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/internal/engine/radix"
	"github.com/mullion/mullion/internal/varint"
)

// Position orders records: by a time, such as a slice's number, and then by the hash of a key.
type Position struct {
	Time int64
	Hash uint32
}

// Hash returns the hash of a key. It is part of the stored form.
func Hash(key []byte) uint32 {
	return uint32(xxh3.Hash(key) >> 32) // Shards are chosen by the low bits.
}

// end is after every record.
var end = Position{Time: math.MaxInt64, Hash: math.MaxUint32}

func (p Position) before(other Position) bool {
	return p.Time < other.Time || p.Time == other.Time && p.Hash < other.Hash
}

// Record is some data at a position. Many records may share one.
type Record struct {
	Position
	Data []byte
}

// Merge is given the records of one position, in the order in which they were added.
// It appends to kept the data that stands for them all, which may be none.
type Merge func(kept []Record, records []Record) []Record

// KeepOne is the Merge for records that only mark a position.
func KeepOne(kept, records []Record) []Record { return append(kept, records[0]) }

// A page is records end to end, each a time, a hash, a length and the data.
func (r Record) appendTo(page []byte) []byte {
	page = binary.AppendVarint(page, r.Time)
	page = binary.LittleEndian.AppendUint32(page, r.Hash)
	page = binary.AppendUvarint(page, uint64(len(r.Data)))
	return append(page, r.Data...)
}

func recordsOf(page []byte) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for len(page) > 0 {
			time, afterTime := varint.Read(page, 0)
			hash := binary.LittleEndian.Uint32(page[afterTime:])
			length, start := varint.Read(page, afterTime+4)
			data := page[start:]
			page = data[length:]
			if !yield(Record{Position{varint.Signed(time), hash}, data[:length:length]}) {
				return
			}
		}
	}
}

// merger sorts and merges the records of one page after another, in buffers that it keeps.
type merger struct {
	merge                 Merge
	order, spare          []radix.Item
	records, sorted, kept []Record
}

// merged returns records in the order of their positions, with those of each position
// merged, and how many there were before. The result is valid until the next call.
func (m *merger) merged(records iter.Seq[Record]) (kept []Record, before int) {
	m.records = slices.AppendSeq(m.records[:0], records)
	m.sort()
	m.kept = m.kept[:0]
	for rest := m.sorted; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Position == rest[0].Position {
			n++
		}
		m.kept = m.merge(m.kept, rest[:n])
		rest = rest[n:]
	}
	return m.kept, len(m.records)
}

// sort is stable, so it can sort by hash and then by time.
func (m *merger) sort() {
	const signBit = 1 << 63
	m.order = m.order[:0]
	for i := range m.records {
		m.order = append(m.order, radix.Item{Word: uint64(m.records[i].Hash), From: uint32(i)})
	}
	m.spare = slices.Grow(m.spare[:0], len(m.order))[:len(m.order)]
	radix.Sort(m.order, m.spare)
	for i, it := range m.order {
		m.order[i].Word = uint64(m.records[it.From].Time) ^ signBit
	}
	radix.Sort(m.order, m.spare)
	m.sorted = m.sorted[:0]
	for _, it := range m.order {
		m.sorted = append(m.sorted, m.records[it.From])
	}
}
