package dataflow

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	runner "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/dataflow"
	df "google.golang.org/api/dataflow/v1b3"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/internal/stream/subscription"
	"github.com/mullion/mullion/pipelines"
)

// The labels in which a job remembers what later commands need.
const (
	// runLabel holds the _run of the job's rows, which an update keeps.
	runLabel = "mullion-run"
	// stateLabel holds a digest of all that an update may not change.
	stateLabel = "mullion-state"
	// formatLabel holds format, the version of the steps and their state. A job of format 1 has no such label.
	formatLabel, format = "mullion-format", "2"
	// launchLabel tells one submission from every other.
	launchLabel = "mullion-launch"
)

// Submit starts the job or, if it is a stream that is running, updates it in place.
// It returns once Dataflow has accepted a stream, and once a backfill has ended.
// Beam's flags are global, so a process submits only once.
func (l Launch) Submit(ctx context.Context) error {
	state, worker, err := l.check()
	if err != nil {
		return err
	}
	s, err := l.connect(ctx)
	if err != nil {
		return err
	}
	old, err := s.replaced(ctx, state)
	if err != nil {
		return err
	}
	launch := time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:8])
	run := launch
	if old != nil {
		run = old.Labels[runLabel]
	}
	labels := map[string]string{runLabel: run, stateLabel: state, formatLabel: format, launchLabel: launch}
	flags, _ := l.beamFlags(labels) // Checked above.
	flags["worker_binary"] = worker
	flags["async"] = "true" // Beam's own wait ignores Ctrl-C, and takes a cancelled job for a success.
	if old != nil && !l.writesTemplate() {
		flags["update"] = "true"
	}
	if err := setFlags(flags); err != nil {
		return err
	}
	p, err := l.build(run)
	if err != nil {
		return err
	}
	if err := pipelines.Prepare(ctx, l.Job, run); err != nil {
		return err
	}
	if l.streams() {
		l.say("This job corrects %s.", phrase.Late(l.Job.Aggregation, l.Job.Setting()))
		for _, warning := range subscription.DataflowWarnings(ctx, l.Job.Input) {
			l.say("Warning: %s.", warning)
		}
	}
	l.say("Staging the worker binary and the graph in %s.", l.Job.Dataflow.Staging)
	id, err := s.execute(ctx, p)
	if err != nil || l.writesTemplate() {
		return s.explain("submit "+l.name(), err)
	}
	if err := s.confirm(ctx, id, launch, old); err != nil {
		return err
	}
	l.say("Submitted %s as job %s: %s", l.name(), id, s.console(id))
	switch {
	case old != nil:
		return s.awaitUpdate(ctx, id, old.Id)
	case !l.streams():
		return s.finishBackfill(ctx, id)
	}
	return nil
}

// check finds all that is wrong before anything is sent, and returns the state label and the worker's path.
func (l Launch) check() (state, worker string, err error) {
	_, found := l.beamFlags(nil)
	found = append(l.missing("project", "region", "staging"), found...)
	worker, err = l.worker()
	found.Check("--worker-binary", err)
	_, err = l.build("check")
	found.Check("", err)
	if len(found) > 0 {
		return "", "", found
	}
	state, err = l.state()
	return state, worker, err
}

func (l Launch) state() (string, error) {
	key, err := pipelines.StateKey(l.Job)
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(key))), err
}

func (l Launch) build(run string) (*beam.Pipeline, error) {
	p, scope := beam.NewPipelineWithRoot()
	var found mistake.List
	found.Check("job", pipelines.Build(scope, l.Job, run))
	return p, found.Err()
}

