package stream

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/handover"
	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/internal/stream/pages"
	"github.com/mullion/mullion/internal/stream/state"
	"github.com/mullion/mullion/transforms/record"
)

// This file gives each definition its state, although the job may have been edited since that was stored.
// Nothing here is committed before Start, so a run that is refused changes nothing.

// earlier is a definition as the last run left it.
type earlier struct {
	handover.Running
	stored     *storedAggregation
	plan       *engine.Plan
	latestTime int64
}

// followEdit leaves an item in the header, and a plan, for each definition that is to run.
func (s *Stream) followEdit(before []earlier) error {
	lastRead := func(plan *engine.Plan) int64 { return lastRead(plan, before, s.header.Published) }
	edit := handover.Edit{Wanted: s.Wanted, LastRead: lastRead}
	for _, old := range before {
		edit.Running = append(edit.Running, old.Running)
	}
	outcome, err := handover.Follow(edit)
	if err != nil {
		return err
	}
	s.plans, err = handover.Compile(outcome.Definitions())
	if err != nil {
		return err
	}
	s.notices = outcome.Notices
	var kept []*storedAggregation
	for i, next := range outcome.Next {
		var stored *storedAggregation
		if next.Was == handover.None {
			stored = s.addDefinition(next, before)
		} else {
			stored = before[next.Was].stored
			s.noteStillRetiring(before[next.Was].Definition, next.Definition)
		}
		s.storeDefinition(stored, next.Definition)
		kept = append(kept, stored)
		definition := Definition{Definition: next.Definition, Plan: s.plans[i], Run: stored.Run}
		s.definitions = append(s.definitions, definition)
	}
	labelDefinitions(s.definitions)
	s.keepOnly(kept, lastRead)
	s.followSubscription()
	return nil
}

// keepOnly makes the header's items those of the plans, and deletes the pages of the others.
func (s *Stream) keepOnly(kept []*storedAggregation, lastRead func(*engine.Plan) int64) {
	for _, old := range s.header.Aggregations {
		if !slices.Contains(kept, old) {
			s.Store.DeletePrefix(s.pagesOf(old).Prefix)
		}
	}
	s.header.Aggregations = kept
	for i, stored := range kept {
		stored.LatestTime = lastRead(s.plans[i])
		if s.plans[i].IsRetiring() && stored.Position.Newest == -record.Forever { // Or it would never finish.
			stored.Position.Newest = min(stored.LatestTime, s.header.Published)
			stored.Position.Published = s.header.Published
		}
	}
}

// loadEarlier returns the definitions that the header has state for.
func (s *Stream) loadEarlier() (before []earlier, err error) {
	here := foldersOf(s.Dir)
	for _, stored := range s.header.Aggregations {
		old := earlier{stored: stored, latestTime: stored.LatestTime}
		if err := json.Unmarshal(s.definitionPage(stored).Get(), &old.Definition); err != nil {
			return nil, s.unreadable(err)
		}
		s.header.Folders.relocate(&old.Definition, here, s.Wanted)
		if err := s.inspect(&old); err != nil {
			return nil, err
		}
		before = append(before, old)
	}
	s.header.Folders = here
	return before, nil
}

// inspect compiles a stored definition, and finds how far it has got.
func (s *Stream) inspect(old *earlier) error {
	compiled, err := handover.Compile([]handover.Definition{old.Definition})
	if err != nil {
		return fmt.Errorf("the state in %s has a definition of %s that this program cannot run; let the program that "+
			"wrote it finish that, or start afresh with another --state, which leaves its open windows partial: %w",
			s.Dir, handover.Describe(old.Name), err)
	}
	old.plan = compiled[0]
	shard, err := state.Open(old.plan, s.pagesOf(old.stored), s.Limits)
	if err != nil {
		return err
	}
	old.Closed, old.Forgotten = shard.Closed(), shard.Forgotten()
	if shard.Busy() { // Some keys of the windows that it is closing may have their rows.
		old.Closed = max(old.Closed, old.stored.Position.Watermark)
	}
	return nil
}

func (s *Stream) definitionPage(stored *storedAggregation) pages.Long {
	return pages.Long{Store: s.pagesOf(stored), Name: definitionPage}
}

func (s *Stream) storeDefinition(stored *storedAggregation, definition handover.Definition) {
	encoded, _ := json.Marshal(definition) // The cache of plans has encoded it already.
	s.definitionPage(stored).Put(encoded)
}

func newRunID() string { return strings.ToLower(rand.Text()) }

// addDefinition returns the state of a definition that had none.
func (s *Stream) addDefinition(next handover.Next, before []earlier) *storedAggregation {
	s.header.LastID++
	stored := &storedAggregation{
		ID: s.header.LastID, Run: s.header.Run, Position: beforeAnyEvent,
		MissedUntil: max(next.MissedUntil, missedByAll(before)),
	}
	if s.resumed { // Another may have written the same windows.
		stored.Run = fmt.Sprint(s.header.Run, "-", stored.ID)
	}
	if next.Follows == handover.None {
		return stored
	}
	old := before[next.Follows].stored
	stored.Position = old.Position
	stored.Retention.Marks = slices.Clone(old.Retention.Marks)
	if delays := s.delaysPage(old).Get(); delays != nil {
		s.delaysPage(stored).Put(delays)
	}
	return stored
}

// followSubscription lets the windows go on with the messages of another subscription. Nothing tells whether those
// begin where the old one's ended, so the rows at the seam are marked.
func (s *Stream) followSubscription() {
	was, now := s.header.Subscription, s.Source.Name()
	s.header.Subscription = now
	if was == now || s.header.Published == -record.Forever {
		return
	}
	seam := int64(-record.Forever)
	for _, stored := range s.header.Aggregations {
		seam = max(seam, stored.LatestTime)
	}
	isReplay := seam < s.header.Published-farBehind
	if !isReplay {
		seam = max(seam, s.Clock.Now().UnixMilli())
	}
	if seam == -record.Forever {
		return
	}
	s.MissedBefore(time.UnixMilli(seam + 1))
	s.notices = append(s.notices, fmt.Sprintf("the job keeps its windows, and now reads %s; what is left in %s stays "+
		"there. The rows that need events up to %s may lack some or count some twice, and are marked partial",
		now, was, phrase.Instant(seam)))
}
