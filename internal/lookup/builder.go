package lookup

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/memory"
	"github.com/mullion/mullion/transforms/record"
)

// builder gathers a table, a batch at a time.
type builder struct {
	shape *shape
	index
	columns []*columnBuilder
}

func newBuilder(s *shape) *builder {
	b := &builder{shape: s}
	b.keys = make([]column.Key, FirstRow)
	for _, wanted := range s.valueColumns {
		b.columns = append(b.columns, newColumnBuilder(wanted.Kind))
	}
	return b
}

func (b *builder) addKeys(batch *column.Keys) {
	b.keys = memory.Grow(b.keys, len(batch.Keys))
	for _, key := range batch.Keys {
		b.keys = append(b.keys, b.store.Keep(batch.Store, key))
	}
}

// bytes returns about how much memory the table will take.
func (b *builder) bytes() int {
	const keyAndSlots = 32
	total := keyAndSlots*len(b.keys) + len(b.store)
	for _, c := range b.columns {
		total += c.bytes()
	}
	return total
}

// finish returns the table, or else the bytes of a key that is repeated.
func (b *builder) finish() (table *Table, repeated []byte) {
	if row := b.fill(); row != NoRow {
		return nil, b.store.AppendBytes(nil, b.keys[row])
	}
	table = &Table{shape: b.shape, index: b.index}
	for _, c := range b.columns {
		table.values = append(table.values, c.finish())
	}
	return table, nil
}

// mostShared is how many different texts a column may have before it stops looking for repeats.
const mostShared = 1 << 12

// columnBuilder gathers one column.
type columnBuilder struct {
	values *column.Column
	// shared holds the place of each text so far. Categories and their like then take so little that they stay in the cache.
	shared    map[string]column.Span
	hasZero   bool
	textBytes int
}

func newColumnBuilder(kind record.Kind) *columnBuilder {
	c := &columnBuilder{values: &column.Column{}, shared: map[string]column.Span{}}
	c.values.Reset(kind, FirstRow)
	c.values.Set(NoRow, record.Value{})
	c.values.Set(NoKey, record.Value{})
	return c
}

func (c *columnBuilder) add(batch *column.Column) {
	first := c.values.Len()
	c.extend(batch.Len())
	for i := range batch.Len() {
		c.set(first+i, batch.Value(i))
	}
}

func (c *columnBuilder) extend(n int) {
	values := c.values
	values.Nulls = extend(values.Nulls, n)
	switch values.Kind {
	case record.Float:
		values.Floats = extend(values.Floats, n)
	case record.String:
		values.Spans = extend(values.Spans, n)
	case record.Any:
		values.Values = extend(values.Values, n)
	default:
		values.Ints = extend(values.Ints, n)
	}
	if len(values.Nanos) > 0 {
		values.Nanos = extend(values.Nanos, n)
	}
}

func extend[T any](s []T, n int) []T { return memory.Grow(s, n)[:len(s)+n] }

func (c *columnBuilder) set(row int, v record.Value) {
	switch {
	case v.Kind() != c.values.Kind: // A column of mixed kinds would point into the batch.
		c.textBytes += len(v.Text())
		c.values.Set(row, v.Clone())
	case v.Kind() == record.String:
		c.setText(row, v)
	default:
		c.values.Set(row, v)
	}
}

func (c *columnBuilder) setText(row int, v record.Value) {
	if span, isShared := c.shared[v.Text()]; isShared {
		c.values.Spans[row] = span
		return
	}
	c.values.Set(row, v)
	c.textBytes += len(v.Text())
	c.hasZero = c.hasZero || strings.IndexByte(v.Text(), 0) >= 0
	if len(c.shared) == mostShared {
		c.shared = nil
	}
	if c.shared != nil {
		c.shared[c.values.Text(row)] = c.values.Spans[row]
	}
}

func (c *columnBuilder) bytes() int {
	const nullAndWord = 9
	return c.textBytes + nullAndWord*c.values.Len() + int(unsafe.Sizeof(record.Value{}))*len(c.values.Values)
}

func (c *columnBuilder) finish() *column.Column {
	values := c.values
	values.ZeroFree = !c.hasZero
	// A decimal gets no more places than it needs, so that products stay small.
	endsInDigit := func(digits int64) bool { return digits%10 != 0 }
	for values.Places > 0 && !slices.ContainsFunc(values.Ints, endsInDigit) {
		for i := range values.Ints {
			values.Ints[i] /= 10
		}
		values.Places--
	}
	return values
}
