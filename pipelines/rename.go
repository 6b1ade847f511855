package pipelines

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mullion/mullion/internal/jobgraph"
	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/internal/stream/journal"
	"github.com/mullion/mullion/pipelines/job"
)

// A job's name is in that of its state folder and, for a topic, of its subscription. So a new name would leave
// the open windows and the backlog behind.

func (st *start) card() stream.Card {
	card := stream.Card{Name: st.job.Name, Subscription: jobgraph.SubscriptionOf(st.job, st.job.Name)}
	for i, one := range st.job.Each() {
		for _, place := range one.Sinks() {
			output := place.Text
			switch place.Kind {
			case job.File:
				output = stream.CardPath(st.State, place.Text)
			case job.Standard: // Any job may print, so it is the same output only with the same columns.
				output += st.plans[i].Fingerprint()
			}
			card.Outputs = append(card.Outputs, output)
		}
	}
	return card
}

// checkRename refuses to start if the job seems to have state under another name.
func (st *start) checkRename() error {
	if st.hasState {
		return st.checkOwnState()
	}
	parent := filepath.Dir(st.State)
	isDefault := DefaultState(parent, st.job.Name) == filepath.Clean(st.State)
	_, err := os.Stat(st.State)
	if !isDefault || err == nil { // Whoever chose or made the folder meant to start afresh.
		return nil
	}
	folders, _ := os.ReadDir(parent) // It is missing before the first job's first run.
	for _, folder := range folders {
		dir := filepath.Join(parent, folder.Name())
		old, found := stream.ReadCard(dir)
		if found && st.hasInputOf(old) && st.hasOutputOf(old) && !journal.InUse(dir) {
			return st.wouldAbandon(dir, old)
		}
	}
	return nil
}

// checkOwnState refuses a new name where --state has kept the folder, but the subscription would change.
func (st *start) checkOwnState() error {
	old, found := stream.ReadCard(st.State)
	if !found || !st.hasInputOf(old) || old.Subscription == st.card().Subscription {
		return nil
	}
	return fmt.Errorf("the state in %s is that of the job %s, whose backlog is in the subscription %s; "+
		"under the name %s it would get a new one, so nothing was made. To go on, put `name: %[2]q` in the job file",
		st.State, old.Name, old.Subscription, st.job.Name)
}

func (st *start) hasInputOf(old stream.Card) bool {
	return old.Subscription == jobgraph.SubscriptionOf(st.job, old.Name)
}

// hasOutputOf has to guess for a journal of format 1, which names no table or topic. A job with the same columns
// is taken to have had the same, unless this job's tables and files show no sign of it.
func (st *start) hasOutputOf(old stream.Card) bool {
	isShared := func(output string) bool { return slices.Contains(old.Outputs, output) }
	if slices.ContainsFunc(st.card().Outputs, isShared) {
		return true
	}
	couldBe := st.trail.HasUnnamed() || len(jobgraph.LastingOutputs(st.job)) == 0
	return couldBe && slices.ContainsFunc(st.plans, old.IsFormat1Of)
}

func (st *start) wouldAbandon(dir string, old stream.Card) error {
	left, remove := "its open windows", "delete that folder"
	if st.job.Source().Kind == job.Topic {
		left += " and the backlog of its subscription " + old.Subscription
		remove += " and that subscription"
	}
	return fmt.Errorf("the journal in %s is that of the job %s, with the same input and output. "+
		"Under the name %s this job would abandon %s, so nothing was made.\n"+
		"  If it was renamed, put `name: %[2]q` in the job file, and it goes on where it stopped.\n"+
		"  To start afresh, %[5]s; the first rows are then marked partial.\n"+
		"  If these are two jobs, make the folder %[6]s and run this one again; they cannot share a file",
		dir, old.Name, st.job.Name, left, remove, st.State)
}
