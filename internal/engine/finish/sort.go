package finish

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/radix"
	"github.com/mullion/mullion/internal/memory"
)

// keySorter goes through the partitions of an index, one key after another. It is for one goroutine.
type keySorter struct {
	*index
	items, spare   []radix.Item
	entries, timed []engine.Entry
}

// eachKey calls visit with the entries of each key of a partition, in the order of the keys. They are sorted by time.
func (s *keySorter) eachKey(partition int, visit func([]engine.Entry)) {
	s.items = s.items[:0]
	for _, share := range s.shares {
		s.items = append(s.items, share[partition]...)
		share[partition] = nil
	}
	s.spare = column.Resize(s.spare, len(s.items))
	s.sortAndVisit(s.items, visit)
}

// sortAndVisit sorts items by their words. Where different keys tie, it goes on with the words at which they differ.
func (s *keySorter) sortAndVisit(items []radix.Item, visit func([]engine.Entry)) {
	const prefetchAtOnce = 64
	radix.Sort(items, s.spare)
	prefetched := 0
	for start, end := 0, 0; start < len(items); start = end {
		for end < len(items) && items[end].Word == items[start].Word {
			end++
		}
		if end > prefetched {
			until := min(end+prefetchAtOnce, len(items))
			s.prefetch(items[prefetched:until])
			prefetched = until
		}
		tied := items[start:end]
		depth, isOneKey := s.firstDifference(tied)
		if isOneKey {
			visit(s.inTimeOrder(tied))
			continue
		}
		for i := range tied {
			tied[i].Word = wordAt(s.keyOf(tied[i]), depth)
		}
		s.sortAndVisit(tied, visit)
	}
}

// prefetch touches some entries, which lie all over memory, so that the waits for them overlap.
func (s *keySorter) prefetch(items []radix.Item) {
	var touched byte
	for _, item := range items {
		block := s.blocks[item.List]
		touched += block[item.From] + block[min(int(item.From)+32, len(block)-1)]
	}
	memory.Keep(touched)
}

func (s *keySorter) keyOf(item radix.Item) []byte {
	return engine.KeyAt(s.blocks[item.List][item.From:])
}

// firstDifference returns how many first bytes the keys of some items share, and whether they are all one key.
func (s *keySorter) firstDifference(items []radix.Item) (depth int, isOneKey bool) {
	first := s.keyOf(items[0])
	depth = len(first)
	isOneKey = true
	for _, item := range items[1:] {
		if key := s.keyOf(item); !bytes.Equal(key, first) {
			depth = commonLength(key, first[:depth])
			isOneKey = false
		}
	}
	return depth, isOneKey
}

// inTimeOrder returns the entries of one key. They last until the next call.
func (s *keySorter) inTimeOrder(items []radix.Item) []engine.Entry {
	const few = 32
	s.entries = column.Resize(s.entries, len(items))
	for i, item := range items {
		s.entries[i].Read(s.blocks[item.List][item.From:])
	}
	if len(items) > few { // Entries are large, so the items are sorted in their place.
		for i := range items {
			items[i] = radix.Item{Word: uint64(s.entries[i].First + engine.Never), From: uint32(i)}
		}
		radix.Sort(items, s.spare)
		s.timed = s.timed[:0]
		for _, item := range items {
			s.timed = append(s.timed, s.entries[item.From])
		}
		s.entries, s.timed = s.timed, s.entries
	}
	if !isInTimeOrder(s.entries) {
		slices.SortFunc(s.entries, byTime)
	}
	return s.entries
}

func isInTimeOrder(entries []engine.Entry) bool {
	for i := 1; i < len(entries); i++ {
		a, b := &entries[i-1], &entries[i]
		if a.First > b.First || a.First == b.First && a.Last > b.Last {
			return false
		}
	}
	return true
}

func byTime(a, b engine.Entry) int {
	if a.First != b.First {
		return cmp.Compare(a.First, b.First)
	}
	return cmp.Compare(a.Last, b.Last)
}
