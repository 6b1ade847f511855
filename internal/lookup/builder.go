package lookup

import (
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/memory"
	"github.com/mullion/mullion/transforms/record"
)

// builder gathers a table, a batch at a time.
type builder struct {
	shape   *shape
	keys    []column.Key
	store   column.KeyStore
	columns []*columnBuilder
}

func newBuilder(s *shape) *builder {
	b := &builder{shape: s}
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
	const keyAndSlots = 48
	total := keyAndSlots*len(b.keys) + len(b.store)
	for _, c := range b.columns {
		total += c.bytes()
	}
	return total
}

// finish returns the table, or else the bytes of a key that is repeated.
func (b *builder) finish() (table *Table, repeated []byte) {
	x, origins, repeated := newIndex(b.keys, b.store)
	if repeated != nil {
		return nil, repeated
	}
	table = &Table{shape: b.shape, index: x, rows: len(b.keys)}
	for _, c := range b.columns {
		table.values = append(table.values, c.finish(origins))
	}
	return table, nil
}

// mostCodes is how many different texts a column may have, and still be stored as codes.
const mostCodes = 1 << 12

// columnBuilder gathers one column.
type columnBuilder struct {
	values *column.Column
	// codeOf numbers the texts so far, until they are too many. Code 0 is NULL.
	codeOf map[string]uint16
	// codes has one for each of values, and firsts the place at which each code first came.
	codes  []uint16
	firsts []int32

	hasZero   bool
	textBytes int
}

func newColumnBuilder(kind record.Kind) *columnBuilder {
	c := &columnBuilder{values: &column.Column{}, firsts: []int32{NoRow}}
	if kind == record.String {
		c.codeOf = map[string]uint16{}
		c.codes = make([]uint16, FirstRow)
	}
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
	if c.codeOf != nil {
		c.codes = extend(c.codes, n)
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
	if code, isKnown := c.codeOf[v.Text()]; isKnown {
		c.codes[row] = code
		c.values.Spans[row] = c.values.Spans[c.firsts[code]]
		return
	}
	c.values.Set(row, v)
	c.textBytes += len(v.Text())
	c.hasZero = c.hasZero || strings.IndexByte(v.Text(), 0) >= 0
	if len(c.firsts) == mostCodes {
		c.codeOf = nil
	}
	if c.codeOf != nil {
		c.codes[row] = uint16(len(c.firsts))
		c.codeOf[c.values.Text(row)] = c.codes[row]
		c.firsts = append(c.firsts, int32(row))
	}
}

func (c *columnBuilder) bytes() int {
	const plainCell, mixedCell = 16, 48 // With their share of the free rows.
	return c.textBytes + plainCell*c.values.Len() + mixedCell*len(c.values.Values)
}

// finish takes the place among values of each row of the index.
func (c *columnBuilder) finish(origins []int32) (stored storedColumn) {
	c.values.ZeroFree = !c.hasZero
	trimPlaces(c.values)
	if c.codeOf == nil || c.values.Kind != record.String {
		stored.Take(c.values, origins)
		return stored
	}
	stored.Take(c.values, c.firsts)
	stored.codes = column.Take(nil, c.codes, origins)
	return stored
}

// trimPlaces gives decimals no more places than they need, so that their products stay small.
func trimPlaces(values *column.Column) {
	endsInDigit := func(digits int64) bool { return digits%10 != 0 }
	for values.Places > 0 && !slices.ContainsFunc(values.Ints, endsInDigit) {
		for i := range values.Ints {
			values.Ints[i] /= 10
		}
		values.Places--
	}
}
