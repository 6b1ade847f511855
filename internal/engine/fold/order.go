package fold

import (
	"bytes"
	"encoding/binary"
	"iter"
	"runtime"
	"slices"

	"github.com/mullion/mullion/internal/engine/radix"
	"github.com/mullion/mullion/internal/memory"
)

// sortedEntries is the entries of some blocks in the order of their keys.
type sortedEntries struct {
	blocks [][]byte
	items  []radix.Item
	// latest is the greatest Entry.Last.
	latest int64
}

func sortEntries(blocks [][]byte) (*sortedEntries, error) {
	s := &sortedEntries{blocks: blocks, latest: -1 << 62}
	size := 0
	for _, block := range blocks {
		if size += len(block); len(block) > 0 && block[0] != blockVersion {
			return nil, errBlockVersion
		}
	}
	var e Entry
	for number, block := range blocks {
		for rest := block[min(1, len(block)):]; len(rest) > 0; {
			from := len(block) - len(rest)
			rest = e.Read(rest)
			if s.items == nil {
				s.items = memory.Make[radix.Item](size/(len(block)-len(rest)-from)*5/4 + 1)[:0]
			}
			item := radix.Item{Word: keyWord(e.Key, 0), List: uint32(number), From: uint32(from)}
			s.items = append(memory.Grow(s.items, 1), item)
			s.latest = max(s.latest, e.Last)
		}
	}
	s.sort(s.items, memory.Make[radix.Item](len(s.items)), 0)
	return s, nil
}

// keyWord returns the eight bytes of key from depth on, padded with zeros.
func keyWord(key []byte, depth int) uint64 {
	if len(key) >= depth+8 {
		return binary.BigEndian.Uint64(key[depth:])
	}
	var padded [8]byte
	copy(padded[:], key[min(depth, len(key)):])
	return binary.BigEndian.Uint64(padded[:])
}

func (s *sortedEntries) key(it radix.Item) []byte {
	key, _ := readBytes(s.blocks[it.List][it.From:])
	return key
}

const warmAhead = 32

// warm touches the next entries, which lie all over memory, so that the waits for them overlap.
// The caller keeps the result, or the compiler would drop the loads.
func (s *sortedEntries) warm(items []radix.Item) (sum byte) {
	for _, it := range items[:min(len(items), warmAhead)] {
		block := s.blocks[it.List]
		sum += block[it.From] + block[min(int(it.From)+32, len(block)-1)]
	}
	return sum
}

// sort orders items whose keys agree up to depth, and whose words hold the next eight bytes.
func (s *sortedEntries) sort(items, spare []radix.Item, depth int) {
	const few, many = 12, 1 << 14
	radix.Sort(items, spare)
	var ties [][2]int
	for start, end := 0, 0; start < len(items); start = end {
		for end++; end < len(items) && items[end].Word == items[start].Word; {
			end++
		}
		if end-start > 1 {
			ties = append(ties, [2]int{start, end})
		}
	}
	inParallel(len(ties), len(items) > many, func(i int) {
		tied, longest := items[ties[i][0]:ties[i][1]], 0
		for j := range tied {
			key := s.key(tied[j])
			tied[j].Word, longest = keyWord(key, depth+8), max(longest, len(key))
		}
		if len(tied) < few && longest > depth+16 {
			slices.SortStableFunc(tied, func(a, b radix.Item) int { return bytes.Compare(s.key(a), s.key(b)) })
		} else if longest > depth+8 {
			s.sort(tied, spare[ties[i][0]:], depth+8)
		}
	})
}

// split cuts the items into at most n runs of about equal length, never inside a key.
func (s *sortedEntries) split(n int) (runs [][]radix.Item) {
	for rest := s.items; len(rest) > 0; n-- {
		end := (len(rest) + n - 1) / n
		for end < len(rest) && bytes.Equal(s.key(rest[end]), s.key(rest[end-1])) {
			end++
		}
		runs, rest = append(runs, rest[:end]), rest[end:]
	}
	return runs
}

// byKey yields the entries of one key after another, each key's in the order of the blocks. It reuses the slice.
func (s *sortedEntries) byKey(items []radix.Item) iter.Seq[[]Entry] {
	return func(yield func([]Entry) bool) {
		var entries []Entry
		var warmed byte
		for i, it := range items {
			if i%warmAhead == 0 {
				warmed += s.warm(items[i:])
			}
			var e Entry
			e.Read(s.blocks[it.List][it.From:])
			if len(entries) > 0 && !bytes.Equal(e.Key, entries[0].Key) {
				if !yield(entries) {
					return
				}
				entries = entries[:0]
			}
			entries = append(entries, e)
		}
		runtime.KeepAlive(warmed)
		if len(entries) > 0 {
			yield(entries)
		}
	}
}
