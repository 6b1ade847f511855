package intake

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/internal/fold"
	"github.com/mullion/mullion/transforms/record"
)

const (
	// An acked message is rarely delivered again, and then soon. So its id is kept for at
	// least seenFor of running time beyond its lease, unless generationIDs others come first.
	seenFor         = 5 * time.Minute
	generationSlots = 1 << 19
	generationIDs   = 300_000
	// A message whose ack may not have arrived can come back for as long as Pub/Sub keeps it.
	doubtFor = 31 * 24 * time.Hour
	idBytes  = len(fold.ID{})
)

// messageIDs include the publish time, because ids start again in a new topic or emulator.
func messageIDs(messages []record.Message) []fold.ID {
	ids := make([]fold.ID, len(messages))
	for i := range messages {
		ids[i] = xxh3.HashString128Seed(messages[i].ID, uint64(messages[i].Published)).Bytes()
	}
	return ids
}

// seenIDs is the ids of recent messages, in two hash tables of fixed size that take turns. A map that forgets would cost as much as the fold.
type seenIDs struct {
	young, old []fold.ID
	count      int
	born       time.Time
	lifetime   time.Duration
	// warmed keeps the compiler from dropping loads that only fill the cache.
	warmed byte
}

func newSeenIDs(lease time.Duration) *seenIDs {
	return &seenIDs{young: make([]fold.ID, generationSlots), old: make([]fold.ID, generationSlots), born: time.Now(), lifetime: seenFor + lease}
}

func home(id *fold.ID) uint32 { return binary.LittleEndian.Uint32(id[:]) % generationSlots }

// slot returns where id is in a table, or the empty place where it would go.
func slot(table []fold.ID, id *fold.ID) *fold.ID {
	at := home(id)
	for table[at] != *id && table[at] != (fold.ID{}) {
		at = (at + 1) % generationSlots
	}
	return &table[at]
}

// add remembers ids, and reports for each whether it is new.
func (s *seenIDs) add(ids []fold.ID) (fresh []bool) {
	if s.count+len(ids) > generationIDs || time.Since(s.born) > s.lifetime {
		clear(s.old)
		s.young, s.old, s.count, s.born = s.old, s.young, 0, time.Now()
	}
	for i := range ids { // These loads wait for memory side by side.
		s.warmed += s.young[home(&ids[i])][0] + s.old[home(&ids[i])][0]
	}
	fresh = make([]bool, len(ids))
	for i := range ids {
		if place := slot(s.young, &ids[i]); *place != ids[i] {
			*place, fresh[i] = ids[i], *slot(s.old, &ids[i]) != ids[i]
			s.count++
		}
	}
	return fresh
}

// all returns the ids end to end, the older generation first.
func (s *seenIDs) all() []byte {
	hashes := make([]byte, 0, (generationIDs+s.count)*idBytes)
	for _, table := range [][]fold.ID{s.old, s.young} {
		for i := range table {
			if table[i] != (fold.ID{}) {
				hashes = append(hashes, table[i][:]...)
			}
		}
	}
	return hashes
}

// restore takes ids that are end to end.
func (s *seenIDs) restore(hashes []byte) {
	for ids := range slices.Chunk(splitIDs(hashes), pullMessages) {
		s.add(ids)
	}
}

func splitIDs(hashes []byte) (ids []fold.ID) {
	for id := range slices.Chunk(hashes, idBytes) {
		ids = append(ids, fold.ID(id))
	}
	return ids
}
