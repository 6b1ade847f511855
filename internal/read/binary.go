package read

import (
	"math"
	"strconv"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// The numbers and times of typed formats have loops for the kinds that they fit.
// Otherwise they are spelt as JSON would have them, and read from that.

// float returns the value of a binary number.
func (t token) float() float64 {
	if t.kind == intToken {
		return float64(int64(t.word()))
	}
	return math.Float64frombits(t.word())
}

// instant returns the value of a binary time.
func (t token) instant() time.Time {
	if t.kind == nanosToken {
		return time.Unix(0, int64(t.word())).UTC()
	}
	return time.UnixMilli(int64(t.word())).UTC()
}

// spelt returns a token that has the text of a binary number or time. It leaves any other as it is.
func (r *Reader) spelt(t token) token {
	var buffer [40]byte
	switch t.kind {
	case intToken:
		return r.addText(column.View(strconv.AppendInt(buffer[:0], int64(t.word()), 10)), numberToken)
	case floatToken:
		return r.addText(column.View(appendFloat(buffer[:0], t.float())), numberToken)
	case millisToken, nanosToken:
		return r.addText(column.View(t.instant().AppendFormat(buffer[:0], time.RFC3339Nano)), asciiToken)
	}
	return t
}

// appendFloat gives a large number an exponent, so that it is not taken for an integer that has been rounded.
func appendFloat(dst []byte, x float64) []byte {
	if math.Abs(x) >= 1<<53 {
		return strconv.AppendFloat(dst, x, 'e', -1, 64)
	}
	return record.FloatValue(x).AppendText(dst)
}

// holdsBinary reports whether the first value that is not NULL is a binary number or time.
func (c *conversion) holdsBinary() bool {
	for i := 0; c.writer.hasNumbers && i < len(c.rows); i++ {
		if kind := c.token(i).kind; kind > nullToken {
			return (binaryNumbers | binaryTimes).has(kind)
		}
	}
	return false
}

// fromBinary fills the column, and reports true, if it has a loop for that.
func (c *conversion) fromBinary() bool {
	switch c.field.Kind {
	case record.Float:
		c.binaryFloats()
	case record.Int:
		c.binaryInts()
	case record.Timestamp:
		c.binaryTimes()
	default:
		c.replaceTokens(func(i int) token { return c.spelt(c.token(i)) })
		return false
	}
	return true
}

func (c *conversion) binaryFloats() {
	floats := c.out.Floats
	tokens, width := c.tokens[c.slot:], c.width
	for i, row := range c.rows[:len(floats)] {
		t := &tokens[int(row)*width]
		if t.kind == floatToken || t.kind == intToken && t.word()+1<<53 < 1<<54 {
			floats[i] = t.float()
		} else {
			c.convertOther(i)
		}
	}
}

func (c *conversion) binaryInts() {
	ints := c.out.Ints
	tokens, width := c.tokens[c.slot:], c.width
	for i, row := range c.rows[:len(ints)] {
		if t := &tokens[int(row)*width]; t.kind == intToken {
			ints[i] = int64(t.word())
		} else {
			c.convertOther(i)
		}
	}
}

func (c *conversion) binaryTimes() {
	const nanosInMilli = int64(time.Millisecond)
	times := c.out.Ints
	tokens, width := c.tokens[c.slot:], c.width
	for i, row := range c.rows[:len(times)] {
		t := &tokens[int(row)*width]
		n := int64(t.word())
		switch {
		case t.kind == millisToken && timeformat.IsInYears(n):
			times[i] = n
		case t.kind == nanosToken && n >= 0:
			c.out.SetTime(i, n/nanosInMilli, int32(n%nanosInMilli))
		case t.kind == intToken:
			c.countedTime(i, n)
		default:
			c.convertOther(i)
		}
	}
}

func (c *conversion) countedTime(i int, count int64) {
	millis, nanos, ok := c.field.Clock.TimeOf(count)
	if ok {
		c.out.SetTime(i, millis, nanos)
	} else {
		c.convertOther(i)
	}
}
