package deploy

import (
	"fmt"
	"slices"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/handover"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/transforms/record"
)

// Edit is an update of a running stream.
type Edit struct {
	Update
	Running *Manifest
	// Finished holds the ids of the definitions that the running job has reported as finished.
	Finished []string
	// KeepsSteps says that the update may delete no definition's steps.
	KeepsSteps bool
}

// Follow turns the manifest of a new stream into that of an update, and returns what a user should know of that.
func (m *Manifest) Follow(edit Edit) (notices []string, err error) {
	old := edit.Running
	if err := m.checkSameSource(old); err != nil {
		return nil, err
	}
	running := edit.running()
	outcome, err := handover.Follow(handover.Edit{
		Running:  running,
		Wanted:   m.bare(),
		LastRead: func(*engine.Plan) int64 { return edit.Deadline },
		Steps: &handover.Steps{
			Shape:   func(plan *engine.Plan) string { return stages.StreamShape(plan, m.Environment()) },
			AreKept: edit.KeepsSteps,
		},
	})
	if err != nil {
		return nil, err
	}
	m.Definitions = nil
	for _, next := range outcome.Next {
		m.Definitions = append(m.Definitions, edit.carry(next, m.Run))
	}
	m.Run = old.Run
	notices = outcome.Notices
	for _, r := range running {
		if r.IsDone {
			notices = append(notices, handover.Describe(r.Name)+" has an earlier definition that has finished, "+
				"whose steps are deleted")
		}
	}
	return notices, nil
}

// checkSameSource refuses a change to Dataflow's own reader, whose state is the messages that it holds.
func (m *Manifest) checkSameSource(old *Manifest) error {
	const remedy = "Run `mullion drain`, and then submit again"
	switch {
	case m.Subscription != old.Subscription:
		return fmt.Errorf("it reads %s, and an update cannot move it to %s; nothing was changed. "+
			"%s; or keep the first as the job's input", old.Subscription, m.Subscription, remedy)
	case m.TimeAttribute() != old.TimeAttribute():
		return fmt.Errorf("an update cannot change time.attribute from %q to %q, "+
			"since Dataflow's watermark follows it; "+
			"nothing was changed. %s", old.TimeAttribute(), m.TimeAttribute(), remedy)
	}
	return nil
}

// running assumes the worst of a job whose watermark is unknown: that it closes every window up to the deadline,
// and that its backlog may yet correct any of them.
func (e Edit) running() (all []handover.Running) {
	for _, d := range e.Running.Definitions {
		all = append(all, handover.Running{Definition: d.Definition, Closed: e.Deadline, Forgotten: -record.Forever})
	}
	// The oldest of a name comes last. It must also go first, or its successor's successor would not know of it.
	var staying []string
	for i, r := range slices.Backward(all) {
		isFinished := r.IsRetiring() && slices.Contains(e.Finished, r.Tenure.ID)
		all[i].IsDone = isFinished && !e.KeepsSteps && !slices.Contains(staying, r.Name)
		if !all[i].IsDone {
			staying = append(staying, r.Name)
		}
	}
	return all
}

// carry returns a definition of the new job. One that starts empty writes under run.
func (e Edit) carry(next handover.Next, run string) Definition {
	if next.Was == handover.None {
		updates := []Update{e.Update}
		return Definition{Definition: next.Definition, Run: run, MissedUntil: next.MissedUntil, Updates: updates}
	}
	d := e.Running.Definitions[next.Was]
	was, until := d.Tenure.Until, next.Tenure.Until
	regainsWindows := was != nil && (until == nil || *until != *was)
	if regainsWindows {
		d.Updates = append(slices.Clip(d.Updates), e.Update)
	}
	d.Definition = next.Definition
	return d
}
