package stream

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/handover"
	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/transforms/record"
)

// This file is about the definitions that the job no longer has, which run until their windows are done.

// Definition is one that a run has.
type Definition struct {
	handover.Definition
	Plan *engine.Plan
	// Label is the Aggregation of its batches. That is its name, unless it is retiring.
	Label string
	// Run is the id that its rows carry.
	Run string
}

func labelDefinitions(all []Definition) {
	retiring := map[string]int{}
	for i, d := range all {
		all[i].Label = d.Name
		if !d.IsRetiring() {
			continue
		}
		name := cmp.Or(d.Name, "the job")
		retiring[name]++
		all[i].Label = name + " (retiring)"
		if retiring[name] > 1 {
			all[i].Label = fmt.Sprintf("%s (retiring, %d)", name, retiring[name])
		}
	}
}

// noteStillRetiring speaks of a hand-over that an earlier run began.
func (s *Stream) noteStillRetiring(was, now handover.Definition) {
	if was.IsRetiring() && now.IsRetiring() {
		s.notices = append(s.notices, fmt.Sprintf("an earlier definition of %s is still retiring: "+
			"it finishes and corrects the windows that began before %s",
			handover.Describe(now.Name), phrase.Instant(now.Tenure.Until.At)))
	}
}

// linkTo finds the definition that takes over from this one among the newer ones.
func (a *aggregation) linkTo(newer []*aggregation) {
	until := a.plan.Tenure().Until
	for _, other := range newer {
		from := other.plan.Tenure().From
		if until != nil && from != nil && *from == *until && other.plan.Name() == a.plan.Name() {
			a.successor = other
		}
	}
	if a.successor != nil && a.successor.plan.HasSameTime(a.plan) {
		a.successor.shard.FillAfter(a.shard)
	}
	a.chained = &[]*aggregation{}
	if a.handsOverByKey() {
		a.chained = a.successor.chained
	}
	*a.chained = append(*a.chained, a)
}

// forgetUntil returns the end of the last window that can be dropped.
//
// Definitions that hand sessions over forget together, or one would admit an event whose chain another has dropped.
// Any other keeps its windows for as long as its successor leaves their events to it.
func (a *aggregation) forgetUntil() int64 {
	if a.plan.IsRetiring() && a.plan.IsGlobal() { // It has no closed window to correct.
		return a.watermark.Watermark
	}
	until, forgotten := a.Retention.oldWatermark()-a.plan.Late, int64(-engine.Never)
	for _, other := range *a.chained {
		if other.hasStarted() {
			until = min(until, other.Retention.oldWatermark()-other.plan.Late)
		}
		forgotten = max(forgotten, other.shard.Forgotten())
	}
	if a.successor != nil && a.successor.hasStarted() {
		until = min(until, a.successor.forgetUntil())
	}
	return max(until, forgotten)
}

// closeUntil returns the end of the last window that can close. See givesWay for why it may wait for a successor.
func (a *aggregation) closeUntil() int64 {
	if a.handsOverByKey() && a.successor.hasStarted() {
		return min(a.watermark.Watermark, a.successor.closeUntil())
	}
	return a.watermark.Watermark
}

func (a *aggregation) hasStarted() bool { return a.watermark.Newest != -record.Forever }

func (a *aggregation) handsOverByKey() bool {
	return a.successor != nil && a.plan.Tenure().Until.Pause != 0
}

// givesWay reports whether its rows must wait until its successor's are written. A straggler can move a session from
// that to this one, with the same bounds, and then the tombstone must not come last.
func (a *aggregation) givesWay(successorHasRows bool) bool {
	return a.handsOverByKey() && (successorHasRows || a.successor.shard.Busy())
}

// countOpen leaves out what a retiring definition holds for windows that are not its own.
func (a *aggregation) countOpen() int64 {
	isTimed := !a.plan.Schema.Sessions && !a.plan.IsGlobal()
	if until := a.plan.Tenure().Until; until != nil && isTimed && a.shard.Closed() >= until.End {
		return 0
	}
	return a.shard.CountOpen()
}

// hasFinished reports whether a definition can be dropped. The oldest of a name goes first.
func (s *Stream) hasFinished(a *aggregation) bool {
	isOlder := func(other *aggregation) bool { return other.place > a.place && other.plan.Name() == a.plan.Name() }
	return a.shard.IsDone() && !slices.ContainsFunc(s.aggregations, isOlder)
}

// dropFinished comes right after a step is stored, when the folders are empty.
func (s *Stream) dropFinished() error {
	var dropped []*aggregation
	for i := len(s.aggregations) - 1; i >= 0; i-- {
		a := s.aggregations[i]
		if !a.isOver {
			continue
		}
		s.Store.DeletePrefix(a.store.Prefix)
		s.scanner.Remove(a.folder)
		*a.chained = slices.DeleteFunc(*a.chained, func(other *aggregation) bool { return other == a })
		s.aggregations = slices.Delete(s.aggregations, i, i+1)
		s.header.Aggregations = slices.Delete(s.header.Aggregations, i, i+1)
		s.reader.watermarks = slices.Delete(s.reader.watermarks, i, i+1)
		dropped = append(dropped, a)
	}
	if len(dropped) == 0 {
		return nil
	}
	if err := s.commit(); err != nil {
		return err
	}
	for _, a := range dropped {
		slog.Info("an earlier definition of " + handover.Describe(a.plan.Name()) +
			" has finished its windows, and its state is dropped")
		s.statusLock.Lock()
		s.status.Aggregations[a.place] = AggregationStatus{IsDone: true}
		s.statusLock.Unlock()
	}
	return nil
}