// replaced returns the job that this one would update, if any, and refuses an update that cannot work.
func (s *service) replaced(ctx context.Context, state string) (*df.Job, error) {
	active, err := s.named(ctx, "ACTIVE")
	if err != nil {
		return nil, err
	}
	var old *df.Job
	for _, j := range active {
		switch {
		case s.writesTemplate() && j.CurrentState != running:
			// The launch that runs this program is itself listed, as queued.
		case isStream(j) && !s.streams():
			return nil, fmt.Errorf("the stream %s is %s as job %s; to backfill beside it, pass --job-name %[1]s-backfill", j.Name, stateOf(j), j.Id)
		case !isStream(j):
			return nil, fmt.Errorf("the backfill %s is %s as job %s; let it end, cancel it, or pass another --job-name", j.Name, stateOf(j), j.Id)
		case j.CurrentState != running:
			return nil, fmt.Errorf("%s is %s as job %s, and only a running job can be updated; try again once `mullion status` shows it running or ended", j.Name, stateOf(j), j.Id)
		default:
			old = j
		}
	}
	if old == nil {
		return nil, nil
	}
	switch old, err = s.get(ctx, old.Id); {
	case err != nil:
		return nil, err
	case old.Labels[runLabel] == "":
		return nil, fmt.Errorf("the name %s is taken by job %s, which Mullion did not start; pass another --job-name", old.Name, old.Id)
	case old.Labels[formatLabel] != format:
		return nil, fmt.Errorf("%s is running as job %s, which another release of Mullion started, "+
			"with state that this one cannot take over; "+
			"nothing was changed. Run `mullion drain`, which writes all its rows, and then submit again", old.Name, old.Id)
	case old.Labels[stateLabel] != state:
		return nil, fmt.Errorf("%s is running as job %s, whose open windows could not survive this change to "+
			"its windows, keys, measures, wait, late or input; "+
			"nothing was changed. Run `mullion drain` with the job file as it was, and then submit again; "+
			"or run the new job beside it, with another name, subscription and output", old.Name, old.Id)
	}
	return old, nil
}

// execute hands the graph to Beam's runner, and returns the id that it reports.
func (s *service) execute(ctx context.Context, p *beam.Pipeline) (id string, err error) {
	defer func() {
		if problem := recover(); problem != nil { // Beam panics on some values of its flags.
			err = fmt.Errorf("%v; check dataflow.flags and --beam", problem)
		}
	}()
	result, err := runner.Execute(ctx, p)
	if err != nil || s.writesTemplate() {
		return "", err
	}
	return result.JobID(), nil
}

// confirm checks that id is the job that was sent. When a name is taken, Beam
// reports the job that holds it, and no error.
func (s *service) confirm(ctx context.Context, id, launch string, old *df.Job) error {
	// A job that has not started may not show its labels yet.
	j, err := s.await(ctx, id, func(j *df.Job) bool { return len(j.Labels) > 0 || j.CurrentState == running })
	switch {
	case err != nil:
		return err
	case j.Labels[launchLabel] != launch:
		return fmt.Errorf("nothing was started or updated: job %s holds the name %s; see `mullion status`, then submit again or pass another --job-name", id, s.name())
	case j.CurrentState == failed && old == nil:
		return s.unfinished(ctx, j)
	}
	return nil
}

// awaitUpdate waits for Dataflow's own check of compatibility, which comes after it has accepted the request.
func (s *service) awaitUpdate(ctx context.Context, id, oldID string) error {
	var old *df.Job
	var errOld error
	j, err := s.await(ctx, id, func(j *df.Job) bool {
		if j.CurrentState != running {
			return false
		}
		old, errOld = s.get(ctx, oldID)
		return errOld != nil || ended(old)
	})
	if err == nil && ended(j) {
		old, errOld = s.get(ctx, oldID)
	}
	switch {
	case err != nil || errOld != nil:
		return cmp.Or(err, errOld)
	case ended(j):
		return fmt.Errorf("the update was not accepted: %w\nthe earlier job %s is %s; if its state cannot be kept, run `mullion drain` and submit again", s.unfinished(ctx, j), oldID, stateOf(old))
	}
	s.say("Dataflow accepted the update: job %s has replaced job %s.", id, oldID)
	return nil
}

// unfinished describes a job that ended in another way than was asked.
func (s *service) unfinished(ctx context.Context, j *df.Job) error {
	return fmt.Errorf("job %s ended as %s; its logs are at %s%s", j.Id, stateOf(j), s.console(j.Id), s.errorsOf(ctx, j.Id))
}
