package columnar

import (
	"slices"

	"github.com/mullion/mullion/internal/read"
)

// run is the values of an array from start to end, which go to the writer's rows from row on.
type run struct{ start, end, row int }

// Scan implements read.Records. The writer's query may be any that reads only selected fields.
func (b *Batch) Scan(w *read.Writer) {
	if b.writer != w {
		b.meet(w)
	}
	// The reader adds text, and would copy the shared data for each batch if it had no room.
	const room = 64 << 10
	b.Data = slices.Grow(b.Data, room+b.Shared/4)
	w.Borrow(b.Data)
	for _, member := range b.row.members {
		b.scan(member, run{end: b.Rows})
	}
}

func (b *Batch) meet(w *read.Writer) {
	b.writer = w
	b.row = b.selection.row
	if b.row == nil || b.row.place != w.Top() {
		b.row = bind(b.selection.Row, w.Top())
	}
	w.Names(b.selection.Row.paths())
	b.row.announce(w)
}

func (b *Batch) scan(to *binding, r run) {
	f := to.field
	switch {
	case r.start == r.end || !b.selection.Uses(f):
	case f.Unreadable != nil || to.asJSON:
		b.scanEach(to, r)
	case f.Kind == Record:
		for _, member := range to.members {
			b.scan(member, r)
		}
	case f.Kind == List:
		b.scanLists(to, r)
	case f.Kind == Map:
		b.scanMaps(to, r)
	default:
		b.scanColumn(to, r)
	}
}

// scanColumn has a loop for each of the usual kinds, which takes NULLs for values at first.
func (b *Batch) scanColumn(to *binding, r run) {
	w := b.writer
	a := &b.Arrays[to.field.Number]
	words := a.Words[r.start:r.end]
	switch to.field.Kind {
	case Int:
		w.Ints(to.place, r.row, words)
	case Float:
		w.Floats(to.place, r.row, words)
	case Text, Bytes:
		w.Spans(to.place, r.row, words, spanKind(to.field, a))
	case Instant:
		w.Times(to.place, r.row, words, to.field.Unit, to.field.IsLocal)
	default:
		b.scanEach(to, r)
		return
	}
	if a.IsDense {
		return
	}
	for i, isNull := range a.Nulls[r.start:r.end] {
		if isNull {
			w.Null(to.place, r.row+i)
		}
	}
}

func spanKind(f *Field, a *Array) read.SpanKind {
	switch {
	case f.Kind == Bytes:
		return read.ByteSpans
	case a.IsASCII:
		return read.ASCIISpans
	}
	return read.TextSpans
}

func (b *Batch) scanEach(to *binding, r run) {
	for i, isNull := range b.Arrays[to.field.Number].Nulls[r.start:r.end] {
		switch {
		case isNull:
			b.writer.Null(to.place, r.row+i)
		case to.field.Unreadable != nil:
			b.writer.Broken(to.place, r.row+i, to.field.Unreadable)
		case to.asJSON:
			b.json.Spelt = b.json.Spelt[:0]
			b.spell(&b.json, to.field, r.start+i)
			b.writer.JSON(to.place, r.row+i, b.json.Spelt)
		default:
			b.give(b.writer, to.place, r.row+i, to.field, b.Arrays[to.field.Number].Words[r.start+i])
		}
	}
}

// scanLists makes a row for each item, and then reads the items in runs that are as long as they can be.
func (b *Batch) scanLists(to *binding, r run) {
	if to.item == nil {
		return
	}
	a := &b.Arrays[to.field.Number]
	var items run
	for i := r.start; i < r.end; i++ {
		row := r.row + i - r.start
		if a.Nulls[i] {
			b.writer.Null(to.place, row)
			continue
		}
		b.writer.List(to.place, row)
		start, end := int(a.Offsets[i]), int(a.Offsets[i+1])
		first, ok := b.writer.AddItems(to.place, row, end-start)
		if !ok {
			continue
		}
		if start != items.end || first != items.row+items.end-items.start {
			b.scan(to.item, items)
			items = run{start: start, row: first}
		}
		items.end = end
	}
	b.scan(to.item, items)
}

func (b *Batch) scanMaps(to *binding, r run) {
	a := &b.Arrays[to.field.Number]
	key, _ := to.field.entry()
	for i := r.start; i < r.end; i++ {
		for entry := int(a.Offsets[i]); entry < int(a.Offsets[i+1]); entry++ {
			if value := to.values[b.keyName(key, entry)]; value != nil {
				b.scan(value, run{start: entry, end: entry + 1, row: r.row + i - r.start})
			}
		}
	}
}
