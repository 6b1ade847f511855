// Package radix sorts by 64-bit words. Comparing keys would take most of the time of a job with many.
package radix

import (
	"cmp"
	"math/bits"
	"slices"
)

// Item is something to sort, by a word, and where to find it: the number of a list and a position in it.
type Item struct {
	Word       uint64
	List, From uint32
}

// Sort is a stable sort. spare must be as long as items.
func Sort(items, spare []Item) {
	const few, digitBits = 48, 11
	if len(items) < few {
		slices.SortStableFunc(items, func(a, b Item) int { return cmp.Compare(a.Word, b.Word) })
		return
	}
	var varying uint64
	for _, it := range items {
		varying |= it.Word ^ items[0].Word
	}
	width := min(digitBits, bits.Len(uint(len(items))))
	mask := uint64(1)<<width - 1
	var counts [1 << digitBits]uint32
	from, to := items, spare[:len(items)]
	for varying != 0 {
		shift, starts := bits.TrailingZeros64(varying), counts[:mask+1]
		varying &^= mask << shift
		clear(starts)
		for _, it := range from {
			starts[it.Word>>shift&mask]++
		}
		total := uint32(0)
		for digit, n := range starts {
			starts[digit], total = total, total+n
		}
		for _, it := range from {
			digit := it.Word >> shift & mask
			to[starts[digit]] = it
			starts[digit]++
		}
		from, to = to, from
	}
	copy(items, from)
}
