package pipelines

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/internal/localio/files"
	"github.com/mullion/mullion/internal/localio/output"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
)

// Options says how to run a job locally. The zero value runs it on Prism.
type Options struct {
	// Runner is Prism or Direct.
	Runner string
	// State is the folder of a stream's state. Empty is DefaultState.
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
}

// DefaultState returns where a job keeps its state unless told otherwise: beside the job
// file, so that it is found again from any working directory, as under cron.
func DefaultState(jobFile, name string) string {
	return filepath.Join(filepath.Dir(jobFile), ".mullion", name)
}

// ErrNothingCounted is the error of a run whose events were malformed, with none counted.
var ErrNothingCounted = errors.New("no event was counted, because the events were malformed")

// Run runs a job on a local runner, and accounts for every event that it read.
func Run(ctx context.Context, j *job.Job, o Options) (record.Tally, error) {
	plan, err := fold.Compile(j.Aggregation, j.Setting())
	if err != nil {
		return record.Tally{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go guardMemory(ctx, memoryLimit(), j.Source().IsPubSub(), cancel)
	r := run{Options: o, job: j, form: stages.Form{Stream: j.Source().IsPubSub()}.With(plan)}
	r.Monitor = cmp.Or(o.Monitor, &Monitor{})
	r.outputs = output.Config{Schema: plan.Schema, Stdout: cmp.Or[io.Writer](o.Stdout, os.Stdout), Table: o.Table}
	for _, place := range j.Sinks() {
		if isLocal(place) {
			r.outputs.Rows = append(r.outputs.Rows, place.Text)
		}
	}
	if isLocal(j.Rejects()) {
		r.outputs.Rejects = j.Rejected
	}
	if r.form.Stream {
		err = r.stream(ctx)
	} else {
		err = r.files(ctx)
	}
	if err != nil && ctx.Err() != nil && !errors.Is(err, context.Cause(ctx)) {
		err = context.Cause(ctx) // Whatever was interrupted would take the blame.
	}
	return r.Monitor.Status().Tally, err
}

type run struct {
	Options
	job     *job.Job
	form    stages.Form
	outputs output.Config

	delivering sync.Mutex
	closed     bool
}

func (r *run) files(ctx context.Context) error {
	names, err := files.List(ctx, r.job.Input)
	if err != nil {
		return err
	}
	id := strings.ToLower(rand.Text())
	if err := Prepare(ctx, r.job, id); err != nil {
		return err
	}
	writer, err := output.Whole(r.outputs)
	if err != nil {
		return err
	}
	reading := r.Monitor.followFiles(names)
	r.form.Reading = local.Share(reading)
	defer r.form.Reading.Release()
	err = r.execute(ctx, id, writer.Write, func(s beam.Scope) stages.Output { return r.form.Files(s, names) })
	if err == nil && r.nothingCounted() {
		err = errors.Join(ErrNothingCounted, r.form.Plan().CheckFields(reading.Survey))
	}
	if err = r.close(writer, err); err != nil {
		return err
	}
	schema, tables, err := Tables(r.job, id)
	for i := 0; i < len(tables) && err == nil; i++ {
		err = tables[i].Replace(ctx, schema)
	}
	return err
}

func (r *run) nothingCounted() bool {
	tally := r.Monitor.Status().Tally
	return tally.Counted == 0 && tally.Malformed > 0
}

// execute runs source → sinks → deliver, which gets one batch at a time.
func (r *run) execute(ctx context.Context, id string, deliver stages.Deliver, source func(beam.Scope) stages.Output) error {
	handle := local.Share(stages.Deliver(func(batch record.Batch) error {
		r.delivering.Lock()
		defer r.delivering.Unlock()
		if r.closed {
			return context.Canceled
		}
		r.Monitor.add(batch)
		return deliver(batch)
	}))
	defer handle.Release()
	p, s := beam.NewPipelineWithRoot()
	for _, written := range write(s, r.job, id, r.outputs.Schema, source(s), true) {
		stages.DeliverTo(s, handle, written)
	}
	return execute(ctx, r.Runner, p)
}

// close closes the writer of a run that ended with err, whose other stages may still be going.
func (r *run) close(writer output.Writer, err error) error {
	r.delivering.Lock()
	defer r.delivering.Unlock()
	r.closed = true
	return errors.Join(err, writer.Close(err == nil))
}
