package handover

import (
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/phrase"
)

// Steps describes a runner on which a definition's state is tied to the steps of a graph, as on Dataflow.
// An edit that would change those steps is a hand-over there, even if it needs no other accumulator.
type Steps struct {
	// Shape returns a text that is the same for two plans only if one can go on in the other's steps.
	Shape func(*engine.Plan) string
	// AreKept says that this edit can delete no steps, so no hand-over is called off.
	AreKept bool
}

func (f *follower) hasSameSteps(a, b *engine.Plan) bool {
	return f.Steps == nil || f.Steps.Shape(a) == f.Steps.Shape(b)
}

// isUnchanged compares the steps under one tenure, since they may depend on that.
func (f *follower) isUnchanged(old, wanted *version) bool {
	reworded, keepsState := reword(old, wanted)
	return keepsState && old.plan.HasSameFormulas(wanted.plan) && f.hasSameSteps(old.plan, reworded.plan)
}

func (f *follower) mayDelete() bool { return f.Steps == nil || !f.Steps.AreKept }

// adapt lets a retiring definition follow the current one, in no more than its name if its steps would change.
func (f *follower) adapt(old, current *version) {
	adapted := *old
	adapted.adapt(current)
	if f.Steps != nil {
		plan, err := adapted.compile()
		if err != nil || !f.hasSameSteps(old.plan, plan) {
			old.Name = current.Name
			return
		}
	}
	*old = adapted
}

// overhang returns how much longer than the wanted definition the old one lets a window take events.
func (f *follower) overhang(old, wanted *engine.Plan) int64 {
	if f.Steps == nil { // The earlier one adapts.
		return 0
	}
	return old.Wait + old.Late - wanted.Wait - wanted.Late
}

// describeFormulas says when a change of formulas applies. A graph takes time to replace, so there it is put off.
func (f *follower) describeFormulas(old *version) string {
	const change = "has other measures or another having, which apply "
	if f.Steps == nil {
		return change + "at once to its open windows"
	}
	return change + "to the windows that end after " + phrase.Instant(old.closed)
}
