package intake

import (
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/internal/fold"
	"github.com/mullion/mullion/transforms/record"
)

const (
	// An acked message is rarely delivered again, and then soon. Its id is kept for this much running time, among the last mostSeen.
	seenFor  = 5 * time.Minute
	mostSeen = 1 << 20
	// A message whose ack may not have arrived can come back for as long as Pub/Sub keeps it.
	doubtFor = 31 * 24 * time.Hour
	idBytes  = len(fold.ID{})
)

// messageID includes the publish time, because ids start again in a new topic or emulator.
func messageID(m *record.Message) fold.ID {
	return xxh3.HashString128Seed(m.ID, uint64(m.Published)).Bytes()
}

// IDs is the hashed message ids of one step, end to end.
type IDs struct {
	Hashes []byte
	Until  time.Time
}

// seenIDs is a set of message ids that forgets the oldest first.
type seenIDs struct {
	set   map[fold.ID]struct{}
	steps []IDs
}

func (s *seenIDs) has(id fold.ID) bool {
	_, ok := s.set[id]
	return ok
}

// add reports whether id is new. It is forgotten along with the step that is later closed with it.
func (s *seenIDs) add(id fold.ID) bool {
	if s.set == nil {
		s.set = map[fold.ID]struct{}{}
	}
	before := len(s.set)
	s.set[id] = struct{}{}
	return len(s.set) > before
}

func (s *seenIDs) restore(ids IDs) {
	for id := range slices.Chunk(ids.Hashes, idBytes) {
		s.add(fold.ID(id))
	}
	s.closeStep(ids)
}

func (s *seenIDs) closeStep(ids IDs) {
	if len(ids.Hashes) > 0 {
		s.steps = append(s.steps, ids)
	}
	for now := time.Now(); len(s.steps) > 0 && (len(s.set) > mostSeen || now.After(s.steps[0].Until)); s.steps = s.steps[1:] {
		for id := range slices.Chunk(s.steps[0].Hashes, idBytes) {
			delete(s.set, fold.ID(id))
		}
		s.steps[0] = IDs{}
	}
}
