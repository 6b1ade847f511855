package pipelines

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/backfill"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/jobgraph"
	"github.com/mullion/mullion/internal/jobplans"
	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/internal/localio/files"
	"github.com/mullion/mullion/internal/localio/output"
	"github.com/mullion/mullion/internal/lookup"
	"github.com/mullion/mullion/internal/memory"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
)

// Options says how to run a job locally. The zero value runs it on Prism.
type Options struct {
	// Runner is Prism or Direct.
	Runner string
	// State is the folder of a stream's state. Empty is .mullion/NAME in the working directory; the command gives
	// DefaultState.
	State string
	// UntilIdle ends a stream after so long with no message. With zero it never ends on Prism,
	// and ends on the direct runner once it has the messages that were published before it began.
	UntilIdle time.Duration
	// Closing Stop ends a stream cleanly, with its open windows written as partial rows.
	Stop <-chan struct{}
	// Stdout takes the output "-", as a table if Table is set. Nil is os.Stdout.
	Stdout io.Writer
	Table  bool
	// Monitor, if set, follows the run.
	Monitor *Monitor
	// Written, if set, is shown each batch of rows and rejects on its way to the local outputs, once any others have it.
	// Corrected is shown the rows that a stream's stragglers change, before that. Neither may keep its batch.
	Written, Corrected func(record.Batch)
	// Backfilled, if set, is told what a run over files has done to each BigQuery view.
	Backfilled func(record.Changes)
}

func (o Options) check() error {
	var found mistake.List
	if !slices.Contains([]string{"", Prism, Direct}, o.Runner) {
		found.Add("Options.Runner", "there is no local runner %q; choose %s or %s", o.Runner, Prism, Direct)
	}
	if o.UntilIdle < 0 {
		found.Add("Options.UntilIdle", "it must not be negative")
	}
	return found.Err()
}

// DefaultState returns where a job keeps its state unless told otherwise: beside the job
// file, so that it is found again from any working directory, as under cron.
func DefaultState(jobFile, name string) string {
	return filepath.Join(filepath.Dir(jobFile), ".mullion", name)
}

