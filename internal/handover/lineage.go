package handover

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/transforms/record"
)

// follow returns the definitions of an aggregation that the job has, beginning with the wanted one.
func (f *follower) follow(l lineage, wanted *version) (lineage, error) {
	if l == nil {
		f.add(wanted)
		return lineage{wanted}, nil
	}
	if l[0].Name != wanted.Name {
		f.say(l[0].Name, "is now "+Describe(wanted.Name)+", which keeps its windows")
	}
	if l[0].IsRetiring() || !f.isUnchanged(l[0], wanted) {
		l = f.callOff(l)
	}
	l, err := f.change(l, wanted)
	if err != nil {
		return nil, err
	}
	for _, old := range l[1:] {
		f.adapt(old, l[0])
	}
	l.noteGone()
	return l, nil
}

// add is for a definition that must write windows of which it may have missed some events.
func (f *follower) add(v *version) {
	f.giveID(v)
	v.MissedUntil = f.LastRead(v.plan)
	if v.MissedUntil != -record.Forever {
		f.say(v.Name, "lacks the events up to "+phrase.Instant(v.MissedUntil)+", which were read before it was defined; "+
			"the rows that need those are marked partial, even once their windows have closed")
	}
}

// callOff undoes a hand-over or a removal that no event has reached, so that a mistaken edit costs nothing.
func (f *follower) callOff(l lineage) lineage {
	isPending := func(v *version) bool { return v.IsRetiring() && f.lastRead(v) < v.Tenure.Until.At }
	from := l[0].Tenure.From
	followsNext := len(l) > 1 && from != nil && *from == *l[1].Tenure.Until
	if followsNext && f.mayDelete() && isPending(l[1]) && f.lastRead(l[0]) < from.At {
		f.say(l[0].Name, "no longer changes at "+phrase.Instant(from.At)+", since it has been edited again")
		l = l[1:]
	}
	if isPending(l[0]) {
		l[0].Tenure.Until = nil
	}
	return l
}

// lastRead also covers the empty windows that fill has written.
func (f *follower) lastRead(old *version) int64 {
	if old.plan.Fills() {
		return max(f.LastRead(old.plan), old.closed)
	}
	return f.LastRead(old.plan)
}

// change puts the wanted definition at the head of a lineage.
func (f *follower) change(l lineage, wanted *version) (lineage, error) {
	old := l[0]
	if old.IsRetiring() { // It was removed, and has not counted every event since.
		f.add(wanted)
		wanted.Follows = old.Was
		if wanted.plan.Layout.Type == old.plan.Layout.Type && !old.plan.IsGlobal() {
			wanted.Tenure.From = old.Tenure.Until
		}
		return append(lineage{wanted}, l...), nil
	}
	reworded, keepsState := reword(old, wanted)
	keepsState = keepsState && f.hasSameSteps(old.plan, reworded.plan)
	if keepsState {
		if !old.plan.HasSameFormulas(wanted.plan) {
			f.say(wanted.Name, f.describeFormulas(old))
		}
		l[0] = reworded
		if !hasIdleState(reworded, wanted) || old.plan.IsGlobal() {
			return l, nil
		}
	}
	lastRead := max(f.lastRead(old), f.LastRead(wanted.plan))
	switch {
	case lastRead == -record.Forever:
		f.giveID(wanted)
		return lineage{wanted}, nil
	case old.plan.IsGlobal():
		return nil, fmt.Errorf("%s has the global window, which never ends, "+
			"so no other definition can take over from it; "+
			"nothing was changed. Give the new definition another name under aggregations, and another output. "+
			"It then counts from the next event, and the old one may stay beside it or be left out", Describe(old.Name))
	}
	wanted.Follows = old.Was
	h, isExact := handoverTo(wanted, l, lastRead)
	h.Overhang += f.overhang(old.plan, wanted.plan)
	l[0].Tenure.Until = &h
	if isExact {
		f.giveID(wanted)
		wanted.Tenure.From = &h
	}
	if !keepsState {
		f.say(wanted.Name, describeHandover(h, isExact))
	}
	if h.End > h.At && !old.plan.Schema.Sessions && !old.plan.HasSameGrid(wanted.plan) {
		f.say(wanted.Name, "has other windows, and the earlier ones go on until "+phrase.Instant(h.End)+
			"; an event between "+phrase.Instant(h.At)+" and then may be in rows of both definitions")
	}
	if !isExact {
		f.add(wanted)
	}
	return append(lineage{wanted}, l...), nil
}

