package stream

import (
	"maps"
	"slices"
	"time"

	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/revisions"
	"github.com/mullion/mullion/internal/stream/state"
	"github.com/mullion/mullion/transforms/record"
)

// These types are format 1 of the journal, as far as a migration needs it. They are frozen: gob matches fields by name.

type journalV1 struct {
	checkpoint checkpointV1
	steps      []stepV1
}

type checkpointV1 struct {
	Owner   struct{ Run, Fingerprint, Subscription, Description string }
	Written writtenV1
	State   struct {
		Progress struct{ Watermark, Open int64 }
		// Block holds the partial results, and Shown the rows that were written and could still change.
		Held struct{ Block, Shown []byte }
	}
	Clock         clockV1
	Seen, LastIDs []byte
	Doubted       map[[16]byte]int64
	Sightings     []sightingV1
	Stopped       bool
	LeasesEnd     time.Time
}

type stepV1 struct {
	Step struct {
		Part  struct{ Block []byte }
		Drive struct {
			Number, Watermark int64
			ShowOpen          bool
			Rest              struct{ Rejects []rejectV1 }
		}
	}
	Clock     clockV1
	IDs       []byte
	Sightings []sightingV1
	Doubted   map[[16]byte]int64
	Written   writtenV1
}

// writtenV1 is the last step whose rows the sinks had, and the marks of the files by absolute path.
type writtenV1 struct {
	Number int64
	Files  map[string]struct {
		Length int64
		Sum    uint32
	}
}

type clockV1 struct{ Watermark, Newest, Published int64 }

type sightingV1 struct {
	ID   [16]byte
	Time int64
}

type rejectV1 struct {
	Cause, Reason, Origin string
	Payload               []byte
}

// latest returns the checkpoint with what the steps add to the source's part of it.
func (j *journalV1) latest() checkpointV1 {
	c := j.checkpoint
	c.Doubted = map[[16]byte]int64{}
	maps.Copy(c.Doubted, j.checkpoint.Doubted)
	for _, step := range j.steps {
		c.Clock, c.LastIDs = step.Clock, step.IDs
		c.Stopped = false
		c.Seen = append(c.Seen, step.IDs...)
		c.Sightings = append(c.Sightings, step.Sightings...)
		maps.Copy(c.Doubted, step.Doubted)
		if step.Written.Number >= c.Written.Number {
			c.Written = step.Written
		}
	}
	return c
}

// migrate puts a journal of format 1 in the store. The first commit then makes that the state, all at once.
func (s *Stream) migrate(j *journalV1) error {
	c := j.latest()
	s.header = header{
		Owner:    owner(c.Owner),
		Position: position{Watermark: c.Clock.Watermark, Newest: c.Clock.Newest, Published: c.Clock.Published},
		Stopped:  c.Stopped, HeldUntil: c.LeasesEnd.UnixMilli(),
		Seen: seenPages{IDs: len(c.LastIDs) / idBytes, Unacked: len(c.LastIDs) / idBytes},
	}
	for path, mark := range c.Written.Files {
		s.header.Files = append(s.header.Files, fileMark{Path: path, Length: mark.Length, Sum: mark.Sum})
	}
	s.long(seenPage(-1)).Put(c.Seen)
	s.long(seenPage(0)).Put(c.LastIDs)
	s.long(unackedPage).Put(encodeUnacked(c.Doubted))

	lates := []int64{s.Plan.Late, 0} // In format 1, a job with no late had none.
	at := slices.IndexFunc(lates, func(late int64) bool { return s.Plan.FingerprintWith(late) == c.Owner.Fingerprint })
	if at < 0 || c.Owner.Subscription != s.Source.Name() {
		if c.State.Progress.Open > 0 {
			return s.belongsTo(s.header.Owner)
		}
		return s.takeOver()
	}
	s.header.Owner.Fingerprint = s.Plan.Fingerprint()
	forgotten := max(j.checkpoint.Clock.Watermark-lates[at], -record.Forever)
	s.storeOutbox(s.replay(j, forgotten, c.Written.Number))
	if s.Plan.Dedupes() {
		for _, sighting := range c.Sightings {
			s.ids.Remember(fold.Sighting{ID: sighting.ID, Time: sighting.Time})
		}
		s.ids.Flush(forgotten)
	}
	return nil
}

// replay rebuilds the windows, and returns the rows and rejects of the steps after the last that was written.
func (s *Stream) replay(j *journalV1, forgotten, written int64) (unsent []record.Batch) {
	advance := func(watermark int64, show bool) []record.Batch {
		move := state.Move{Watermark: watermark, Forget: forgotten, Show: show, Now: record.Forever, Cut: record.Forever}
		return s.shard.Advance(move)
	}
	held := j.checkpoint.State.Held
	s.shard.Add(held.Block)
	advance(j.checkpoint.Clock.Watermark, false)
	s.shard.AdoptShown(held.Shown)
	advance(j.checkpoint.Clock.Watermark, false)

	var sent []record.Batch
	for _, step := range j.steps {
		drive := step.Step.Drive
		s.shard.Add(step.Step.Part.Block)
		rows := advance(drive.Watermark, drive.ShowOpen)
		if drive.Number <= written {
			sent = append(sent, rows...)
			continue
		}
		var rest record.Batch
		for _, reject := range drive.Rest.Rejects {
			rest.Rejects = append(rest.Rejects, record.Reject{
				Cause: reject.Cause, Reason: reject.Reason, Origin: reject.Origin, Payload: reject.Payload,
			})
		}
		unsent = slices.Concat(unsent, rows, []record.Batch{rest})
	}
	return append(s.withdrawnSessions(sent), unsent...)
}

// withdrawnSessions returns the tombstones that are the last word on their sessions.
// Format 1 wrote a tombstone only when the straggler's own session was due, so the sinks may lack these.
func (s *Stream) withdrawnSessions(sent []record.Batch) (tombstones []record.Batch) {
	schema := s.Plan.Schema
	if !schema.Sessions {
		return nil
	}
	view := revisions.NewView(schema)
	for row := range finish.RowsOf(s.Plan.Schema, sent) {
		view.Apply(row)
	}
	for row := range finish.RowsOf(s.Plan.Schema, sent) {
		if row.Deleted && !view.Has(row) {
			tombstones = finish.AppendRow(s.Plan.Schema, tombstones, row)
		}
	}
	return tombstones
}
