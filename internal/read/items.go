package read

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/mistake"
)

var (
	errManyItems = fmt.Errorf("it has more items than the limit of %d; send fewer at once or, in a file, one a line",
		MaxItems)
	errManyInAll = fmt.Errorf("with the lists around it, it has more items than the limit of %d", MaxItems)
)

// Items is the items of one list in some events. Each is an event, which still sees the fields around it.
type Items struct {
	// Events holds their numbers, in ascending order.
	Events []int32
	// Counts holds how many came from each of the events that were given, and Nulls says which had no list.
	Counts []int32
	Nulls  []bool
	// Empty counts those whose list has no item, or that have none.
	Empty int64
	// Faults is of items. An event whose list cannot be read gets one item, with that fault.
	Faults []Fault
}

// Items fills out with the items of a list, in events that are well formed and that see the list's parent.
func (r *Reader) Items(list *List, events []int32, out *Items) {
	out.Events = out.Events[:0]
	out.Counts = column.Resize(out.Counts, len(events))
	out.Nulls = column.Resize(out.Nulls, len(events))
	out.Faults = out.Faults[:0]
	out.Empty = 0
	clear(out.Nulls)
	place := r.query.listPlaces[list]
	owners := &r.tables[place.table]
	rows := r.rowsIn(list.Parent, events)
	for start := 0; start < len(events); {
		start = passNulls(owners, place, rows, start, out)
		if start == len(events) {
			break
		}
		end := start + 1
		for end < len(events) && r.Scanned(events[end]) == r.Scanned(events[start]) {
			end++
		}
		total := 0
		for _, row := range rows[start:end] {
			total += itemCount(*owners.at(int(row), place.listSlot))
		}
		for i := start; i < end; i++ {
			before := len(out.Events)
			switch {
			case total <= MaxItems:
				out.Nulls[i] = r.addItems(list, place, events[i], owners.row(int(rows[i])), out)
				out.Empty += column.Bit(len(out.Events) == before)
			case i == start:
				r.refuseWhole(list, events[i], out)
			}
			out.Counts[i] = int32(len(out.Events) - before)
		}
		start = end
	}
	r.survey.sampleItems(r, list)
}

// passNulls accounts for the events from a place on that have no list at all, and returns the next place.
func passNulls(owners *table, list *Place, rows []int32, place int, out *Items) int {
	start := place
	for ; place < len(rows); place++ {
		tokens := owners.row(int(rows[place]))
		if tokens[list.listSlot].kind != absentToken || tokens[list.slot].kind > nullToken {
			break
		}
		out.Nulls[place] = true
		out.Counts[place] = 0
	}
	out.Empty += int64(place - start)
	return place
}

// ForgetItems frees the numbers of the events that Items has made.
func (r *Reader) ForgetItems() { r.events.items = r.events.items[:0] }

// refuseWhole gives an event that has too many items one in their place, which stands for all of it.
func (r *Reader) refuseWhole(list *List, first int32, out *Items) {
	r.addBrokenItem(list, first, r.broken(fieldError(list.Path, errManyInAll)), out)
	r.itemOf(out.Events[len(out.Events)-1]).index = wholeEvent
}

func itemCount(list token) int {
	if list.kind != listToken {
		return 0
	}
	return list.Len()
}

// addItems takes the tokens of the row that has the list.
func (r *Reader) addItems(list *List, place *Place, owner int32, tokens []token, out *Items) (isNull bool) {
	rows := tokens[place.listSlot]
	value := tokens[place.slot]
	switch {
	case rows.kind == listToken:
		r.addRun(item{list: list, owner: owner, row: int32(rows.Start)}, rows.Len(), out)
	case rows.kind == brokenToken:
		r.addBrokenItem(list, owner, rows, out)
	case value.kind <= nullToken || textual.has(value.kind) && IsMissing(strings.TrimSpace(r.textOf(value))):
		return true
	default:
		r.addBrokenItem(list, owner, r.broken(fieldError(list.Path, r.notAList(value))), out)
	}
	return false
}

func (r *Reader) notAList(value token) error {
	return fmt.Errorf("%s is not a list, in [ ]", mistake.Quote(r.textOf(r.spelt(value))))
}

// addRun adds an item, and those that follow it in its list.
func (r *Reader) addRun(it item, count int, out *Items) {
	it.scanned = r.Scanned(it.owner)
	first := int32(r.top.rows + len(r.events.items))
	events := extend(&out.Events, count)
	items := extend(&r.events.items, count)[:len(events)]
	for i := range events {
		events[i] = first + int32(i)
		added := &items[i]
		added.list = it.list
		added.owner, added.scanned = it.owner, it.scanned
		added.row, added.index = it.row+int32(i), it.index+int32(i)
	}
}

// extend lengthens a slice, and returns the new part for the caller to fill.
func extend[T any](s *[]T, n int) []T {
	start := len(*s)
	*s = slices.Grow(*s, n)[:start+n]
	return (*s)[start:]
}

func (r *Reader) addBrokenItem(list *List, owner int32, broken token, out *Items) {
	items := r.itemTable(list)
	row := items.addRow()
	for slot := range items.width {
		*items.at(row, slot) = broken
	}
	r.addRun(item{list: list, owner: owner, row: int32(row), index: wholeList}, 1, out)
	out.Faults = append(out.Faults, Fault{out.Events[len(out.Events)-1], r.errors[broken.Start]})
}

func (r *Reader) itemTable(list *List) *table { return &r.tables[r.query.listPlaces[list].items.table] }

func (r *Reader) listToken(list *List, owner int32) token {
	place := r.query.listPlaces[list]
	return *r.tables[place.table].at(int(r.rowIn(list.Parent, owner)), place.listSlot)
}
