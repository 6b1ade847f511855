package fold

import (
	"fmt"
	"slices"

	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/transforms/record"
)

// Where an edit changes the time setting, an event can be too early for the new definition by its new time,
// and too late for the earlier one by its old. The earlier one, which is folded second, then rejects it.

// successorByOtherTime returns the folder that takes over from this one, if that reads another time.
func (f *Folder) successorByOtherTime() *Folder {
	until := f.plan.Tenure().Until
	for _, other := range f.Folders {
		from := other.plan.Tenure().From
		follows := until != nil && from != nil && *from == *until && other.plan.Name() == f.plan.Name()
		if follows && !other.plan.HasSameTime(f.plan) {
			return other
		}
	}
	return nil
}

// noteLaterEvents finds the events that an earlier definition does not need, since that may read no time in them.
func (f *Folder) noteLaterEvents() {
	from := f.plan.Tenure().From
	isEarlier := func(other *Folder) bool { return other.successorByOtherTime() == f }
	if from == nil || from.Pause != 0 || !slices.ContainsFunc(f.Folders, isEarlier) {
		return
	}
	b := &f.batch
	for i, t := range b.times {
		if t >= from.End {
			b.afterEarlier = append(b.afterEarlier, b.reader.Scanned(b.events[i]))
		}
	}
}

// isLaterFor reports whether successorByOtherTime, which may be nil, puts an event after this plan's windows.
func (f *Folder) isLaterFor(successor *Folder, place int) bool {
	if successor == nil {
		return false
	}
	b := &f.batch
	_, isLater := slices.BinarySearch(successor.batch.afterEarlier, b.reader.Scanned(b.events[place]))
	return isLater
}

// leaveToEarlier accounts for an event that only the windows of an earlier definition need.
func (f *Folder) leaveToEarlier(place int) {
	b := &f.batch
	b.leftToEarlier = append(b.leftToEarlier, b.reader.Scanned(b.events[place]))
	f.ledger.Tally.NoWindow++
}

// passOver accounts for an event that none of the plan's windows needs. successor is successorByOtherTime.
func (f *Folder) passOver(place int, successor *Folder) {
	b := &f.batch
	isInSeam := false
	if successor != nil {
		_, isInSeam = slices.BinarySearch(successor.batch.leftToEarlier, b.reader.Scanned(b.events[place]))
	}
	if !isInSeam {
		f.ledger.Tally.NoWindow++
		return
	}
	reason := fmt.Sprintf("the job's time setting has changed, and the event is before %s by the new one but not by "+
		"the old, so it counts in no window; backfill that time", phrase.Instant(f.plan.Tenure().Until.At))
	f.ledger.Tally.Late++
	b.addReject(place, b.describe(place, record.Late, reason))
}
