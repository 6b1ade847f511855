package read

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/mullion/mullion/internal/column"
)

// The events that Scan finds are numbered from zero. Those that Items makes of their lists follow.

// eventList says where each event of a batch came from.
type eventList struct {
	// scanned is empty if each record is one event, as is usual.
	scanned []scannedEvent
	items   []item
	// given counts the bytes of the payloads that have been given for each record's items.
	given map[int]int
}

type scannedEvent struct {
	record int32
	// number counts the events of a record from one. It is zero for one that is the whole record.
	number int32
}

// item is an event that was made of an item of a list.
type item struct {
	list *List
	// owner is the event that has the list, and scanned the one that Scan found.
	owner, scanned int32
	// row is in the list's table, and index counts from zero.
	row, index int32
}

// The index of an item that stands in for what cannot be read.
const wholeList, wholeEvent = -1, -2

func (l *eventList) reset() {
	l.scanned = l.scanned[:0]
	l.items = l.items[:0]
	l.given = nil
}

// Len returns the number of events that Scan found.
func (r *Reader) Len() int { return r.top.rows }

// itemOf returns nil for an event that Scan found.
func (r *Reader) itemOf(event int32) *item {
	if int(event) < r.top.rows {
		return nil
	}
	return &r.events.items[int(event)-r.top.rows]
}

// rowIn returns the row of the item of a list that an event sees. For no list, that is the event that Scan found.
func (r *Reader) rowIn(list *List, event int32) int32 {
	for it := r.itemOf(event); it != nil; it = r.itemOf(event) {
		if it.list == list {
			return it.row
		}
		event = it.owner
	}
	return event
}

// rowsIn is rowIn for many events. The result lasts until the next call.
func (r *Reader) rowsIn(list *List, events []int32) []int32 {
	if len(r.events.items) == 0 {
		return events
	}
	r.rows = column.Resize(r.rows, len(events))
	rows := r.rows[:len(events)]
	items := r.events.items
	first := int32(r.top.rows)
	for i := findOwnRows(rows, events, items, first, list, 0); i < len(rows); {
		rows[i] = r.rowIn(list, events[i])
		i = findOwnRows(rows, events, items, first, list, i+1)
	}
	return rows
}

// findOwnRows fills in rows from a place on, for as long as the events are items that know theirs.
// It returns the next place. first is the number of the first item.
func findOwnRows(rows, events []int32, items []item, first int32, list *List, place int) int {
	rows = rows[:len(events)]
	for ; uint(place) < uint(len(events)); place++ {
		number := int(events[place] - first)
		if uint(number) >= uint(len(items)) {
			break
		}
		it := &items[number]
		switch list {
		case nil:
			rows[place] = it.scanned
		case it.list:
			rows[place] = it.row
		default:
			return place
		}
	}
	return place
}

// Owner returns the item of a list that an event is or came from. For no list, it is the event that Scan found.
func (r *Reader) Owner(list *List, event int32) int32 {
	for it := r.itemOf(event); it != nil && it.list != list; it = r.itemOf(event) {
		event = it.owner
	}
	return event
}

// StandsForAll reports whether an item with a fault takes the place of all those of the event that Scan found.
func (r *Reader) StandsForAll(item int32) bool { return r.itemOf(item).index == wholeEvent }

// Scanned returns the event that Scan found, and that this one is or came from.
func (r *Reader) Scanned(event int32) int32 {
	if it := r.itemOf(event); it != nil {
		return it.scanned
	}
	return event
}

func (r *Reader) sourceOf(event int32) scannedEvent {
	event = r.Scanned(event)
	if len(r.events.scanned) == 0 {
		return scannedEvent{record: event}
	}
	return r.events.scanned[event]
}

// Record returns the number of the record that an event is in.
func (r *Reader) Record(event int32) int {
	if len(r.events.scanned)+len(r.events.items) == 0 {
		return int(event)
	}
	return int(r.sourceOf(event).record)
}

// Number says which of its record's events one is or came from, counting from one. It is zero for the only one.
func (r *Reader) Number(event int32) int32 { return r.sourceOf(event).number }

// Position says which of its record's events one is, to follow the record's origin. It is empty for the only one.
func (r *Reader) Position(event int32) string {
	it := r.itemOf(event)
	switch {
	case it != nil && it.index == wholeEvent:
		return r.Position(r.Scanned(event))
	case it != nil && it.index == wholeList:
		return r.Position(it.owner)
	case it != nil:
		return fmt.Sprintf("%s, item %d of %s", r.Position(it.owner), it.index+1, it.list.Path)
	case r.sourceOf(event).number > 0:
		return fmt.Sprintf(", item %d", r.sourceOf(event).number)
	}
	return ""
}

// AppendSuffix appends what tells apart the events that share an id, and nothing for the first of them.
// The id is a field's or, if that is nil, the message's. parted is the Number that the event had in its message,
// if it has since been made a record of its own.
func (r *Reader) AppendSuffix(dst []byte, event int32, id *Field, parted int32) []byte {
	start := len(dst)
	isFirst := true
	appendIndex := func(index int32) {
		dst = strconv.AppendInt(append(dst, 0), int64(index), 10)
		isFirst = isFirst && index == 0
	}
	for it := r.itemOf(event); it != nil; it = r.itemOf(it.owner) {
		if id == nil || !id.List.isWithin(it.list) {
			appendIndex(it.index)
		}
	}
	if id == nil {
		number := r.sourceOf(event).number
		if number > 0 && parted > 1 { // It has been mended into several.
			appendIndex(parted - 1)
		}
		appendIndex(max(cmp.Or(number, parted)-1, 0))
	}
	if isFirst {
		return dst[:start]
	}
	return dst
}

// isWithin reports whether l is the other list, or is inside its items.
func (l *List) isWithin(other *List) bool {
	return l != nil && (l == other || l.Parent.isWithin(other))
}
