package lookup

import (
	"slices"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/memory"
)

// Most of a lookup's time is spent waiting for memory. So a key is compared with one cache line of keys, and a table's
// rows are stored in the order of the index: the place at which a key is found is its row.

// bucketSize is how many keys fill a cache line.
const bucketSize = 4

// index finds the row of a key, by open addressing.
type index struct {
	// keys has one for each row, which is zero if that is free. The first bucket is no key's, since it holds NoRow.
	keys  []column.Key
	store column.KeyStore
}

// newIndex gives each key a row. origins holds, for each row, FirstRow plus the number of its key, or else NoRow.
// It stops at the first key that is repeated, and returns that one's bytes.
func newIndex(keys []column.Key, store column.KeyStore) (x index, origins []int32, repeated []byte) {
	const keysInTwoBuckets, batchSize = 5, 1024
	buckets := 2*len(keys)/keysInTwoBuckets + 2
	x = index{keys: memory.MakeTable[column.Key](buckets * bucketSize), store: store}
	origins = memory.Make[int32](len(x.keys))
	origin := int32(FirstRow)
	var homes []int32
	for batch := range slices.Chunk(keys, batchSize) {
		homes = x.findHomes(homes, batch)
		for i, key := range batch {
			row, isTaken := x.search(homes[i], key, store)
			if isTaken {
				return x, nil, store.AppendBytes(nil, key)
			}
			x.keys[row] = key
			origins[row] = origin
			origin++
		}
	}
	return x, origins, nil
}

// findHomes returns the first row that each key could be in, and brings those into the cache.
func (x *index) findHomes(homes []int32, keys []column.Key) []int32 {
	homes = column.Resize(homes, len(keys))
	buckets := uint64(len(x.keys)/bucketSize - 1)
	for i, key := range keys {
		homes[i] = int32(1+(key.Hash()>>32)*buckets>>32) * bucketSize
	}
	memory.Prefetch(x.keys, homes)
	return homes
}

// search returns a key's row, or the free one that it would get.
func (x *index) search(home int32, key column.Key, store column.KeyStore) (row int32, found bool) {
	for row = home; ; row++ {
		if int(row) == len(x.keys) {
			row = bucketSize
		}
		own := x.keys[row]
		if own.IsZero() {
			return row, false
		}
		if own.Resembles(key) && (key.IsShort() || x.store.SameBytes(own, store, key)) {
			return row, true
		}
	}
}

// findAtHome finds the short keys that are in their own bucket, and gives the others NoRow.
// It takes no branch, since a key's place in its bucket is random.
func (x *index) findAtHome(keys []column.Key, homes, rows []int32) {
	all := x.keys
	keys, rows = keys[:len(homes)], rows[:len(homes)]
	for i, home := range homes {
		bucket := (*[bucketSize]column.Key)(all[home:])
		key := keys[i]
		// The place counts from one. It is zero if no key is the same, and the mask then clears the row.
		place := key.IsSameShort(bucket[0]) + 2*key.IsSameShort(bucket[1]) +
			3*key.IsSameShort(bucket[2]) + 4*key.IsSameShort(bucket[3])
		rows[i] = (home + int32(place) - 1) & int32(-place>>63)
	}
}

// touchLongKeys brings into the cache the bytes of the keys that some long ones will be compared with.
func (x *index) touchLongKeys(keys []column.Key, homes []int32) {
	var touched byte
	for i, home := range homes {
		likely := x.keys[home]
		for _, own := range x.keys[home:][1:bucketSize] {
			if own.Resembles(keys[i]) {
				likely = own
			}
		}
		touched += x.store.Touch(likely)
	}
	memory.Keep(touched)
}
