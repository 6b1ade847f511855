package combine

import (
	"cmp"
	"slices"
)

// sortedList takes items in any order and sorts them only when it must, so
// that adding is an append and merging is one pass.
type sortedList[T cmp.Ordered] struct {
	items []T
	// sorted is how many items at the front are in order.
	sorted int
}

// settle sorts the list and returns it. With unique it also drops repeats.
func (l *sortedList[T]) settle(unique bool) []T {
	if l.sorted < len(l.items) {
		if slices.Sort(l.items); unique {
			l.items = slices.Compact(l.items)
		}
		l.sorted = len(l.items)
	}
	return l.items
}

// has reports whether x is known to be in a set. It settles the set often enough to bound its size.
func (l *sortedList[T]) has(x T) bool {
	if len(l.items) > 2*l.sorted+8 {
		l.settle(true)
	}
	_, found := slices.BinarySearch(l.items[:l.sorted], x)
	return found
}

func (l *sortedList[T]) merge(other *sortedList[T], unique bool) {
	ours, theirs := l.settle(unique), other.settle(unique)
	all := append(ours, theirs...) //nolint:gocritic // The result replaces ours below.
	for i, j := len(ours)-1, len(theirs)-1; j >= 0; {
		if i >= 0 && all[i] > theirs[j] {
			all[i+j+1] = all[i]
			i--
		} else {
			all[i+j+1] = theirs[j]
			j--
		}
	}
	if unique {
		all = slices.Compact(all)
	}
	l.items, l.sorted = all, len(all)
}

func (l *sortedList[T]) state(c *Codec, unique bool, pass func(*Codec, *T)) {
	if n := c.Len(len(l.settle(unique))); c.reading {
		l.items, l.sorted = make([]T, n), n
	}
	for i := range l.items {
		pass(c, &l.items[i])
	}
}
