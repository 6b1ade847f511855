package read

import (
	"strconv"
	"strings"
)

// The reject of an item says, in its origin, which item it was. When it is read again, only that one may count, and
// under its old position, by which dedupe tells an order's items apart.

// KeepRejected narrows the items that Items made of some events, from the last of the lists that one aggregation has
// unnested so far. rejectedAt returns an event's earlier origin, if any.
func (r *Reader) KeepRejected(unnested []*List, events []int32, items *Items, rejectedAt func(event int32) string) {
	rest := items.Events
	kept := items.Events[:0]
	for i, count := range items.Counts {
		own := rest[:count]
		rest = rest[count:]
		index, wasItem := indexIn(rejectedAt(events[i]), unnested)
		switch {
		case !wasItem || count == 0 || r.itemOf(own[0]).index < 0:
		case count == 1: // The others were cut out of the payload.
			r.itemOf(own[0]).index = index
		case index < count:
			own = own[index : index+1]
		}
		kept = append(kept, own...)
		items.Counts[i] = int32(len(own))
	}
	items.Events = kept
}

// indexIn reads, from what Position wrote, which item of the last of some lists an event was.
func indexIn(origin string, unnested []*List) (index int32, found bool) {
	if origin == "" {
		return 0, false
	}
	last := len(unnested) - 1
	listPath := unnested[last].Path
	var indexes []int32
	for step := range strings.SplitSeq(origin, ", item ") {
		number, path, _ := strings.Cut(step, " of ")
		if n, err := strconv.ParseInt(number, 10, 32); err == nil && n > 0 && path == listPath {
			indexes = append(indexes, int32(n-1))
		}
	}
	for _, earlier := range unnested[:last] { // One list may be unnested twice.
		if earlier.Path == listPath && len(indexes) > 0 {
			indexes = indexes[1:]
		}
	}
	if len(indexes) == 0 {
		return 0, false
	}
	return indexes[0], true
}
