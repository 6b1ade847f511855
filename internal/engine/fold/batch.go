package fold

import (
	"slices"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// selection is some events, as a table needs them. Its slices and columns have a place for each.
type selection struct {
	// env has a column for each of the plan's fields, or nil while that is unread.
	env           expr.Env
	times, slices []int64
	// attributeNanos goes with times that came from an attribute, as Nanos does in a column.
	attributeNanos []int32
	// earliest and sliceRange bound the times and the slices.
	earliest   int64
	sliceRange sliceRange
}

// batch is the events being folded. An event has a number in reader, and a place among those that are left.
type batch struct {
	input
	reader *read.Reader

	selection
	// events holds the number of the event at each place, in ascending order.
	events []int32
	// dropped marks the places that compact will remove.
	dropped    []bool
	hasDropped bool
	kept       []int32

	// waitingFaults are those of times and lists, which wait until where has been applied.
	waitingFaults []read.Fault
	fieldFaults   []fieldFaults
	// expired holds what Folder.Expired was when each record was queued. It is empty for a file.
	expired []int64
	// seen has one for each record of the file or the queue, if anyone will look.
	seen    []Seen
	rejects []numberedReject
	// leftToEarlier holds, in order, the scanned events that only an earlier definition needs.
	leftToEarlier []int32
	// afterEarlier holds likewise those that come after its last window, while it reads another time.
	afterEarlier []int32
}

// Seen is what a message tells a watermark. That is what its earliest event tells, of those that count if any does.
type Seen struct {
	// Time is no later than the publish time, so that a clock that is ahead cannot close windows early.
	Time int64
	// Timed is false for an event that tells nothing: it is malformed, or a repeat.
	Timed    bool
	Filtered bool
}

// begin comes after the scan.
func (b *batch) begin(in input, fields int) {
	b.input = in
	b.leftToEarlier = b.leftToEarlier[:0]
	b.afterEarlier = b.afterEarlier[:0]
	b.env.Columns = column.Resize(b.env.Columns, fields)
	b.restart(column.All(b.events, b.reader.Len()))
}

// restart makes the batch some events that were scanned, with nothing read of them yet.
func (b *batch) restart(events []int32) {
	b.setEvents(events)
	clear(b.env.Columns)
	b.times = b.times[:0]
	b.attributeNanos = b.attributeNanos[:0]
	b.slices = b.slices[:0]
	b.waitingFaults = b.waitingFaults[:0]
	b.fieldFaults = nil
}

// setEvents is for a batch that has no columns yet.
func (b *batch) setEvents(events []int32) {
	b.events = append(b.events[:0], events...)
	b.dropped = column.Resize(b.dropped, len(b.events))
	clear(b.dropped)
}

// find returns the place of an event, if it has not been dropped.
func (b *batch) find(event int32) (place int, isLeft bool) {
	place, isLeft = slices.BinarySearch(b.events, event)
	return place, isLeft && !b.dropped[place]
}

func (b *batch) drop(place int) {
	b.dropped[place] = true
	b.hasDropped = true
}

// dropUnless drops, as filtered, the events whose flag is zero. It returns how many they are.
// The batch must be compact.
func (b *batch) dropUnless(flags []int64) (dropped int64) {
	for i, flag := range flags {
		b.dropped[i] = flag == 0
		dropped += 1 - flag
	}
	b.hasDropped = dropped > 0
	for i := 0; i < len(flags) && len(b.seen) > 0; i++ {
		if b.dropped[i] && b.times[i] != noTime {
			b.noteSeen(i, true)
		}
	}
	return dropped
}

// compact removes the dropped events.
func (b *batch) compact() {
	if !b.hasDropped {
		return
	}
	b.kept = column.Except(b.kept, b.dropped)
	b.events = column.Take(b.events, b.events, b.kept)
	b.take(&b.selection, b.kept)
	b.dropped = b.dropped[:len(b.events)]
	clear(b.dropped)
	b.hasDropped = false
}

// take makes s the events at some places of source, which may be s itself.
func (s *selection) take(source *selection, places []int32) {
	for field, values := range source.env.Columns {
		if values != nil {
			s.env.Columns[field].Take(values, places)
		}
	}
	s.times = column.TakeAny(s.times, source.times, places)
	s.attributeNanos = column.TakeAny(s.attributeNanos, source.attributeNanos, places)
	s.slices = column.TakeAny(s.slices, source.slices, places)
}

// record returns the number of the record that the event at a place is in.
func (b *batch) record(place int) int { return b.reader.Record(b.events[place]) }

func (b *batch) envelope(place int) *envelope { return b.envelopeOf(b.record(place)) }

// expiredFor returns the end of the last window that had expired when the event at a place was queued.
func (b *batch) expiredFor(place int) int64 {
	if len(b.expired) == 0 {
		return -record.Forever
	}
	return b.expired[b.outermost(b.record(place))]
}

func (b *batch) trackSeen(records int) {
	b.seen = column.Resize(b.seen, records)
	clear(b.seen)
}

func (b *batch) noteSeen(place int, filtered bool) {
	if len(b.seen) == 0 {
		return
	}
	number := b.record(place)
	t := b.times[place]
	if published := b.envelopeOf(number).published; published != 0 {
		t = min(t, published)
	}
	seen := &b.seen[b.outermost(number)]
	if !seen.Timed || seen.Filtered && !filtered || seen.Filtered == filtered && t < seen.Time {
		*seen = Seen{Time: t, Timed: true, Filtered: filtered}
	}
}

func (b *batch) noteAllSeen() {
	for i := 0; i < len(b.events) && len(b.seen) > 0; i++ {
		b.noteSeen(i, false)
	}
}
