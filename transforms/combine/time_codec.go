package combine

import "github.com/mullion/mullion/internal/column"

// timeCodec passes a series of times, each as its distance from the one before, which mostly takes two or three bytes.
type timeCodec struct{ previous int64 }

// pass doubles the distance in milliseconds, and adds one if nanoseconds follow.
func (t *timeCodec) pass(c *Codec, millis *int64, nanos *int32) {
	stored := 2*(*millis-t.previous) + column.Bit(*nanos != 0)
	c.Int(&stored)
	if stored&1 != 0 {
		c.nanos(nanos)
	}
	t.previous += stored >> 1
	*millis = t.previous
}