// Run runs a job on a local runner, and accounts for every event that it read.
// With several aggregations the tally is the sum of theirs, and a Monitor has each.
//
// It neither reads nor changes Beam's flags, needs no beam.Init, and may run beside other jobs.
func Run(ctx context.Context, j *job.Job, o Options) (record.Tally, error) {
	if err := o.check(); err != nil {
		return record.Tally{}, err
	}
	j, err := j.Checked()
	if err != nil {
		return record.Tally{}, err
	}
	compiled, err := jobplans.Compile(j)
	if err != nil {
		return record.Tally{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go guardMemory(ctx, memory.Limit(), j.Source().IsPubSub(), cancel)

	r := newLocalRun(j, compiled, o)
	err = r.run(ctx)
	if err != nil && ctx.Err() != nil && !errors.Is(err, context.Cause(ctx)) && !errors.Is(err, errCommitInterrupted) {
		err = context.Cause(ctx) // Whatever was interrupted would take the blame.
	}
	return r.Monitor.Status().Tally, err
}

// localRun is one run of a job in this process.
type localRun struct {
	Options
	job     *job.Job
	plans   []*engine.Plan
	tables  *lookup.Tables
	outputs output.Config

	// delivering lets one batch at a time reach the local outputs, and guards the rest.
	delivering sync.Mutex
	closed     bool
	// malformedForAll counts the events that every aggregation rejected as malformed.
	malformedForAll int64
}

func newLocalRun(j *job.Job, compiled []*engine.Plan, o Options) *localRun {
	o.State = cmp.Or(o.State, DefaultState(".", j.Name))
	o.Monitor = cmp.Or(o.Monitor, &Monitor{})
	o.Monitor.followPlans(compiled)
	outputs := output.Config{Stdout: cmp.Or[io.Writer](o.Stdout, os.Stdout), Table: o.Table}
	outputs.LeftOut = j.LeftOut()
	outputs.Replace = j.Backfill.Replace
	for i, one := range j.Each() {
		outputs.Rows = append(outputs.Rows, localRows(one, compiled[i]))
	}
	if jobgraph.IsLocal(j.Rejects()) {
		outputs.Rejects = j.Rejected
	}
	return &localRun{Options: o, job: j, plans: compiled, outputs: outputs}
}

func localRows(one *job.Job, plan *engine.Plan) output.Rows {
	rows := output.Rows{Aggregation: plan.Name(), Schema: plan.Schema, Early: plan.Early > 0}
	for _, place := range one.Sinks() {
		if jobgraph.IsLocal(place) {
			rows.Paths = append(rows.Paths, place.Text)
		}
	}
	return rows
}

func (r *localRun) sinks(runID string) jobgraph.Sinks {
	return jobgraph.NewSinks(r.job, r.plans, runID)
}

// run loads the lookups first, so that a bad table stops it before it has read or written anything.
func (r *localRun) run(ctx context.Context) (err error) {
	r.tables, err = lookup.Load(ctx, r.plans, nil)
	if err != nil {
		return err
	}
	if !r.job.Source().IsPubSub() {
		return r.runFiles(ctx)
	}
	return r.runStream(ctx)
}

// runFiles runs a job over files.
func (r *localRun) runFiles(ctx context.Context) error {
	names, err := files.List(ctx, r.job.Inputs()...)
	if err != nil {
		return err
	}
	sinks := r.sinks(strings.ToLower(rand.Text()))
	writer, err := r.openBounded(ctx, sinks)
	if err != nil {
		return err
	}
	defer backfill.Discard(ctx, sinks.Backfills())
	if err := sinks.Prepare(ctx); err != nil {
		return err
	}
	shared := writer.shared
	r.Monitor.followFiles(names, &shared.BytesRead)
	handle := local.Share(shared)
	defer handle.Release()
	tables := local.Share(r.tables)
	defer tables.Release()

	err = r.runGraph(ctx, sinks, writer.Write, func(s beam.Scope) stages.Output {
		return stages.Files(s, r.plans, stages.Environment{Shared: handle, Tables: tables}, names)
	})
	if mistakes := shared.Mistakes.Load(); mistakes != nil {
		err = *mistakes
	}
	if err == nil {
		err = writer.endRead()
	}
	var judged backfill.Judged
	if err == nil {
		judged, err = backfill.Judge(ctx, sinks.Backfills())
	}
	err = r.closeOutputs(writer, err)
	if err == nil || errors.Is(err, ErrBackfillRefused) {
		for _, warning := range r.warnings(shared.Survey) {
			slog.Warn(warning)
		}
	}
	if err != nil {
		return err
	}
	return r.commit(ctx, judged)
}

// warnings describes what was read without a fault, but perhaps not as it was meant.
func (r *localRun) warnings(survey read.Survey) []string {
	var hidden []string
	for _, plan := range r.plans {
		hidden = append(hidden, plan.HiddenFields(survey)...)
	}
	slices.Sort(hidden)
	return append(survey.Warnings(), slices.Compact(hidden)...)
}

// runGraph runs source → sinks → deliver, which gets one batch at a time.
func (r *localRun) runGraph(
	ctx context.Context, sinks jobgraph.Sinks, deliver stages.Deliver, source func(beam.Scope) stages.Output,
) error {
	handle := local.Share(r.oneAtATime(deliver))
	defer handle.Release()
	p, s := beam.NewPipelineWithRoot()
	for _, written := range sinks.Write(s, source(s), jobgraph.PartialRowsLocally) {
		stages.DeliverTo(written.Scope, handle, written.Rows)
	}
	return execute(ctx, r.Runner, p)
}

// oneAtATime also shows each batch to the monitor, and refuses those that come once the outputs are closed.
func (r *localRun) oneAtATime(deliver stages.Deliver) stages.Deliver {
	return func(batch record.Batch) error {
		r.delivering.Lock()
		defer r.delivering.Unlock()
		if r.closed {
			return context.Canceled
		}
		r.Monitor.add(batch)
		if r.Written != nil {
			r.Written(batch)
		}
		r.countMalformedForAll(batch.Rejects)
		return deliver(batch)
	}
}

// closeOutputs closes the writer of a run that ended with err, whose other stages may still be going.
func (r *localRun) closeOutputs(writer output.Writer, err error) error {
	r.delivering.Lock()
	defer r.delivering.Unlock()
	r.closed = true
	complete := err == nil
	return errors.Join(err, writer.Close(complete))
}
