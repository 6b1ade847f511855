package record

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/mullion/mullion/internal/varint"
)

// Column is a named, typed column of a row.
type Column struct {
	Name string
	Kind Kind
}

// Schema describes the rows of one aggregation.
type Schema struct {
	Keys     []Column
	Measures []Column
	// Sessions says that windows are sessions, so that a row can be superseded by a longer one.
	Sessions bool
	// Gap is that of the sessions, in milliseconds.
	Gap int64 `json:",omitempty"`
}

// Columns returns the keys, then the measures.
func (s Schema) Columns() []Column { return slices.Concat(s.Keys, s.Measures) }

// Forever is later than any event. The global window is [-Forever, Forever).
const Forever = 1 << 52

// Row is the result for one window and key.
type Row struct {
	// Start and End bound the window, in milliseconds since the epoch. End is outside it.
	Start, End int64
	// Values holds one value for each of the schema's Columns.
	Values []Value
	// Events is the number of events in the row, and so its version.
	Events int64
	// Age is zero, except in a row that fill: previous made. There it is how many milliseconds
	// earlier the window ended whose values it repeats.
	Age int64
	// Partial says that the window was still open, or may lack events.
	Partial bool
	// Deleted withdraws the earlier row for this window and key.
	Deleted bool
}

// Clone returns a copy that outlives the iteration that yielded r. Its text still points into the batch.
func (r *Row) Clone() Row {
	clone := *r
	clone.Values = slices.Clone(r.Values)
	return clone
}

// Bounds returns the window's start and end as timestamps, or NULLs for the global window.
func (r *Row) Bounds() (start, end Value) {
	if r.End == Forever {
		return Value{}, Value{}
	}
	return TimestampValue(r.Start), TimestampValue(r.End)
}

const (
	partialFlag = 1 << iota
	deletedFlag
	flagBits = iota
)

const hasAge = 1

// AppendID appends the bytes that identify r's window and key across revisions.
func (s Schema) AppendID(dst []byte, r *Row) []byte {
	dst = binary.AppendVarint(dst, r.Start)
	dst = binary.AppendUvarint(dst, uint64(r.End-r.Start))
	for _, v := range r.Values[:len(s.Keys)] {
		dst = v.Encode(dst)
	}
	return dst
}

// AppendRow appends r in the form that a Batch holds.
func (s Schema) AppendRow(dst []byte, r *Row) []byte {
	dst = s.AppendID(dst, r)
	for _, v := range r.Values[len(s.Keys):] {
		dst = v.Encode(dst)
	}
	tail := uint64(r.Events) << flagBits
	if r.Partial {
		tail |= partialFlag
	}
	if r.Deleted {
		tail |= deletedFlag
	}
	// The next byte keeps what follows from being read as more of the last value, and says whether an age comes last.
	if r.Age == 0 {
		return binary.AppendUvarint(append(dst, 0), tail)
	}
	dst = binary.AppendUvarint(append(dst, hasAge), tail)
	return binary.AppendUvarint(dst, uint64(r.Age))
}

// Rows yields the rows that AppendRow wrote. It reuses the Row, whose text points into encoded.
func (s Schema) Rows(encoded []byte) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		r := Row{Values: make([]Value, len(s.Keys)+len(s.Measures))}
		for src := encoded; len(src) > 0; {
			start, next := varint.Read(src, 0)
			length, next := varint.Read(src, next)
			r.Start = varint.Signed(start)
			r.End = r.Start + int64(length)
			src = src[next:]
			for i := range r.Values {
				r.Values[i], src = DecodeValue(src)
			}
			tail, next := varint.Read(src, 1)
			r.Events = int64(tail >> flagBits)
			r.Partial = tail&partialFlag != 0
			r.Deleted = tail&deletedFlag != 0
			r.Age = 0
			if src[0] == hasAge {
				var age uint64
				age, next = varint.Read(src, next)
				r.Age = int64(age)
			}
			src = src[next:]
			if !yield(&r) {
				return
			}
		}
	}
}
