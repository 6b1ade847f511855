package combiners

import (
	"cmp"

	"github.com/mullion/mullion/transforms/record"
)

// Vector is a numbered row of accumulators of one combiner. Each is also a column.Adder.
type Vector interface {
	// Resize drops the accumulators from n on, or adds empty ones up to n.
	Resize(n int)
	// Add gives one event to an accumulator, unless an argument is NULL.
	Add(i int, in Input)
	// Merge adds accumulator from to accumulator into.
	Merge(into, from int)
	// Reset empties an accumulator.
	Reset(i int)
	Result(i int, c Context) record.Value
	// Encode appends an accumulator's state to dst.
	Encode(dst []byte, i int) []byte
	// Decode replaces an accumulator by the state at the start of src, and returns the rest of src.
	Decode(src []byte, i int) []byte
}

// Input converts to and from combine.Input, which cannot be imported here.
type Input struct {
	Time  int64
	Nanos int32
	X, Y  record.Value
}

// HasNull reports whether one of so many arguments is NULL.
func (in *Input) HasNull(args int) bool {
	return args > 0 && in.X.IsNull() || args > 1 && in.Y.IsNull()
}

// Context likewise converts to and from combine.Context.
type Context struct {
	Kind    record.Kind
	Param   float64
	Seconds float64
}

// TrendVector is the Vector of a combiner that follows a number through time, from its value before the window.
type TrendVector interface {
	Vector
	// Last returns an accumulator's latest reading.
	Last(i int) Reading
	// Summarize makes an accumulator's size constant. From then on it can be merged only
	// with others that are summarized, the later into the earlier, and cannot be encoded.
	Summarize(i int)
	// ResultIn is Result for a window.
	ResultIn(i int, frame Frame, kind record.Kind) record.Value
}

// Frame is what surrounds the readings of a window.
type Frame struct {
	// Start and End are NULL for the global window.
	Start, End record.Value
	// Prior is the value that held when the window started, or NULL.
	Prior record.Value
}

// Reading is a value at an event's time. Its zero value, whose X is NULL, is no reading.
type Reading struct {
	// Time and Nanos are as in [Input].
	Time  int64
	Nanos int32
	X     record.Value
}

// Compare orders readings by time, and those of one instant by value.
func (r Reading) Compare(other Reading) int {
	if r.Time != other.Time {
		return cmp.Compare(r.Time, other.Time)
	}
	if r.Nanos != other.Nanos {
		return cmp.Compare(r.Nanos, other.Nanos)
	}
	return record.Compare(r.X, other.X)
}
