package stream

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/memory"
	"github.com/mullion/mullion/transforms/record"
)

const (
	// An acked message is rarely delivered again, and then soon. So its id is kept for at
	// least seenFor of running time beyond its lease, unless a table's capacity of others come first.
	seenFor       = 5 * time.Minute
	restoreAtOnce = 1000
	idBytes       = len(fold.ID{})
)

// messageIDs include the publish time, because ids start again in a new topic or emulator.
func messageIDs(messages []record.Message) []fold.ID {
	ids := make([]fold.ID, len(messages))
	for i := range messages {
		ids[i] = xxh3.HashString128Seed(messages[i].ID, uint64(messages[i].Published)).Bytes()
	}
	return ids
}

// seenIDs is the ids of recent messages, in two hash tables of fixed size that take turns.
// A map that forgets would cost as much as the fold.
type seenIDs struct {
	young, old []fold.ID
	count      int
	born       time.Time
	lifetime   time.Duration
	// unacked holds the ids of stored messages whose acks may not have arrived, with the Unix time at which
	// each can be forgotten. Those can come again for as long as Pub/Sub keeps them.
	unacked map[fold.ID]int64
}

func newSeenIDs(ackDeadline time.Duration, now time.Time) *seenIDs {
	slots := 1 << 20
	if memory.Afford(slots) < slots {
		slots /= 2
	}
	return &seenIDs{
		young: memory.Make[fold.ID](slots), old: memory.Make[fold.ID](slots),
		born: now, lifetime: seenFor + ackDeadline, unacked: map[fold.ID]int64{},
	}
}

// capacity is how many ids a table takes: over 600,000, or half that under a low memory limit.
func (s *seenIDs) capacity() int { return len(s.young) / 12 * 7 }

// home returns the first slot for an id in a table, whose length is a power of two.
func home(table []fold.ID, id *fold.ID) int {
	return int(binary.LittleEndian.Uint32(id[:])) & (len(table) - 1)
}

// slot returns where id is in a table, or the empty place where it would go.
func slot(table []fold.ID, id *fold.ID) *fold.ID {
	at := home(table, id)
	for table[at] != *id && table[at] != (fold.ID{}) {
		at = (at + 1) & (len(table) - 1)
	}
	return &table[at]
}

// add remembers ids, and reports for each whether it is new.
func (s *seenIDs) add(ids []fold.ID, now time.Time) (isNew []bool) {
	if s.count+len(ids) > s.capacity() || now.Sub(s.born) > s.lifetime {
		clear(s.old)
		s.young, s.old = s.old, s.young
		s.count, s.born = 0, now
	}
	var touched byte
	for i := range ids { // These loads wait for memory side by side.
		at := home(s.young, &ids[i])
		touched += s.young[at][0] + s.old[at][0]
	}
	memory.Keep(touched)
	isNew = make([]bool, len(ids))
	for i := range ids {
		place := slot(s.young, &ids[i])
		if *place != ids[i] {
			*place = ids[i]
			s.count++
			isNew[i] = *slot(s.old, &ids[i]) != ids[i] && s.unacked[ids[i]] == 0
		}
	}
	return isNew
}

// restore takes ids that are end to end.
func (s *seenIDs) restore(hashes []byte, now time.Time) {
	for ids := range slices.Chunk(splitIDs(hashes), restoreAtOnce) {
		s.add(ids, now)
	}
}

// noteUnacked takes the ids, end to end, of messages that may not have been acked.
func (s *seenIDs) noteUnacked(hashes []byte, now time.Time) {
	for _, id := range splitIDs(hashes) {
		s.unacked[id] = now.Add(longestBacklog).Unix()
	}
	maps.DeleteFunc(s.unacked, func(_ fold.ID, until int64) bool { return until < now.Unix() })
}

func splitIDs(hashes []byte) (ids []fold.ID) {
	for id := range slices.Chunk(hashes, idBytes) {
		ids = append(ids, fold.ID(id))
	}
	return ids
}
