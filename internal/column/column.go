// Package column holds the values of some hundreds of events side by side, so that each step of the engine is one loop.
package column

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/transforms/record"
)

// Column is one value for each event of a batch. Kind says which slice holds them.
// Where Nulls is true, that slice holds something harmless.
type Column struct {
	Kind  record.Kind
	Nulls []bool
	// Ints holds the kinds Int, Timestamp (milliseconds), Bool (0 or 1) and Decimal (its digits).
	Ints []int64
	// Nanos holds the nanoseconds by which each Timestamp is past its milliseconds. It may be empty if all are zero,
	// and is for other kinds.
	Nanos []int32
	// Places is how many of the digits of each Decimal are after the point. For other kinds it is zero.
	Places int
	Floats []float64
	// Spans holds the kind String, as places in Data, which is padded and may belong to a reader.
	Spans []Span
	Data  []byte
	// ZeroFree promises that no text has a zero byte, which a key would have to escape.
	ZeroFree bool
	// Values holds the kind Any: values of mixed kinds, or decimals that Ints cannot hold.
	Values []record.Value

	ownData []byte
}

// Resize returns s with length n, in the same memory if that is large enough. Its content is undefined.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Reset readies the column for n values, none of them NULL. The caller sets each.
func (c *Column) Reset(kind record.Kind, n int) {
	c.Kind = kind
	c.Places = 0
	c.Nanos = c.Nanos[:0]
	c.Nulls = Resize(c.Nulls, n)
	clear(c.Nulls)
	switch kind {
	case record.Int, record.Timestamp, record.Bool:
		c.Ints = Resize(c.Ints, n)
		clear(c.Ints)
	case record.Float:
		c.Floats = Resize(c.Floats, n)
	case record.Decimal:
		c.Ints = Resize(c.Ints, n)
		clear(c.Ints)
		c.Places = record.DecimalPlaces
	case record.String:
		c.Spans = Resize(c.Spans, n)
		clear(c.Spans)
		c.ownData = Pad(c.ownData[:0])
		c.Data = c.ownData
		c.ZeroFree = false
	default:
		c.Kind = record.Any
		c.Values = Resize(c.Values, n)
		clear(c.Values)
	}
}

// Len returns the number of values.
func (c *Column) Len() int { return len(c.Nulls) }

// HasNulls reports whether any value is NULL.
func (c *Column) HasNulls() bool { return bytes.IndexByte(c.nullBytes(), 1) >= 0 }

// CountNulls returns how many are.
func (c *Column) CountNulls() int { return bytes.Count(c.nullBytes(), []byte{1}) }

func (c *Column) nullBytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(c.Nulls))), len(c.Nulls))
}

// Text returns a value of a String column. It lasts as long as the batch.
func (c *Column) Text(i int) string { return c.Spans[i].In(c.Data) }

// NanosAt returns the nanoseconds by which a Timestamp is past its milliseconds.
func (c *Column) NanosAt(i int) int32 { return NanosAt(c.Nanos, i) }

// SetNanos sets them.
func (c *Column) SetNanos(i int, nanos int32) {
	if len(c.Nanos) > 0 {
		c.Nanos[i] = nanos
	} else if nanos != 0 {
		c.NeedNanos()[i] = nanos
	}
}

// NeedNanos returns Nanos, which it fills with zeros if it was empty.
func (c *Column) NeedNanos() []int32 {
	if len(c.Nanos) == 0 {
		c.Nanos = Resize(c.Nanos, c.Len())
		clear(c.Nanos)
	}
	return c.Nanos
}

// Value returns the value at a position. Its text lasts as long as the batch.
func (c *Column) Value(i int) record.Value {
	if c.Nulls[i] {
		return record.Value{}
	}
	switch c.Kind {
	case record.Int:
		return record.IntValue(c.Ints[i])
	case record.Timestamp:
		return record.PreciseTimestampValue(c.Ints[i], c.NanosAt(i))
	case record.Bool:
		return record.BoolValue(c.Ints[i] != 0)
	case record.Float:
		return record.FloatValue(c.Floats[i])
	case record.Decimal:
		return record.DecimalValue(udecimal.MustFromInt64(c.Ints[i], uint8(c.Places)))
	case record.String:
		return record.StringValue(c.Text(i))
	}
	return c.Values[i]
}

