package parquet

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/columnar"
)

// finishArrays turns the levels that a batch has taken into NULLs and the bounds of lists.
func (c *columnReader) finishArrays(b *columnar.Batch, s *schema) {
	a := &b.Arrays[c.Number]
	entries := len(c.definitions)
	if c.defined == 0 {
		entries = len(a.Words)
	}
	a.IsDense = entries == len(a.Words)
	if a.IsDense {
		a.Nulls = zeros(a.Nulls, entries)
	}
	if a.IsDense && len(c.owned) == 0 {
		return
	}
	if c.repetition == 0 {
		c.repetitions = zeros(c.repetitions, entries)
	}
	if c.defined == 0 {
		c.definitions = zeros(c.definitions, entries)
	}
	if !a.IsDense {
		c.findNulls(a, c.levels)
		spread(a)
	}
	for _, f := range c.owned {
		c.findNulls(&b.Arrays[f.Number], s.levels[f])
		if f.Kind != columnar.Record {
			c.findOffsets(&b.Arrays[f.Number], s.levels[f])
		}
	}
}

func zeros[T any](s []T, n int) []T {
	s = column.Resize(s, n)
	clear(s)
	return s
}

// begins returns 1 for an entry that begins a value, and otherwise 0. A branch on that would often be mispredicted.
func (l levels) begins(repetition, definition uint8) int {
	return int(column.Bit(repetition <= l.repetition) & column.Bit(definition >= l.present))
}

// findNulls writes a flag for every entry, which the next overwrites unless this one begins a value.
func (c *columnReader) findNulls(a *columnar.Array, at levels) {
	repetitions := c.repetitions[:len(c.definitions)]
	nulls := column.Resize(a.Nulls, len(c.definitions))
	found := 0
	for i, definition := range c.definitions {
		nulls[found] = definition < at.defined
		found += at.begins(repetitions[i], definition)
	}
	a.Nulls = nulls[:found]
}

func (c *columnReader) findOffsets(a *columnar.Array, at levels) {
	ofItems := at.ofItems()
	repetitions := c.repetitions[:len(c.definitions)]
	offsets := column.Resize(a.Offsets, len(c.definitions)+1)
	found, items := 0, 0
	for i, definition := range c.definitions {
		offsets[found] = int32(items)
		found += at.begins(repetitions[i], definition)
		items += ofItems.begins(repetitions[i], definition)
	}
	offsets[found] = int32(items)
	a.Offsets = offsets[:found+1]
}

// spread gives each NULL a word among those of the values.
func spread(a *columnar.Array) {
	value := len(a.Words)
	a.Words = append(a.Words, make([]int64, len(a.Nulls)-value)...)
	for i := len(a.Nulls) - 1; i >= value; i-- {
		if a.Nulls[i] {
			a.Words[i] = 0
		} else {
			value--
			a.Words[i] = a.Words[value]
		}
	}
}
