package read

import (
	"math"
	"time"

	"github.com/mullion/mullion/internal/column"
)

// A format that comes in columns sets a place in many rows at once, from the row first on.

// Borrow lends the reader the bytes that Spans point into. It must come before any value is set.
// The reader writes past their end, so they should have room there.
func (w *Writer) Borrow(data []byte) {
	w.borrow(data)
	w.unpad()
}

// column returns a table's tokens from that of a place in a row, and the distance to each next row's.
func (w *Writer) column(p *Place, first int) (tokens []token, step int) {
	t := &w.reader.tables[p.table]
	return t.tokens[first*t.width+p.slot:], t.width
}

// Ints is Int for many rows.
func (w *Writer) Ints(p *Place, first int, numbers []int64) {
	w.hasNumbers = true
	tokens, step := w.column(p, first)
	for i, n := range numbers {
		tokens[i*step] = wordToken(uint64(n), intToken)
	}
}

// Floats is Float for many rows. It takes the bits of each number.
func (w *Writer) Floats(p *Place, first int, bits []int64) {
	w.hasNumbers = true
	tokens, step := w.column(p, first)
	for i, word := range bits {
		x := math.Float64frombits(uint64(word))
		if math.Abs(x) <= math.MaxFloat64 {
			tokens[i*step] = wordToken(math.Float64bits(x+0), floatToken)
		} else {
			tokens[i*step] = token{kind: nullToken}
		}
	}
}

// Times is Time, or LocalTime, for many rows. Each counts milliseconds, microseconds or nanoseconds since the epoch.
func (w *Writer) Times(p *Place, first int, counts []int64, unit time.Duration, isLocal bool) {
	farthest := math.MaxInt64 / int64(unit)
	isShifted := isLocal && !w.clock.IsUTC()
	w.hasNumbers = true
	tokens, step := w.column(p, first)
	for i, count := range counts {
		switch {
		case isShifted:
			millis, nanos := SplitTime(count, unit)
			w.LocalTime(p, first+i, millis, nanos)
		case unit == time.Millisecond:
			tokens[i*step] = wordToken(uint64(count), millisToken)
		case unit == time.Microsecond && count%1000 == 0:
			tokens[i*step] = wordToken(uint64(count/1000), millisToken)
		case count >= 0 && count <= farthest:
			tokens[i*step] = wordToken(uint64(count*int64(unit)), nanosToken)
		default:
			millis, nanos := SplitTime(count, unit)
			w.Time(p, first+i, millis, nanos)
		}
	}
}

// SpanKind says what some spans hold.
type SpanKind tokenKind

// The kinds of span. ASCII is text with only the bytes from 1 to 127.
const (
	TextSpans  = SpanKind(stringToken)
	ASCIISpans = SpanKind(asciiToken)
	ByteSpans  = SpanKind(bytesToken)
)

// Spans is Text, or Bytes, for many rows whose values are in what was borrowed. It takes each one's SpanWord.
func (w *Writer) Spans(p *Place, first int, spans []int64, kind SpanKind) {
	tokens, step := w.column(p, first)
	for i, span := range spans {
		tokens[i*step] = wordToken(uint64(span), tokenKind(kind))
	}
}

// SpanWord packs the place of data[start:end] in a word.
func SpanWord(start, end int) int64 { return int64(start) | int64(end)<<32 }

// WordSpan undoes SpanWord.
func WordSpan(word int64) column.Span { return wordToken(uint64(word), stringToken).Span }

// FindColumn returns the position of the column that a name means, by the rule for a CSV's header, or -1.
func FindColumn(names []string, name string) int { return (&dialect{names: names}).find(name) }
