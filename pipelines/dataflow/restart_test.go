package dataflow_test

import (
	"strings"
	"testing"
)

const ranBefore = "a stream ran before"

// wantMarks checks whether the last submission said that it marks rows partial, and has the step that does.
func (p *project) wantMarks(said string, want bool) {
	p.Helper()
	equal(p.T, "says that "+ranBefore, strings.Contains(said, ranBefore), want)
	equal(p.T, "has the step", strings.Contains(strings.Join(p.lastSteps(), ""), "Joined"), want)
}

func (p *project) runLocally() string {
	p.Helper()
	return p.exec(0, p.self(), "run", "job.yaml", "--until-idle", "100ms")
}

func TestTheJobAfterAStopMarksItsFirstWindows(t *testing.T) {
	for _, stop := range []string{"cancel", "drain"} {
		t.Run(stop, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, stream)
			said := p.submit(0)
			holds(t, said, "made the dataset acme.web", "made the table acme.web.views_log", "made the view acme.web.views")
			p.wantMarks(said, false)
			p.Dataflow.Force(p.last().Id, "JOB_STATE_RUNNING")
			p.mullion(0, stop)

			p.wantMarks(p.submit(0, "--job-name", "renamed"), true)
			p.Dataflow.Force(p.last().Id, "JOB_STATE_RUNNING")
			steps := p.lastSteps()
			holds(t, p.submit(0, "--job-name", "renamed"), "accepted the update")
			equal(t, "steps after an update", p.lastSteps(), steps)
		})
	}
}

func TestACancelledJobIsItselfATrace(t *testing.T) {
	t.Parallel()
	p := newProject(t, stream)
	p.start()
	p.mullion(0, "cancel")
	said := p.submit(0, "--output", "bq://acme.web.others")
	holds(t, said, "job job-1 shows")
	p.wantMarks(said, true)
}

func TestMovingBetweenAMachineAndDataflowMarksTheFirstWindows(t *testing.T) {
	t.Parallel()
	p := newProject(t, stream)
	p.runLocally()
	p.wantMarks(p.submit(0), true)
	p.Dataflow.Force(p.last().Id, "JOB_STATE_RUNNING")
	p.mullion(0, "cancel")
	holds(t, p.runLocally(), "another stream has read the subscription since", "marked partial")
}
