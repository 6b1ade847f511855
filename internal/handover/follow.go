package handover

import (
	"fmt"
	"slices"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/transforms/record"
)

// Running is a definition that has state.
type Running struct {
	Definition
	// Closed is the end of the last window that may have had its final row, and Forgotten that of the
	// last which takes no more corrections.
	Closed, Forgotten int64
	// IsDone says that it is retiring, and has nothing left to write or correct.
	IsDone bool
}

// Edit is the job as it is wanted now, and as it has run.
type Edit struct {
	// Running must be in the order of the last Outcome.
	Running []Running
	Wanted  []Definition
	// LastRead returns a time, by a plan's own time setting, after which no event has been read.
	// It is -record.Forever if none has.
	LastRead func(*engine.Plan) int64
	// Steps is nil for a local stream.
	Steps *Steps
}

// Next is a definition that is to run.
type Next struct {
	Definition
	// Was is the place in Running of the one whose state it keeps, or None if it starts empty.
	// Then Follows is the place of the one whose watermark it can start from, or None.
	Was, Follows int
	// MissedUntil, for one that starts empty, is the time of the last event that its rows may lack.
	// It is -record.Forever if it takes only the windows that it will see whole.
	MissedUntil int64
}

// None is no place in Running.
const None = -1

// Outcome is what becomes of an edit. A running definition that no Next was is over, and its state can go.
type Outcome struct {
	// Next has one for each of Wanted, in order, and then those that are retiring, the newest of a name first.
	Next []Next
	// Notices say what has changed, and when it takes effect.
	Notices []string
}

// Definitions returns that of each of Next.
func (o Outcome) Definitions() (all []Definition) {
	for _, next := range o.Next {
		all = append(all, next.Definition)
	}
	return all
}

// version is a definition while an edit is worked out.
type version struct {
	Next
	plan              *engine.Plan
	closed, forgotten int64
}

// lineage is the definitions of one aggregation, the newest first.
type lineage []*version

// follower holds what is common to the aggregations of one edit.
type follower struct {
	Edit
	takenIDs []string
	notices  []string
}

// Follow works out which definitions must run for no window to mix two of them or lose an event.
// It changes nothing, and refuses an edit that has no such outcome.
func Follow(edit Edit) (Outcome, error) {
	f := &follower{Edit: edit}
	running, err := f.lineages()
	if err != nil {
		return Outcome{}, err
	}
	wanted, err := f.wantedVersions()
	if err != nil {
		return Outcome{}, err
	}
	paired, removed, err := pair(running, wanted)
	if err != nil {
		return Outcome{}, err
	}
	var current, retiring []*version
	for i, v := range wanted {
		followed, err := f.follow(paired[i], v)
		if err != nil {
			return Outcome{}, err
		}
		current = append(current, followed[0])
		retiring = append(retiring, followed[1:]...)
	}
	for _, l := range removed {
		retiring = append(retiring, f.remove(l)...)
	}
	outcome := Outcome{Notices: f.notices}
	for _, v := range slices.Concat(current, retiring) {
		outcome.Next = append(outcome.Next, v.Next)
	}
	return outcome, nil
}

// lineages groups the running definitions that are not done.
func (f *follower) lineages() (all []lineage, err error) {
	for i, r := range f.Running {
		f.takenIDs = append(f.takenIDs, r.Tenure.ID)
		if r.IsDone {
			continue
		}
		v := &version{closed: r.Closed, forgotten: r.Forgotten}
		v.Next = Next{Definition: r.Definition, Was: i, Follows: None, MissedUntil: -record.Forever}
		v.plan, err = r.compile()
		if err != nil {
			return nil, fmt.Errorf("%s has windows to finish by its earlier definition, "+
				"which this program cannot run: %w",
				Describe(r.Name), err)
		}
		at := slices.IndexFunc(all, func(l lineage) bool { return l[0].Name == r.Name })
		if at < 0 {
			all = append(all, lineage{v})
		} else {
			all[at] = append(all[at], v)
		}
	}
	return all, nil
}

func (f *follower) wantedVersions() (all []*version, err error) {
	for _, d := range f.Wanted {
		v := &version{Next: Next{Definition: d, Was: None, Follows: None, MissedUntil: -record.Forever}}
		v.plan, err = d.compile()
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}

// giveID gives a new definition an id that no running one has.
func (f *follower) giveID(v *version) {
	v.Tenure.ID = v.Name
	for number := 2; slices.Contains(f.takenIDs, v.Tenure.ID); number++ {
		v.Tenure.ID = fmt.Sprint(v.Name, "~", number)
	}
	f.takenIDs = append(f.takenIDs, v.Tenure.ID)
}

func (f *follower) say(name, news string) { f.notices = append(f.notices, Describe(name)+" "+news) }