// handoverTo returns the first time from which a definition will have all that its windows need. There is none
// for the global window, or for sessions that the earlier definition does not follow key by key.
func handoverTo(wanted *version, l lineage, lastRead int64) (h engine.Handover, isExact bool) {
	old, plan := l[0], wanted.plan
	if from := old.Tenure.From; from != nil {
		lastRead = max(lastRead, from.At-1)
	}
	switch {
	case plan.Schema.Sessions && old.plan.Schema.Sessions && plan.HasSameKeys(old.plan):
		h.Pause = max(plan.Layout.Gap, old.plan.Layout.Gap)
		if from := old.Tenure.From; from != nil && len(l) > 1 { // Or a chain of the oldest could look like a new one.
			h.Pause = max(h.Pause, from.Pause)
		}
		h.At = lastRead + plan.Within() + h.Pause
		if from := old.Tenure.From; from != nil { // Shadows know their hand-over by its time.
			h.At = max(h.At, from.At+1)
		}
		isExact = true
	case plan.Schema.Sessions || plan.IsGlobal():
		h.At = lastRead + 1
	default:
		h.At = plan.FirstWholeStart(lastRead)
		isExact = true
	}
	h.End = old.plan.EndOfThoseBefore(h.At)
	if from := old.Tenure.From; from != nil && len(l) > 1 {
		h.Overhang = max(0, from.End+from.Overhang-h.End)
	}
	return h, isExact
}

func describeHandover(h engine.Handover, isExact bool) string {
	switch {
	case !isExact:
		return "has changed: the earlier definition finishes the windows that began before " + phrase.Instant(h.At)
	case h.Pause != 0:
		return "has changed: from " + phrase.Instant(h.At) + " the new definition takes each key's next session, " +
			"and the earlier one finishes those that have begun"
	}
	return "has changed: the new definition takes the windows that begin at " + phrase.Instant(h.At) +
		" or later, and the earlier one finishes those before"
}

// remove retires an aggregation that the job no longer has.
func (f *follower) remove(l lineage) lineage {
	if !l[0].IsRetiring() {
		l = f.callOff(l)
		old := l[0]
		lastRead := f.lastRead(old)
		if lastRead == -record.Forever {
			return nil
		}
		old.Tenure.Until = &engine.Handover{At: lastRead + 1, End: old.plan.EndOfThoseBefore(lastRead + 1)}
		f.say(old.Name, "was removed, and finishes the windows that began by "+phrase.Instant(lastRead))
	}
	l.noteGone()
	return l
}

// noteGone tells a definition that the one before it is done.
func (l lineage) noteGone() {
	oldest := l[len(l)-1]
	if from := oldest.Tenure.From; from != nil {
		oldest.Tenure.From = &engine.Handover{At: from.At, Pause: from.Pause, End: -record.Forever}
	}
}

// adapt gives a retiring definition those settings of the current one that need no state.
// It follows that to other outputs too, if those have its columns.
func (v *version) adapt(current *version) {
	v.Name = current.Name
	now := current.Aggregation
	v.Aggregation.Wait = now.Wait
	v.Aggregation.Early = now.Early
	v.Aggregation.Late = now.Late
	v.Aggregation.Lookups = maps.Clone(v.Aggregation.Lookups)
	for name, used := range v.Aggregation.Lookups {
		moved := now.Lookups[name].From
		if filepath.Base(moved) == filepath.Base(used.From) {
			used.From = moved
			v.Aggregation.Lookups[name] = used
		}
	}
	if fitsIn(v.plan.Schema, current.plan.Schema) {
		v.Outputs, v.Replaceable = current.Outputs, current.Replaceable
	}
}

// fitsIn reports whether a table that was made for one schema can hold the rows of another.
func fitsIn(rows, table record.Schema) bool {
	isMissing := func(column record.Column) bool {
		return !slices.ContainsFunc(table.Measures, func(other record.Column) bool {
			return other.Name == column.Name && other.Kind == column.Kind
		})
	}
	return rows.Sessions == table.Sessions && slices.Equal(rows.Keys, table.Keys) &&
		!slices.ContainsFunc(rows.Measures, isMissing)
}
