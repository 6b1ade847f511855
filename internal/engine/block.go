package engine

import (
	"encoding/binary"
	"errors"
	"iter"

	"github.com/mullion/mullion/internal/varint"
)

// BlockVersion starts every block. Journals and Dataflow's state hold blocks, so
// a change to an entry or to a built-in combiner's state needs a new version and a migration.
const BlockVersion = 1

// CheckBlock returns an error for a block that this release cannot read.
func CheckBlock(block []byte) error {
	if len(block) > 0 && block[0] != BlockVersion {
		return errors.New("the stored state was written by a newer Mullion; upgrade to read it")
	}
	return nil
}

// NewBlock returns a block with no entries. Append their encodings to it.
func NewBlock() []byte { return []byte{BlockVersion} }

// Entry is the partial result of one key in one slice or, for sessions, in one run of events.
type Entry struct {
	Key []byte
	// First and Last are the times of a run's first and last event. For a slice, First is its number,
	// and Last exceeds First by how many of the slice's windows had expired when the events came.
	First, Last int64
	Events      int64
	// State holds the encoded accumulators.
	State []byte
}

// Missed returns how many of its slice's first windows the entry does not count in.
func (e *Entry) Missed() int64 { return e.Last - e.First }

// Append adds the entry's encoding to a block.
func (e *Entry) Append(block []byte) []byte {
	block = binary.AppendUvarint(block, uint64(len(e.Key)))
	block = append(block, e.Key...)
	block = binary.AppendUvarint(block, uint64(len(e.State)))
	block = append(block, e.State...)
	block = binary.AppendVarint(block, e.First)
	block = binary.AppendUvarint(block, uint64(e.Last-e.First))
	return binary.AppendUvarint(block, uint64(e.Events))
}

// MostBytes returns a bound on the length of the entry's encoding.
func (e *Entry) MostBytes() int { return len(e.Key) + len(e.State) + 5*binary.MaxVarintLen64 }

// Read fills in e from the encoding at the start of src, and returns the rest.
func (e *Entry) Read(src []byte) []byte {
	keyLength, i := varint.Read(src, 0)
	e.Key = src[i : i+int(keyLength)]
	stateLength, i := varint.Read(src, i+len(e.Key))
	e.State = src[i : i+int(stateLength)]
	first, i := varint.Read(src, i+len(e.State))
	length, i := varint.Read(src, i)
	events, i := varint.Read(src, i)
	e.First = varint.Signed(first)
	e.Last = e.First + int64(length)
	e.Events = int64(events)
	return src[i:]
}

// KeyAt returns the key of the entry whose encoding src starts with.
func KeyAt(src []byte) []byte {
	length, i := varint.Read(src, 0)
	return src[i : i+int(length)]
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
