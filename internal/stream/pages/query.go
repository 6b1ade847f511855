package pages

import (
	"iter"
	"math"
	"slices"
)

// Span is the times from First to Last, both included.
type Span struct{ First, Last int64 }

// Always is every time.
var Always = Span{math.MinInt64, math.MaxInt64 - 1}

// At is one time.
func At(time int64) Span { return Span{time, time} }

// Keys picks the keys whose hashes are from Low to High, both included.
type Keys struct {
	Low, High uint32
	// Only, unless nil, narrows them to these hashes, which are sorted and within that range.
	Only []uint32
}

// AllKeys picks every key.
var AllKeys = Keys{High: math.MaxUint32}

// from returns the least hash that is picked and not below hash.
func (k *Keys) from(hash uint32) (uint32, bool) {
	if k.Only == nil {
		return max(hash, k.Low), hash <= k.High
	}
	i, _ := slices.BinarySearch(k.Only, hash)
	if i == len(k.Only) {
		return 0, false
	}
	return k.Only[i], true
}

// within returns the part of k that a leaf can hold, so that each of its records is tested against few hashes.
func (k Keys) within(at place) Keys {
	if k.Only == nil || at.leaf.start.Time != at.end.Time {
		return k
	}
	first, _ := slices.BinarySearch(k.Only, at.leaf.start.Hash)
	after, _ := slices.BinarySearch(k.Only, at.end.Hash)
	k.Only = k.Only[first:after]
	return k
}

func (k *Keys) has(hash uint32) bool {
	if len(k.Only) == 1 {
		return hash == k.Only[0]
	}
	next, found := k.from(hash)
	return found && next == hash
}

// places yields, in order, the leaves that can hold the records of some times and keys.
func (t *Tree) places(times Span, keys Keys) iter.Seq[place] {
	return func(yield func(place) bool) {
		lowest, found := keys.from(0)
		if !found || t.Empty() {
			return
		}
		for next := (Position{times.First, lowest}); next.Time <= times.Last; {
			at := t.locate(next)
			if !yield(at) || at.end == end {
				return
			}
			next = Position{at.end.Time + 1, lowest}
			hash, found := keys.from(at.end.Hash)
			if found {
				next = Position{at.end.Time, hash}
			}
		}
	}
}

func (t *Tree) matches(at place, times Span, keys Keys) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		keys := keys.within(at)
		for r := range recordsOf(t.page(at.leaf)) {
			if r.Time >= times.First && r.Time <= times.Last && keys.has(r.Hash) && !yield(r) {
				return
			}
		}
	}
}

// Scan yields the records of some times and keys. Those of one position come in the order of their arrival.
func (t *Tree) Scan(times Span, keys Keys) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for at := range t.places(times, keys) {
			for r := range t.matches(at, times, keys) {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// Merged is Scan with the records merged, and in the order of their positions.
func (t *Tree) Merged(times Span, keys Keys) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		m := merger{merge: t.merge}
		for at := range t.places(times, keys) {
			records, _ := m.merged(t.matches(at, times, keys))
			for _, r := range records {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// First returns the earliest time of a record that is not before from.
func (t *Tree) First(from int64) (first int64, found bool) {
	times := Span{from, Always.Last}
	first = math.MaxInt64
	for at := range t.places(times, AllKeys) {
		for r := range t.matches(at, times, AllKeys) {
			first = min(first, r.Time)
		}
		if first != math.MaxInt64 {
			return first, true
		}
	}
	return 0, false
}

// Size returns the bytes in the pages that can hold the records of some times. It reads none of those pages.
func (t *Tree) Size(times Span) (size int) {
	for at := range t.places(times, AllKeys) {
		size += at.leaf.size
	}
	return size
}

// Reach returns the time at which the pages from a time on have come to size bytes, or Always.Last.
func (t *Tree) Reach(from int64, size int) int64 {
	for at := range t.places(Span{from, Always.Last}, AllKeys) {
		if size <= 0 {
			return max(from, at.leaf.start.Time)
		}
		size -= at.leaf.size
	}
	return Always.Last
}
