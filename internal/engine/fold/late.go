package fold

import (
	"bytes"
	"fmt"

	"github.com/mullion/mullion/transforms/record"
)

// admission divides an event's windows into the first ones, which have expired, and those that take it.
type admission struct {
	missed, taken int64
	// firstEnd is the end of the event's first window.
	firstEnd int64
}

// admit judges an event at time t, when the windows that end by expired take no more.
func (p *Plan) admit(t, expired int64) admission {
	a := admission{taken: 1, firstEnd: p.FirstEnd(t)}
	if a.firstEnd > expired {
		return a
	}
	a.missed, a.taken = 1, 0
	if grid := p.Layout.Grid; grid != nil {
		first, last := grid.Windows(grid.Slice(t))
		open := min(p.WindowAfter(expired), last+1)
		a.missed, a.taken = open-first, last+1-open
	}
	return a
}

// What would mend a late event.
const (
	raiseLate   = "raise wait or late to count such events"
	stateIsGone = "that window's state is gone, since the job has changed or the event was over an hour on its way, so backfill it"
)

func (a admission) reason(t int64, advice string) string {
	counts := "so it counts in no window"
	if a.taken > 0 {
		counts = fmt.Sprintf("so it counts in %d of its %d windows", a.taken, a.missed+a.taken)
	}
	return fmt.Sprintf("its time is %s, and the window that ended at %s had closed, %s; %s",
		instant(t), instant(a.firstEnd), counts, advice)
}

// Expire takes a part's entries out of the windows that end by expired, and reports their events as late.
func (p *Plan) Expire(part *Part, expired int64) (late record.Batch) {
	if part.Due > expired {
		return late
	}
	kept := NewBlock()
	for e := range Entries(part.Block) {
		t := e.First
		alreadyMissed := int64(0)
		if grid := p.Layout.Grid; grid != nil {
			t, alreadyMissed = grid.Edge(e.First), e.Missed()
		}
		if len(part.RejectIfLate) > 0 {
			t = part.First
		}
		a := p.admit(t, expired)
		if a.missed > 0 && alreadyMissed == 0 {
			late.Tally.Add(record.Tally{Counted: -e.Events, Late: e.Events})
			late.Rejects = append(late.Rejects, lateReject(part, e, a.reason(t, raiseLate)))
		}
		if a.missed > alreadyMissed {
			e.Last = e.First + a.missed
		}
		if a.taken > 0 {
			kept = e.append(kept)
		}
	}
	part.Block = kept
	return late
}

func lateReject(part *Part, e *Entry, reason string) record.Reject {
	reject := record.Reject{Origin: "a partial result, whose events are no longer known", Payload: bytes.Clone(e.Key)}
	if len(part.RejectIfLate) > 0 {
		reject = part.RejectIfLate[0]
	}
	reject.Cause, reject.Reason = record.Late, reason
	return reject
}
