package finish

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine/radix"
	"github.com/mullion/mullion/internal/parallel"
	"github.com/mullion/mullion/transforms/record"
)

// Rows are made key by key, and wanted window by window. This file puts them in that order.

// batchBytes is large enough to make a runner's cost for each element vanish.
const batchBytes = 256 << 10

// bounds is the start and end of a window.
type bounds struct{ start, end int64 }

// segment holds encoded rows of one window, in the order of their keys.
type segment struct {
	bounds
	rows  []byte
	count int64
}

// windowOrder is memory for sorting things by window.
type windowOrder struct{ items, spare []radix.Item }

// sort returns items whose From are the numbers below n, by the start and then the end of their windows. It is stable.
func (o *windowOrder) sort(n int, windowOf func(i uint32) bounds) []radix.Item {
	o.items = column.Resize(o.items, n)
	o.spare = column.Resize(o.spare, n)
	for i := range uint32(n) {
		window := windowOf(i)
		o.items[i] = radix.Item{Word: uint64(window.end - window.start), From: i} // Equal lengths take no sorting.
	}
	radix.Sort(o.items, o.spare)
	for i, item := range o.items {
		o.items[i].Word = uint64(windowOf(item.From).start + record.Forever)
	}
	radix.Sort(o.items, o.spare)
	return o.items
}

// rowBuffer takes rows in the order of their keys, and sorts them into segments while they are still in the cache.
type rowBuffer struct {
	encoded  []byte
	rows     []bufferedRow
	order    windowOrder
	segments []segment
}

type bufferedRow struct {
	bounds
	column.Span
}

func (b *rowBuffer) add(schema *record.Schema, row *record.Row) {
	const mostBytes = 1 << 20
	start := len(b.encoded)
	b.encoded = schema.AppendRow(b.encoded, row)
	b.rows = append(b.rows, bufferedRow{bounds{row.Start, row.End}, column.SpanOf(start, len(b.encoded))})
	if len(b.encoded) >= mostBytes {
		b.flush()
	}
}

func (b *rowBuffer) flush() {
	sorted := make([]byte, 0, len(b.encoded))
	var current *segment
	for _, item := range b.order.sort(len(b.rows), func(i uint32) bounds { return b.rows[i].bounds }) {
		row := &b.rows[item.From]
		if current == nil || current.bounds != row.bounds || len(current.rows) >= batchBytes {
			b.segments = append(b.segments, segment{bounds: row.bounds})
			current = &b.segments[len(b.segments)-1]
		}
		start := len(sorted) - len(current.rows)
		sorted = append(sorted, b.encoded[row.Start:row.End]...)
		current.rows = sorted[start:len(sorted):len(sorted)]
		current.count++
	}
	b.encoded = b.encoded[:0]
	b.rows = b.rows[:0]
}

func (b *rowBuffer) handOver() []segment {
	b.flush()
	segments := b.segments
	b.segments = nil
	return segments
}

// pack joins small segments into batches, and passes large ones on as they are.
func pack(segments []*segment) []record.Batch {
	const worthABatch = 16 << 10
	var runs [][]*segment
	for len(segments) > 0 {
		n := 1
		size := len(segments[0].rows)
		for n < len(segments) && size < batchBytes && max(len(segments[0].rows), len(segments[n].rows)) < worthABatch {
			size += len(segments[n].rows)
			n++
		}
		runs = append(runs, segments[:n])
		segments = segments[n:]
	}
	if len(runs) == 0 {
		return nil
	}
	batches := make([]record.Batch, len(runs))
	parallel.Each(len(runs), func(i int) { batches[i] = join(runs[i]) })
	return batches
}

func join(segments []*segment) (batch record.Batch) {
	size := 0
	for _, s := range segments {
		size += len(s.rows)
		batch.Tally.Rows += s.count
	}
	if len(segments) == 1 {
		batch.Rows = segments[0].rows
		return batch
	}
	batch.Rows = make([]byte, 0, size)
	for _, s := range segments {
		batch.Rows = append(batch.Rows, s.rows...)
	}
	return batch
}

// AppendRow adds a row to the last of some batches, or to a new one if that is full.
func AppendRow(schema record.Schema, batches []record.Batch, row *record.Row) []record.Batch {
	if len(batches) == 0 || len(batches[len(batches)-1].Rows) > batchBytes {
		batches = append(batches, record.Batch{})
	}
	last := &batches[len(batches)-1]
	last.Rows = schema.AppendRow(last.Rows, row)
	last.Tally.Rows++
	return batches
}
