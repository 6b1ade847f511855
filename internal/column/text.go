package column

import (
	"math/bits"
	"unsafe"
)

// Padding is how many zero bytes follow the text in a padded buffer. So a few words can be loaded from any place in it.
const Padding = 32

// Pad returns data followed by the padding.
func Pad(data []byte) []byte { return append(data, make([]byte, Padding)...) }

// Span is the place of some text in a buffer.
type Span struct{ Start, End uint32 }

// SpanOf returns the span of data[start:end].
func SpanOf(start, end int) Span { return Span{uint32(start), uint32(end)} }

// Len returns the length of the text.
func (s Span) Len() int { return int(s.End - s.Start) }

// In returns the text without copying it, so it changes if data does.
func (s Span) In(data []byte) string { return View(data[s.Start:s.End]) }

// View returns data as a string without copying it.
func View(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// AppendText adds text to a padded buffer, which stays padded, and says where it is.
func AppendText(padded []byte, text string) ([]byte, Span) {
	start := len(padded) - Padding
	padded = append(padded[:start], text...)
	return Pad(padded), SpanOf(start, start+len(text))
}

// Masks holds, for each length up to 16, the two words that have ones in that many first bytes.
var Masks = func() (masks [17][2]uint64) {
	for length := range masks {
		masks[length][0] = 1<<(8*length) - 1
		masks[length][1] = 1<<(8*max(length-8, 0)) - 1
	}
	return masks
}()

// EqualTexts sets each of out to 1 where two String columns agree, and otherwise to 0.
// Which do is often random, so texts that fit in two words take no branch.
func EqualTexts(out []int64, x, y *Column) {
	const short = len(Masks) - 1
	xs, ys := x.Spans[:len(out)], y.Spans[:len(out)]
	for i := range out {
		a, b := int(xs[i].Start), int(ys[i].Start)
		length := ys[i].Len()
		if length > short {
			out[i] = Bit(x.Text(i) == y.Text(i))
			continue
		}
		masks := &Masks[length]
		difference := uint64(xs[i].Len() ^ length)
		difference |= (Word(x.Data, a) ^ Word(y.Data, b)) & masks[0]
		difference |= (Word(x.Data, a+8) ^ Word(y.Data, b+8)) & masks[1]
		out[i] = Bit(difference == 0)
	}
}

// FirstMarked returns the number of the first byte of a word that has a bit set, or 8.
func FirstMarked(marks uint64) int { return bits.TrailingZeros64(marks) >> 3 }
