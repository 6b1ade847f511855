package dataflow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	runner "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/dataflow"
	df "google.golang.org/api/dataflow/v1b3"

	"github.com/mullion/mullion/internal/deploy"
	"github.com/mullion/mullion/internal/jobgraph"
	"github.com/mullion/mullion/internal/jobplans"
	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/internal/stream/subscription"
)

// launchLabel tells one submission from every other. Only the command that sent a job reads it.
const launchLabel = "mullion-launch"

// Submit starts the job or, if it is a stream that is running, updates it in place.
// It returns once Dataflow has accepted a stream, and once a backfill has ended.
//
// The program must have called beam.Init, since the workers run it too. Beam takes a job's settings only as its flags,
// so those are changed while the job is being sent, and are then put back.
func (l Launch) Submit(ctx context.Context) error {
	l, err := l.ready()
	if err != nil {
		return err
	}
	if !beam.Initialized() {
		return errors.New("call flag.Parse and beam.Init first in main, since that is what makes this program a worker")
	}
	launch := time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:8])
	m, worker, err := l.check(launch)
	if err != nil {
		return err
	}
	s, err := l.connect(ctx)
	if err != nil {
		return err
	}
	edit, err := s.planUpdate(ctx, m)
	if err != nil {
		return err
	}
	flags, _ := l.beamFlags(map[string]string{launchLabel: launch}) // Checked above.
	flags["worker_binary"] = worker
	flags["async"] = "true" // Beam's own wait ignores Ctrl-C, and takes a cancelled job for a success.
	if err := checkFlags(flags); err != nil {
		return err
	}
	start, err := s.prepare(ctx, m, edit)
	if err != nil {
		return err
	}
	id, err := s.send(ctx, m, edit, launch, flags)
	if err != nil {
		return err
	}
	start.claim(ctx, m.Run)
	if l.writesTemplate() {
		l.announceTemplate(edit)
		return nil
	}
	if err := s.confirm(ctx, id, launch, edit != nil); err != nil {
		return err
	}
	l.print(fmt.Sprintf("Submitted %s as job %s: %s", l.name(), id, s.console(id))) // The link must stay whole.
	switch {
	case edit != nil:
		return s.awaitUpdate(ctx, id, edit)
	case !l.streams():
		return s.finishBackfill(ctx, id)
	}
	return nil
}

// check finds all that is wrong before anything is sent. It returns the manifest of a new job, and the worker's path.
func (l Launch) check(run string) (m *deploy.Manifest, worker string, err error) {
	_, found := l.beamFlags(nil)
	found = append(l.missing("project", "region", "staging"), found...)
	worker, err = l.worker()
	found.Check("--worker-binary", err)
	m, err = jobgraph.NewManifest(l.Job, run)
	found.Check("job", err)
	return m, worker, found.Err()
}

// prepare makes what the job reads and writes, and notes in its manifest the events that it cannot have.
func (s *service) prepare(ctx context.Context, m *deploy.Manifest, edit *update) (start, error) {
	st, err := s.lookBack(ctx, edit != nil)
	if err != nil {
		return start{}, err
	}
	if err := jobgraph.Prepare(ctx, s.Job, m.Run); err != nil {
		return start{}, err
	}
	if !s.streams() {
		return st, nil
	}
	if err := s.subscribe(ctx); err != nil {
		return start{}, err
	}
	st.markGap(m)
	for _, one := range s.Job.Each() {
		late := phrase.Late(one.Aggregation, jobplans.Setting(one))
		s.say("%s corrects %s.", cmp.Or(one.AggregationName(), "This job"), late)
	}
	for _, warning := range subscription.DataflowWarnings(ctx, m.Subscription) {
		s.say("Warning: %s.", warning)
	}
	return st, nil
}

// build returns the job's graph, and puts the names of its steps in the manifest.
func (l Launch) build(m *deploy.Manifest) (p *beam.Pipeline, err error) {
	p, scope := beam.NewPipelineWithRoot()
	if l.streams() {
		jobs := deploy.Jobs{Endpoint: l.Endpoint, Project: l.Job.Dataflow.Project, Region: l.Job.Dataflow.Region}
		err = jobgraph.BuildStream(scope, l.Job, m, jobs)
	} else {
		err = jobgraph.BuildBackfill(scope, l.Job, m.Run)
	}
	if err != nil {
		return nil, err
	}
	m.Steps, err = steps(p)
	return p, err
}

// send stages the job with its manifest, and returns its id unless it is stored as a template.
func (s *service) send(
	ctx context.Context, m *deploy.Manifest, edit *update, launch string, flags map[string]string,
) (id string, err error) {
	p, err := s.build(m)
	if err != nil {
		return "", err
	}
	if edit != nil {
		if err := s.addUpdateFlags(flags, edit, m); err != nil {
			return "", err
		}
	}
	s.say("Staging the worker binary and the graph in %s.", s.Job.Dataflow.Staging)
	options, err := s.stageManifest(ctx, m, launch)
	if err == nil {
		err = withBeamSettings(flags, options, func() (err error) {
			id, err = s.execute(ctx, p)
			return err
		})
	}
	return id, s.explain("submit "+s.name(), err)
}

// announceTemplate says what is left to whoever launched a template, since nothing here waits for the job.
func (l Launch) announceTemplate(edit *update) {
	switch {
	case edit != nil:
		l.announceUpdate(edit)
	case !l.streams():
		l.say("The backfill's rows show only once you run `mullion status JOB --wait`.")
	}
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
func (s *service) confirm(ctx context.Context, id, launch string, isUpdate bool) error {
	// A job that has not started may not show its labels yet.
	j, err := s.await(ctx, id, func(j *df.Job) bool { return len(j.Labels) > 0 || j.CurrentState == running })
	switch {
	case err != nil:
		return err
	case j.Labels[launchLabel] != launch:
		return fmt.Errorf("nothing was started or updated: job %s holds the name %s; "+
			"see `mullion status`, then submit again or pass another --job-name", id, s.name())
	case j.CurrentState == failed && !isUpdate:
		return s.unfinished(ctx, j)
	}
	return nil
}
