package fold

import (
	"fmt"
	"slices"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/transforms/record"
)

// admission divides an event's windows into the first ones, which have expired, and those that take it.
type admission struct {
	missed, taken int64
	// firstEnd is the end of the event's first window.
	firstEnd int64
}

// admit judges an event at time t, when the windows that end by expired take no more.
func admit(plan *engine.Plan, t, expired int64) admission {
	firstEnd := plan.FirstEnd(t)
	grid := plan.Layout.Grid
	switch {
	case firstEnd > expired:
		return admission{taken: 1, firstEnd: firstEnd}
	case grid == nil:
		return admission{missed: 1, firstEnd: firstEnd}
	}
	first, last := grid.Windows(grid.Slice(t))
	open := min(plan.WindowAfter(expired), last+1)
	return admission{missed: open - first, taken: last + 1 - open, firstEnd: firstEnd}
}

// What would mend a late event.
const (
	raiseLate   = "raise wait or late to count such events"
	stateIsGone = "that window's state is gone, since the job has changed or the event was over an hour on its way, " +
		"so backfill it"
)

func (a admission) reason(t int64, advice string) string {
	counts := "so it counts in no window"
	if a.taken > 0 {
		counts = fmt.Sprintf("so it counts in %d of its %d windows", a.taken, a.missed+a.taken)
	}
	return fmt.Sprintf("its time is %s, and the window that ended at %s had closed, %s; %s",
		phrase.Instant(t), phrase.Instant(a.firstEnd), counts, advice)
}

// admit judges the event at a place in the batch.
func (f *Folder) admit(place int) admission {
	return admit(f.plan, f.batch.times[place], max(f.batch.expiredFor(place), f.Forgotten))
}

// noneIsLate reports whether every event of the batch is surely in time, as is usual.
func (f *Folder) noneIsLate() bool {
	b := &f.batch
	expired := max(f.Forgotten, f.MayBeLate)
	for _, whenQueued := range b.expired {
		expired = max(expired, whenQueued)
	}
	if len(b.events) == 0 {
		return true
	}
	someAreAhead := f.Ahead != engine.Never && slices.Max(b.times) > f.Ahead
	return !someAreAhead && f.plan.FirstEnd(b.earliest) > expired
}

// mayBeLate reports whether a later step must judge the event at a place.
func (f *Folder) mayBeLate(place int, a admission) bool {
	return a.firstEnd <= f.MayBeLate || f.batch.times[place] > f.Ahead
}

// judgeLateness drops the events that are late, and those that only a later step can judge.
// What some window may still take of them is folded apart from the others.
func (f *Folder) judgeLateness() {
	b := &f.batch
	divertsIDs := f.Divert != nil && f.Repeats == nil && (f.plan.Dedupes() || b.isArchive())
	if !divertsIDs && f.noneIsLate() {
		return
	}
	for place := range b.events {
		id := ""
		if divertsIDs {
			id = f.dedupeID(place)
		}
		a := f.admit(place)
		if a.missed == 0 && id == "" && !f.mayBeLate(place, a) {
			continue
		}
		b.drop(place)
		f.account(place, a)
		switch {
		case a.taken == 0:
		case id != "":
			f.divert(place, id, a)
		case a.missed > 0:
			f.partlyLate = append(f.partlyLate, f.foldAlone(place, a))
		default:
			f.doubtful.places = append(f.doubtful.places, int32(place))
		}
	}
	f.doubtful.fold(f.plan, b)
	b.compact()
}

// account enters an event in the ledger, as counted or as late.
func (f *Folder) account(place int, a admission) {
	b := &f.batch
	if a.missed == 0 {
		f.ledger.Tally.Counted++
		return
	}
	expired := b.expiredFor(place)
	advice := raiseLate
	if a.firstEnd > expired {
		advice = stateIsGone
	}
	f.ledger.Tally.Late++
	f.Overdue = max(f.Overdue, expired-a.firstEnd+1)
	b.addReject(place, b.describe(place, record.Late, a.reason(b.times[place], advice)))
}
