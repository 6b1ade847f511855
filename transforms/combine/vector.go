package combine

import (
	"github.com/mullion/mullion/internal/memory"
	"github.com/mullion/mullion/transforms/record"
)

// Vector is a numbered row of accumulators of one combiner. It is how the
// pipeline drives a combiner; writing one needs only [Accumulator].
type Vector interface {
	// Resize drops the accumulators from n on, or adds empty ones up to n.
	Resize(n int)
	// Add gives inputs[i] to accumulator targets[i].
	Add(targets []int32, inputs []Input)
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

type vector[A any, P Accumulator[A]] struct {
	all       []A
	arguments int
	copyText  bool
	codec     Codec
	// warmed keeps the compiler from dropping loads that only fill the cache.
	warmed A
}

func (v *vector[A, P]) Resize(n int) {
	if n < len(v.all) {
		clear(v.all[n:])
	}
	v.all = memory.Grow(v.all, n-len(v.all))[:n]
}

func (v *vector[A, P]) Add(targets []int32, inputs []Input) {
	const beyondCache = 1 << 15
	for i := 0; len(v.all) > beyondCache && i < len(targets); i++ { // In this short loop the waits for memory overlap.
		v.warmed = v.all[targets[i]]
	}
	for i, target := range targets {
		in := &inputs[i]
		if v.arguments > 0 && in.X.IsNull() || v.arguments > 1 && in.Y.IsNull() {
			continue
		}
		if v.copyText { // Text points into a read buffer, which will be reused.
			in.X, in.Y = in.X.Clone(), in.Y.Clone()
		}
		P(&v.all[target]).Add(in)
	}
}

func (v *vector[A, P]) Merge(into, from int) { P(&v.all[into]).Merge(&v.all[from]) }

func (v *vector[A, P]) Reset(i int) {
	var empty A
	v.all[i] = empty
}

func (v *vector[A, P]) Result(i int, c Context) record.Value { return P(&v.all[i]).Result(c) }

func (v *vector[A, P]) Encode(dst []byte, i int) []byte {
	v.codec = Codec{data: dst}
	P(&v.all[i]).State(&v.codec)
	return v.codec.data
}

func (v *vector[A, P]) Decode(src []byte, i int) []byte {
	v.Reset(i)
	v.codec = Codec{data: src, reading: true}
	P(&v.all[i]).State(&v.codec)
	return v.codec.data
}
