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
		Run: c.Owner.Run, Subscription: c.Owner.Subscription, Folders: foldersOf(s.Dir),
		Published: -record.Forever, Stopped: c.Stopped, HeldUntil: c.LeasesEnd.UnixMilli(),
		Seen: seenPages{IDs: len(c.LastIDs) / idBytes, Unacked: len(c.LastIDs) / idBytes},
	}
	for path, mark := range c.Written.Files {
		s.header.Files = append(s.header.Files, fileMark{Path: path, Length: mark.Length, Sum: mark.Sum})
	}
	s.long(seenPage(-1)).Put(c.Seen)
	s.long(seenPage(0)).Put(c.LastIDs)
	s.long(unackedPage).Put(encodeUnacked(c.Doubted))

	heir, err := s.findHeir(&c)
	hasReadEvents := c.Clock.Newest != -record.Forever
	if hasReadEvents {
		s.header.Published = c.Clock.Published
	}
	switch {
	case err == nil:
		return s.inherit(heir, j, &c)
	case hasReadEvents:
		return err
	}
	return nil // It has no window to lose.
}

// inherit gives one of Wanted the journal's windows, dedupe ids and unwritten rows. latest is the journal's.
func (s *Stream) inherit(heir int, j *journalV1, latest *checkpointV1) error {
	plan, clock := s.plans[heir], latest.Clock
	stored := &storedAggregation{
		ID: 1, Run: latest.Owner.Run, LatestTime: j.latestTime(plan, clock), MissedUntil: -record.Forever,
		Position: position{Watermark: clock.Watermark, Newest: clock.Newest, Published: clock.Published},
	}
	s.header.Aggregations, s.header.LastID = []*storedAggregation{stored}, stored.ID
	s.storeDefinition(stored, s.Wanted[heir])
	a, err := s.openAggregation(plan, stored)
	if err != nil {
		return err
	}
	late, _ := latest.lateOf(plan)
	forgotten := max(j.checkpoint.Clock.Watermark-late, -record.Forever)
	unsent := a.replay(j, forgotten, latest.Written.Number)
	if outbox := appendToOutbox(nil, a.ID, unsent); len(outbox) > 0 {
		s.storeOutbox(outbox)
	}
	if plan.Dedupes() {
		for _, sighting := range latest.Sightings {
			a.ids.Remember(fold.Sighting{ID: sighting.ID, Time: sighting.Time})
		}
		a.ids.Flush(forgotten)
	}
	return nil
}

// replay rebuilds the windows, and returns the rows and rejects of the steps after the last that was written.
func (a *aggregation) replay(j *journalV1, forgotten, written int64) (unsent []record.Batch) {
	advance := func(watermark int64, show bool) []record.Batch {
		move := state.Move{Watermark: watermark, Forget: forgotten, Show: show}
		move.Now, move.Cut = record.Forever, record.Forever
		return a.shard.Advance(move)
	}
	held := j.checkpoint.State.Held
	a.shard.Add(a.plan.WithRanks(held.Block))
	advance(j.checkpoint.Clock.Watermark, false)
	a.shard.AdoptShown(held.Shown)
	advance(j.checkpoint.Clock.Watermark, false)

	var sent []record.Batch
	for _, step := range j.steps {
		drive := step.Step.Drive
		a.shard.Add(a.plan.WithRanks(step.Step.Part.Block))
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
	return append(a.withdrawnSessions(sent), unsent...)
}

// withdrawnSessions returns the tombstones that are the last word on their sessions.
// Format 1 wrote a tombstone only when the straggler's own session was due, so the sinks may lack these.
func (a *aggregation) withdrawnSessions(sent []record.Batch) (tombstones []record.Batch) {
	schema := a.plan.Schema
	if !schema.Sessions {
		return nil
	}
	view := revisions.NewView(schema)
	for row := range finish.RowsOf(a.plan.Schema, sent) {
		view.Apply(row)
	}
	for row := range finish.RowsOf(a.plan.Schema, sent) {
		if row.Deleted && !view.Has(row) {
			tombstones = finish.AppendRow(a.plan.Schema, tombstones, row)
		}
	}
	return tombstones
}
