package pages_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mullion/mullion/internal/stream/pages"
)

func keepAll(kept, records []pages.Record) []pages.Record { return append(kept, records...) }

func byPosition(a, b pages.Record) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Hash, b.Hash))
}

func randomKeys(random *rand.Rand) pages.Keys {
	keys := pages.Keys{Low: random.Uint32N(20)}
	keys.High = keys.Low + random.Uint32N(40)
	if random.IntN(2) == 0 {
		return keys
	}
	keys.Only = []uint32{}
	for hash := keys.Low; hash <= keys.High; hash++ {
		if random.IntN(5) == 0 {
			keys.Only = append(keys.Only, hash)
		}
	}
	return keys
}

func TestTreeEqualsAList(t *testing.T) {
	for seed := range uint64(100) {
		random, store := rand.New(rand.NewPCG(seed, 0)), pages.Memory{}
		pageBytes := 32 << random.IntN(6)
		tree := pages.Open(store, "tree", pageBytes, keepAll)
		var list []pages.Record
		for step := range 600 {
			time := random.Int64N(20) - 10
			switch random.IntN(40) {
			case 0:
				tree.DropBefore(time - 5)
				list = slices.DeleteFunc(list, func(r pages.Record) bool { return r.Time < time-5 })
			case 1, 2, 3:
				tree.Flush()
				tree = pages.Open(store, "tree", pageBytes, keepAll)
			case 4, 5, 6:
				checkQueries(t, tree, list, pages.Span{First: time, Last: time + random.Int64N(6)}, randomKeys(random))
			default:
				r := pages.Record{
					Position: pages.Position{Time: time, Hash: random.Uint32N(50)},
					Data:     fmt.Append(nil, step),
				}
				tree.Add(r)
				list = append(list, r)
			}
		}
		tree.Clear()
		if len(store) > 0 || t.Failed() {
			t.Fatalf("seed %d left %d pages", seed, len(store))
		}
	}
}

func checkQueries(t *testing.T, tree *pages.Tree, list []pages.Record, times pages.Span, keys pages.Keys) {
	t.Helper()
	sorted := slices.SortedStableFunc(slices.Values(list), byPosition)
	var want []pages.Record
	for _, r := range sorted {
		picked := r.Hash >= keys.Low && r.Hash <= keys.High && (keys.Only == nil || slices.Contains(keys.Only, r.Hash))
		if picked && r.Time >= times.First && r.Time <= times.Last {
			want = append(want, r)
		}
	}
	scanned := slices.SortedStableFunc(tree.Scan(times, keys), byPosition)
	merged := slices.Collect(tree.Merged(times, keys))
	if fmt.Sprint(scanned) != fmt.Sprint(want) || fmt.Sprint(merged) != fmt.Sprint(want) {
		t.Errorf("%v of %v:\nscanned %v\n merged %v\n   want %v", keys, times, scanned, merged, want)
	}
	at := slices.IndexFunc(sorted, func(r pages.Record) bool { return r.Time >= times.First })
	first, found := tree.First(times.First)
	if found != (at >= 0) || found && first != sorted[at].Time {
		t.Errorf("the first time from %d is %d, %t", times.First, first, found)
	}
}

// countingStore counts the bytes that are read and written.
type countingStore struct {
	pages.Memory
	bytes int
}

func (s *countingStore) Get(name string) []byte {
	s.bytes += len(s.Memory.Get(name))
	return s.Memory.Get(name)
}

func (s *countingStore) Put(name string, page []byte) {
	s.bytes += len(page)
	s.Memory.Put(name, page)
}

func TestOneKeyCostsFewPagesOfALargeTree(t *testing.T) {
	const pageBytes = 16 << 10
	store := &countingStore{Memory: pages.Memory{}}
	tree := pages.Open(store, "tree", pageBytes, keepAll)
	at := func(key int) pages.Position { return pages.Position{Hash: pages.Hash(fmt.Append(nil, key))} }
	for key := range 500_000 {
		tree.Add(pages.Record{Position: at(key), Data: make([]byte, 40)})
	}
	tree.Flush()
	store.bytes = 0
	tree.Add(pages.Record{Position: at(7)})
	tree.Flush()
	found := slices.Collect(tree.Scan(pages.At(0), pages.Keys{Low: at(7).Hash, High: at(7).Hash}))
	if len(found) != 2 || store.bytes > 2*pageBytes {
		t.Errorf("it found %d records, and moved %d bytes", len(found), store.bytes)
	}
}
