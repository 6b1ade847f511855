package columnar

import (
	"fmt"
	"slices"

	"github.com/mullion/mullion/internal/read"
)

// BatchRows is the number of rows past which a batch is no faster to read.
const BatchRows = 1024

// Array holds a field's value in each row of a batch or, for a field within a list, in each item.
type Array struct {
	// Nulls has a flag for each value. The members of a NULL record are NULL.
	Nulls []bool
	// Words has a word for each value, even a NULL, as its field's Kind describes.
	Words []int64
	// Offsets says where the items of each list or map begin in the child's array, and then where the last one's end.
	Offsets []int32
	// A format may say, for speed, that no value is NULL, or that all text has only the bytes from 1 to 127.
	IsDense, IsASCII bool
}

// Batch is some rows of a table. It implements read.Batch.
type Batch struct {
	// Table names the file or table, and Part follows a row's number if it is not counted from the start of that.
	Table, Part string
	// First is the number of rows before these.
	First int64
	Rows  int
	// Arrays has one for each field of the schema. Those that are not selected are empty.
	Arrays []Array
	// Data holds all text. Its first Shared bytes are not these rows' own.
	Data   []byte
	Shared int

	selection *Selection
	// row is bound to the query of writer, which has been told of the schema.
	row    *binding
	writer *read.Writer

	// The rest is memory for one value.
	text []byte
	json read.JSONText
}

// Reset empties the batch, but for its shared data, and readies it for the fields of a selection.
func (b *Batch) Reset(s *Selection) {
	if b.selection != s {
		b.selection = s
		b.writer = nil
		b.Arrays = slices.Grow(b.Arrays[:0], len(s.Fields))[:len(s.Fields)]
	}
	for i := range b.Arrays {
		a := &b.Arrays[i]
		*a = Array{Nulls: a.Nulls[:0], Words: a.Words[:0], Offsets: a.Offsets[:0]}
	}
	b.Rows = 0
	b.Data = b.Data[:b.Shared]
}

// Check returns an error unless the arrays agree on how many values there are. Only then is the batch safe to read.
func (b *Batch) Check() error {
	for _, column := range b.selection.Row.Children {
		if b.selection.Uses(column) && !b.hasValues(column, b.Rows) {
			return fmt.Errorf("the column %q has too few or too many values", column.Name)
		}
	}
	return nil
}

func (b *Batch) hasValues(f *Field, count int) bool {
	a := &b.Arrays[f.Number]
	switch {
	case len(a.Nulls) != count:
		return false
	case f.Kind < Record:
		return len(a.Words) == count
	case f.Kind != Record:
		if len(a.Offsets) != count+1 || a.Offsets[0] < 0 || !slices.IsSorted(a.Offsets) {
			return false
		}
		count = int(a.Offsets[count])
	}
	for _, child := range f.Children {
		if b.selection.Uses(child) && !b.hasValues(child, count) {
			return false
		}
	}
	return true
}

// Len returns the number of rows.
func (b *Batch) Len() int { return b.Rows }

// Name returns that of the file or the table.
func (b *Batch) Name() string { return b.Table }

// Origin names a row, counting from one.
func (b *Batch) Origin(record int) string {
	return fmt.Sprintf("%s:row %d%s", b.Table, b.First+int64(record)+1, b.Part)
}

// Bytes returns about how large the rows are.
func (b *Batch) Bytes() int {
	size := len(b.Data) - b.Shared
	for i := range b.Arrays {
		size += 8 * len(b.Arrays[i].Words)
	}
	return size
}

// Payload returns the selected fields of a row as JSON.
func (b *Batch) Payload(record int) []byte {
	var out read.JSONText
	b.spellRecord(&out, b.selection.Row, record)
	return out.Spelt
}

// bytesAt returns the bytes that a word stands for.
func (b *Batch) bytesAt(word int64) []byte {
	span := read.WordSpan(word)
	return b.Data[span.Start:span.End]
}
