package state

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/internal/stream/pages"
)

// A reminder says that a session of some key may end. Its data is how long after its own time, as a varint.
//
// A busy key moves its session's end all the time. So for a long gap a reminder is first put up to a
// gap early, where the key's reminders merge into one. When that comes due it is put at its end.

// remind has the shard look at a key's sessions when the watermark, which is now at closed, reaches end.
func (s *Shard) remind(hash uint32, end, closed int64) {
	const longGap = int64(time.Minute / time.Millisecond)
	early := int64(0)
	if lead := s.plan.Lead(); lead >= longGap {
		early = ((end-int64(hash))%lead + lead) % lead // The hash spreads the reminders of different keys evenly.
	}
	if end-early <= closed {
		early = 0
	}
	var buffer [binary.MaxVarintLen64]byte
	position := pages.Position{Time: end - early, Hash: hash}
	s.reminders.Add(pages.Record{Position: position, Data: binary.AppendUvarint(buffer[:0], uint64(early))})
	s.progress.NextClose = min(s.progress.NextClose, position.Time)
}

// reminded is a cache of keys that have a reminder, and the event that each was set for.
type reminded []struct {
	key       uint64
	eventTime int64
}

// covers reports whether a key has a reminder for an open session that is no later than an event's.
// If not, it notes the event, for which the caller must set one.
func (r reminded) covers(key []byte, eventTime, closed int64) bool {
	if len(r) == 0 {
		return false
	}
	hash := xxh3.Hash(key)
	slot := &r[hash>>8%uint64(len(r))]
	if slot.key == hash && slot.eventTime >= closed && slot.eventTime <= eventTime {
		return true
	}
	slot.key, slot.eventTime = hash, eventTime
	return false
}

// remindsOf returns the end that a reminder is for.
func remindsOf(r pages.Record) int64 {
	early, _ := binary.Uvarint(r.Data)
	return r.Time + int64(early)
}

// earliestReminder is enough, since each look at a key sets a reminder for its next open session.
func earliestReminder(kept, records []pages.Record) []pages.Record {
	byEnd := func(a, b pages.Record) int { return cmp.Compare(remindsOf(a), remindsOf(b)) }
	return append(kept, slices.MinFunc(records, byEnd))
}
