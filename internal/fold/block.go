package fold

import (
	"encoding/binary"
	"errors"

	"github.com/mullion/mullion/transforms/combine"
)

// blockVersion starts every block. Journals and Dataflow's state hold blocks, so
// a change to an entry or to a built-in combiner's state needs a new version and a migration.
const blockVersion = 1

var errBlockVersion = errors.New("the stored state was written by a newer Mullion; upgrade to read it")

// entry is the partial result of one key in one slice or, for sessions, in one run of events.
type entry struct {
	key []byte
	// first and last are the slice's number, or the times of a run's first and last event.
	first, last int64
	events      int64
	state       []byte
}

func (e *entry) append(block []byte) []byte {
	block = append(binary.AppendUvarint(block, uint64(len(e.key))), e.key...)
	block = append(binary.AppendUvarint(block, uint64(len(e.state))), e.state...)
	block = binary.AppendVarint(block, e.first)
	block = binary.AppendUvarint(block, uint64(e.last-e.first))
	return binary.AppendUvarint(block, uint64(e.events))
}

// read fills in e from the start of src, and returns the rest.
func (e *entry) read(src []byte) []byte {
	e.key, src = readBytes(src)
	e.state, src = readBytes(src)
	first, a := binary.Varint(src)
	length, b := binary.Uvarint(src[a:])
	events, c := binary.Uvarint(src[a+b:])
	e.first, e.last, e.events = first, first+int64(length), int64(events)
	return src[a+b+c:]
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