// Set puts a value at a position. A value that it cannot hold turns the column into one of mixed kinds.
func (c *Column) Set(i int, v record.Value) {
	if c.Kind != record.Any && c.Kind != v.Kind() && !v.IsNull() {
		c.mixKinds()
	}
	c.Nulls[i] = v.IsNull()
	switch {
	case c.Kind == record.Any:
		c.Values[i] = v
	case v.IsNull():
	case c.Kind == record.Float:
		c.Floats[i] = v.Float()
	case c.Kind == record.Decimal:
		c.setDecimal(i, v)
	case c.Kind == record.String:
		c.ownData, c.Spans[i] = AppendText(c.ownData, v.Text())
		c.Data = c.ownData
	default:
		c.Ints[i] = v.Int()
		c.SetNanos(i, v.Nanos())
	}
}

func (c *Column) mixKinds() {
	c.Values = Resize(c.Values, c.Len())
	for i := range c.Values {
		c.Values[i] = c.Value(i)
	}
	c.Kind = record.Any
	c.Places = 0
	c.Nanos = c.Nanos[:0]
}

// Fill makes the column n copies of v.
func (c *Column) Fill(v record.Value, n int) {
	c.Reset(v.Kind(), n)
	if n == 0 {
		return
	}
	if c.Kind == record.Decimal {
		_, c.Places, _ = Digits(v.Decimal()) // No more than it needs, so that products stay small.
	}
	c.Set(0, v)
	repeatFirst(c.Nulls)
	switch c.Kind {
	case record.Float:
		repeatFirst(c.Floats)
	case record.String:
		repeatFirst(c.Spans)
	case record.Any:
		repeatFirst(c.Values)
	default:
		repeatFirst(c.Ints)
		repeatFirst(c.Nanos)
	}
}

func repeatFirst[T any](s []T) {
	for done := 1; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}

// Copy makes the column equal to source.
func (c *Column) Copy(source *Column) {
	c.Reset(source.Kind, source.Len())
	c.Places = source.Places
	c.Data = source.Data
	c.ZeroFree = source.ZeroFree
	copy(c.Nulls, source.Nulls)
	switch c.Kind {
	case record.Float:
		copy(c.Floats, source.Floats)
	case record.String:
		copy(c.Spans, source.Spans)
	case record.Any:
		copy(c.Values, source.Values)
	default:
		copy(c.Ints, source.Ints)
		c.Nanos = append(c.Nanos, source.Nanos...)
	}
}

// Take makes the column the values of source at some positions. source may be the column itself if they ascend.
func (c *Column) Take(source *Column, positions []int32) {
	c.Kind = source.Kind
	c.Places = source.Places
	c.Nulls = Take(c.Nulls, source.Nulls, positions)
	c.Nanos = TakeAny(c.Nanos, source.Nanos, positions)
	switch c.Kind {
	case record.Float:
		c.Floats = Take(c.Floats, source.Floats, positions)
	case record.String:
		c.Spans = Take(c.Spans, source.Spans, positions)
		c.Data = source.Data
		c.ZeroFree = source.ZeroFree
	case record.Any:
		c.Values = Take(c.Values, source.Values, positions)
	default:
		c.Ints = Take(c.Ints, source.Ints, positions)
	}
}

// Take returns the items of source at some positions, in the memory of dst. That may be source's if they ascend.
func Take[T any](dst, source []T, positions []int32) []T {
	dst = Resize(dst, len(positions))
	for i, position := range positions {
		dst[i] = source[position]
	}
	return dst
}

// TakeAny is Take for a source that may be empty, which gives an empty result.
func TakeAny[T any](dst, source []T, positions []int32) []T {
	if len(source) == 0 {
		return dst[:0]
	}
	return Take(dst, source, positions)
}

// NanosAt returns nanos[i], or zero if nanos is empty.
func NanosAt(nanos []int32, i int) int32 {
	if len(nanos) == 0 {
		return 0
	}
	return nanos[i]
}

// All returns the positions from 0 to n-1, in the memory of dst.
func All(dst []int32, n int) []int32 {
	dst = Resize(dst, n)
	for i := range dst {
		dst[i] = int32(i)
	}
	return dst
}

// Except returns the positions at which excluded is false, in the memory of dst.
func Except(dst []int32, excluded []bool) []int32 {
	dst = Resize(dst, len(excluded))
	n := 0
	for i, isExcluded := range excluded { // With no branch, since the flags are often random.
		dst[n] = int32(i)
		n += int(Bit(!isExcluded))
	}
	return dst[:n]
}

// Bit returns a flag as a Bool column holds it.
func Bit(flag bool) int64 {
	if flag {
		return 1
	}
	return 0
}

// SetTime sets a value of a Timestamp column that is not NULL.
func (c *Column) SetTime(i int, millis int64, nanos int32) {
	c.Ints[i] = millis
	c.SetNanos(i, nanos)
}
