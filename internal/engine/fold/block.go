package fold

import (
	"encoding/binary"
	"errors"
	"iter"

	"github.com/mullion/mullion/transforms/combine"
)

// blockVersion starts every block. Journals and Dataflow's state hold blocks, so
// a change to an entry or to a built-in combiner's state needs a new version and a migration.
const blockVersion = 1

var errBlockVersion = errors.New("the stored state was written by a newer Mullion; upgrade to read it")

// NewBlock returns a block with no entries. Append their encodings to it.
func NewBlock() []byte { return []byte{blockVersion} }

// Entry is the partial result of one key in one slice or, for sessions, in one run of events.
type Entry struct {
	Key []byte
	// First and Last are the times of a run's first and last event. For a slice, First is its number,
	// and Last exceeds First by how many of the slice's windows had expired when the events came.
	First, Last int64
	Events      int64
	state       []byte
}

// Missed returns how many of its slice's first windows the entry does not count in.
func (e *Entry) Missed() int64 { return e.Last - e.First }

func (e *Entry) append(block []byte) []byte {
	block = append(binary.AppendUvarint(block, uint64(len(e.Key))), e.Key...)
	block = append(binary.AppendUvarint(block, uint64(len(e.state))), e.state...)
	block = binary.AppendVarint(block, e.First)
	block = binary.AppendUvarint(block, uint64(e.Last-e.First))
	return binary.AppendUvarint(block, uint64(e.Events))
}

// Read fills in e from the encoding at the start of src, and returns the rest.
func (e *Entry) Read(src []byte) []byte {
	e.Key, src = readBytes(src)
	e.state, src = readBytes(src)
	first, a := binary.Varint(src)
	length, b := binary.Uvarint(src[a:])
	events, c := binary.Uvarint(src[a+b:])
	e.First, e.Last, e.Events = first, first+int64(length), int64(events)
	return src[a+b+c:]
}

// Entries yields each entry of a block with its encoding. It reuses the Entry.
func Entries(block []byte) iter.Seq2[*Entry, []byte] {
	return func(yield func(*Entry, []byte) bool) {
		var e Entry
		for rest := block[min(1, len(block)):]; len(rest) > 0; {
			after := e.Read(rest)
			if !yield(&e, rest[:len(rest)-len(after)]) {
				return
			}
			rest = after
		}
	}
}

func readBytes(src []byte) (field, rest []byte) {
	length, n := uint64(src[0]), 1
	if length >= 0x80 {
		length, n = binary.Uvarint(src)
	}
	return src[n : n+int(length)], src[n+int(length):]
}

// accumulators holds a vector for each of a plan's calls. A slot is one position in all of them.
type accumulators []combine.Vector

func (p *Plan) newAccumulators() accumulators {
	vectors := make(accumulators, len(p.calls))
	for i, c := range p.calls {
		vectors[i] = c.NewVector()
	}
	return vectors
}

func (a accumulators) resize(slots int) {
	for _, v := range a {
		v.Resize(slots)
	}
}

func (a accumulators) reset(slot int) {
	for _, v := range a {
		v.Reset(slot)
	}
}

func (a accumulators) merge(into, from int) {
	for _, v := range a {
		v.Merge(into, from)
	}
}

func (a accumulators) encode(dst []byte, slot int) []byte {
	for _, v := range a {
		dst = v.Encode(dst, slot)
	}
	return dst
}

func (a accumulators) decode(state []byte, slot int) {
	for _, v := range a {
		state = v.Decode(state, slot)
	}
}
