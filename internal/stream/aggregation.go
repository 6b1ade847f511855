package stream

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/stream/pages"
	"github.com/mullion/mullion/internal/stream/state"
	"github.com/mullion/mullion/transforms/record"
)

// aggregation is all that one plan has to itself. It knows nothing of the others, so its rows are as if it ran alone.
type aggregation struct {
	// storedAggregation is its item of the header.
	*storedAggregation
	plan      *engine.Plan
	store     pages.Prefixed
	folder    *fold.Folder
	shard     *state.Shard
	ids       *state.IDs
	watermark *watermark
	rejects   rejectWatch
	lastShown time.Time
}

// openAggregation reads an aggregation's pages.
func (s *Stream) openAggregation(plan *engine.Plan, stored *storedAggregation) (*aggregation, error) {
	a := &aggregation{storedAggregation: stored, plan: plan, store: s.pagesOf(stored)}
	limits := shareLimits(s.Limits, s.Plans)
	shard, err := state.Open(plan, a.store, limits)
	if err != nil {
		return nil, err
	}
	a.shard = shard
	a.ids = state.OpenIDs(plan, a.store, limits)
	now := s.Clock.Now().UnixMilli()
	a.watermark = newWatermark(stored.Position, plan.Wait, now)
	if plan.Spec.Wait != "" {
		return a, nil
	}
	a.watermark.delays = newDelays(plan.Wait, plan.Late)
	if stored.Position.Newest != -record.Forever { // Or a watermark that has never moved would wait for another event.
		a.watermark.delays.firstSeen = now
	}
	if page := a.delaysPage().Get(); page != nil {
		err = json.Unmarshal(page, &a.watermark.delays.seconds)
	}
	return a, s.unreadable(err)
}

func (s *Stream) pagesOf(stored *storedAggregation) pages.Prefixed {
	return pages.Prefixed{Store: s.Store, Prefix: fmt.Sprintf("a%d/", stored.ID)}
}

func (a *aggregation) delaysPage() pages.Long { return pages.Long{Store: a.store, Name: delaysPage} }

func (a *aggregation) storeDelays() {
	if delays := a.watermark.delays; delays != nil {
		encoded, _ := json.Marshal(delays.seconds) // It holds only numbers.
		a.delaysPage().Put(encoded)
	}
}

func (a *aggregation) move(now time.Time, show bool) state.Move {
	return state.Move{
		Watermark: a.watermark.Watermark,
		Forget:    a.Retention.oldWatermark() - a.plan.Late,
		Show:      show, Now: now.UnixMilli(), Cut: record.Forever,
	}
}

// closeIsDue reports whether there are windows to close or to drop, when the last step was so long ago.
func (a *aggregation) closeIsDue(now time.Time, waited time.Duration) bool {
	move := a.move(now, false)
	closes := a.shard.NextClose() <= move.Watermark || a.shard.NextForget() <= move.Forget
	return closes && waited >= a.closeEvery()
}

// closeEvery spaces the steps that only close windows. Sessions close all the time, and each step syncs the disk.
func (a *aggregation) closeEvery() time.Duration {
	switch gap := time.Duration(a.plan.Layout.Gap) * time.Millisecond; {
	case gap >= time.Minute:
		return 3 * tick
	case gap > 0:
		return 2 * tick
	}
	return tick
}

func (a *aggregation) showIsDue(now time.Time, hasMessages bool) bool {
	if a.plan.Early == 0 || now.Sub(a.lastShown).Milliseconds() < a.plan.Early {
		return false
	}
	return hasMessages || a.shard.HasNews(now.UnixMilli())
}

// beginMove adds what has been folded to the windows, and begins to move them. It returns the tally and the rejects.
func (a *aggregation) beginMove(now time.Time, show bool) record.Batch {
	parts, ledger := a.folder.Flush()
	if show {
		a.lastShown = now
	}
	for _, part := range parts {
		a.shard.Add(part.Block)
	}
	a.ids.Flush(a.shard.Forgotten())
	a.shard.Begin(a.move(now, show))
	return ledger
}

// work makes some of the rows of the move in hand, if there is one.
func (a *aggregation) work() []record.Batch {
	if !a.shard.Busy() {
		return nil
	}
	return a.markIncomplete(a.shard.Work())
}
