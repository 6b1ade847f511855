package combine

import (
	"math"
	"slices"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine/radix"
	"github.com/mullion/mullion/transforms/record"
)

// queuedAtMost gives a group several readings at a time, and keeps a queue near the size of a core's cache.
const queuedAtMost = 1 << 16

// readingQueue takes integers or floats for many groups, in any order, and gives each group its own in order.
type readingQueue struct {
	kind   record.Kind
	queued []queuedReading
	// lastBatch is the index at which the latest batch begins.
	lastBatch int

	// The rest is memory for pop.
	order, spare []radix.Item
	kept         []queuedReading
	readings     []reading
}

// queuedReading has no pointer, so the garbage collector passes over a queue.
type queuedReading struct {
	time         int64
	bits         uint64
	nanos, group int32
}

func (q *readingQueue) takes(x *column.Column) bool {
	return x.Kind == q.kind && (q.kind == record.Float || q.kind == record.Int)
}

func (q *readingQueue) isEmpty() bool { return len(q.queued) == 0 }
func (q *readingQueue) isFull() bool  { return len(q.queued) >= queuedAtMost }

func (q *readingQueue) push(in *column.Arguments) {
	q.lastBatch = len(q.queued)
	for i, group := range in.Groups {
		r := queuedReading{time: in.Times[i], nanos: column.NanosAt(in.Nanos, i), group: group}
		if q.kind == record.Float {
			r.bits = math.Float64bits(in.X.Floats[i])
		} else {
			r.bits = uint64(in.X.Ints[i])
		}
		q.queued = append(q.queued, r)
	}
}

// popOlder leaves the readings that are no older than the latest batch, since the next may fall among them.
// If that would be most, the input is in no order, and it leaves none.
func (q *readingQueue) popOlder(give func(group int32, readings []reading)) {
	cut := earliestOf(q.queued[q.lastBatch:])
	q.kept = q.kept[:0]
	older := q.queued[:0]
	for _, r := range q.queued {
		if r.time < cut {
			older = append(older, r)
		} else {
			q.kept = append(q.kept, r)
		}
	}
	if len(q.kept) > len(older) {
		older = append(older, q.kept...)
		q.kept = q.kept[:0]
	}
	q.queued = older
	q.popAll(give)
	q.queued = append(q.queued, q.kept...)
}

// popAll calls give for each group, with readings that last only for the call.
func (q *readingQueue) popAll(give func(group int32, readings []reading)) {
	q.sort()
	for rest := q.order; len(rest) > 0; {
		n := 1
		for n < len(rest) && groupOf(rest[n]) == groupOf(rest[0]) {
			n++
		}
		give(groupOf(rest[0]), q.readingsOf(rest[:n]))
		rest = rest[n:]
	}
	q.queued = q.queued[:0]
}

// readingsOf returns the readings of one group's items, and orders those that sort left tied.
func (q *readingQueue) readingsOf(items []radix.Item) []reading {
	q.readings = column.Resize(q.readings, len(items))
	for i, item := range items {
		from, to := &q.queued[item.From], &q.readings[i]
		to.Time = from.time
		to.Nanos = from.nanos
		to.X = q.value(from.bits)
	}
	for start, end := 0, 0; start < len(items); start = end {
		for end < len(items) && items[end].Word == items[start].Word {
			end++
		}
		if end-start > 1 {
			slices.SortFunc(q.readings[start:end], reading.Compare)
		}
	}
	return q.readings
}

func groupOf(item radix.Item) int32 { return int32(item.Word >> 32) }

// sort sets order, by group and then by millisecond. Times over 49 days after the earliest all tie.
func (q *readingQueue) sort() {
	earliest := earliestOf(q.queued)
	q.order = column.Resize(q.order, len(q.queued))
	q.spare = column.Resize(q.spare, len(q.queued))
	for i := range q.queued {
		r := &q.queued[i]
		since := min(uint64(r.time-earliest), math.MaxUint32)
		q.order[i] = radix.Item{Word: uint64(r.group)<<32 | since, From: uint32(i)}
	}
	radix.Sort(q.order, q.spare)
}

func (q *readingQueue) value(bits uint64) record.Value {
	if q.kind == record.Float {
		return record.FloatValue(math.Float64frombits(bits))
	}
	return record.IntValue(int64(bits))
}

func earliestOf(readings []queuedReading) int64 {
	earliest := int64(math.MaxInt64)
	for i := range readings {
		earliest = min(earliest, readings[i].time)
	}
	return earliest
}
