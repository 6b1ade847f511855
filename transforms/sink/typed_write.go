package sink

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/internal/replay"
	"github.com/mullion/mullion/internal/writing"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	beam.RegisterDoFn(&prepareFn{})
	beam.RegisterDoFn(&writeFn{})
	beam.RegisterDoFn(&writeInRunFn{})
	beam.RegisterDoFn(&replaceFn{})
	register.Function1x1(batchOfReject)
	register.Iter1[string]()
	register.Iter1[int64]()
}

// place is a table that a pipeline makes for itself.
type place struct {
	// ID is that of one call in one graph.
	ID      string
	Table   Table
	Schema  record.Schema
	Rejects bool
}

func newPlace(t Table, schema record.Schema) place {
	return place{ID: rand.Text(), Table: t, Schema: schema}
}

// refused returns the place for the rows that BigQuery would not take.
func (p place) refused() place {
	t := Table{Project: p.Table.Project, Dataset: p.Table.Dataset, Name: p.Table.Name + "_refused"}
	return place{ID: p.ID + "/refused", Table: t, Rejects: true}
}

// sharedByPlace holds a *sharedState for each place's ID.
var sharedByPlace sync.Map

// sharedState is what the many DoFns of one worker share for a place.
type sharedState struct {
	preparing  sync.Mutex
	isPrepared bool
	// amending keeps a row from being noted while amendments are on their way, so that it is written after them.
	amending sync.Mutex
}

func (p place) shared() *sharedState {
	found, _ := sharedByPlace.LoadOrStore(p.ID, new(sharedState))
	state, _ := found.(*sharedState)
	return state
}

// prepare asks BigQuery once. It outlasts an outage, as a write does.
func (p place) prepare(ctx context.Context) error {
	shared := p.shared()
	shared.preparing.Lock()
	defer shared.preparing.Unlock()
	if shared.isPrepared {
		return nil
	}
	attempt := func() error {
		if p.Rejects {
			return p.Table.PrepareRejects(ctx)
		}
		return p.Table.Prepare(ctx, p.Schema)
	}
	// The REST client retries in silence for as long as an attempt lasts, so Retry alone would warn too late.
	err := writing.To(writing.Output{Place: "bq://" + p.Table.String()}, func() error {
		return gcp.Retry(ctx, p.Table.String(), gcp.Transient, attempt)
	})
	shared.isPrepared = err == nil
	return err
}

// prepareFn makes a place even if no row comes, and returns a new run id.
//
// An id that was chosen with the graph would be wrong on Dataflow: each launch of a template would share it, and an
// update, which keeps the open windows, would change it. An impulse fires once in each job that is not an update.
type prepareFn struct{ Place place }

func (fn *prepareFn) ProcessElement(ctx context.Context, _ []byte) (run string, err error) {
	return rand.Text(), fn.Place.prepare(ctx)
}

// writer is bigQueryFn for a place. It prepares that too, since an update may have added columns.
type writer struct {
	Place   place
	Sources replay.Sources

	out, refused *bigQueryFn
}

func (w *writer) isOpen() bool { return w.out != nil }

func (w *writer) open(ctx context.Context, run string) (err error) {
	w.Place.Table.Run = run
	w.out, err = w.Place.open(ctx)
	return err
}

func (p place) open(ctx context.Context) (*bigQueryFn, error) {
	if err := p.prepare(ctx); err != nil {
		return nil, err
	}
	fn := &bigQueryFn{Table: p.Table, Schema: p.Schema, Rejects: p.Rejects}
	fn.Setup()
	return fn, nil
}

func (w *writer) add(ctx context.Context, at beam.EventTime, batch record.Batch, emit emitBatch) error {
	isFull := w.out.held.hold(at, batch)
	if !isFull {
		return nil
	}
	return w.flush(ctx, emit)
}

// flush emits an empty batch for each that it has written.
func (w *writer) flush(ctx context.Context, emit emitBatch) error {
	if !w.isOpen() {
		return nil
	}
	return w.out.held.release(ctx, w.write, func(at beam.EventTime, _ record.Batch) { emit(at, record.Batch{}) })
}

func (w *writer) write(ctx context.Context, batches []record.Batch) error {
	if w.Place.Rejects {
		return w.writeNewRejects(ctx, w.out, rejectsOf(batches))
	}
	if err := w.noteRows(ctx, batches); err != nil {
		return err
	}
	if err := w.out.write(ctx, batches); err != nil {
		return err
	}
	if refused := rejectsOf(batches); len(refused) > 0 {
		return w.keepRefused(ctx, refused)
	}
	return nil
}

func rejectsOf(batches []record.Batch) (rejects []record.Reject) {
	for _, batch := range batches {
		rejects = append(rejects, batch.Rejects...)
	}
	return rejects
}

func (w *writer) keepRefused(ctx context.Context, rows []record.Reject) (err error) {
	place := w.Place.refused()
	if w.refused == nil {
		slog.Warn(fmt.Sprintf("%s did not take a row (%s); such rows go to %s",
			w.Place.Table, rows[0].Reason, place.Table))
		w.refused, err = place.open(ctx)
		if err != nil {
			return err
		}
	}
	return w.writeNewRejects(ctx, w.refused, rows)
}

func (w *writer) close() {
	for _, fn := range []*bigQueryFn{w.out, w.refused} {
		if fn != nil {
			fn.Teardown()
		}
	}
}

// writeFn writes rejects, or the rows of local sources under the run id of their journals.
type writeFn struct {
	replay.Guarded
	Writer writer
}

func (fn *writeFn) ProcessElement(ctx context.Context, at beam.EventTime, batch record.Batch, emit emitBatch) error {
	if !fn.Writer.isOpen() {
		coverage, err := fn.Writer.Sources.Coverage(ctx)
		if err != nil {
			return err
		}
		if err := fn.Writer.open(ctx, coverage.Run); err != nil {
			return err
		}
	}
	return fn.Writer.add(ctx, at, batch, emit)
}

func (fn *writeFn) FinishBundle(ctx context.Context, emit emitBatch) error {
	return fn.Writer.flush(ctx, emit)
}

func (fn *writeFn) Teardown() { fn.Writer.close() }

// writeInRunFn writes rows under the run id that prepareFn chose.
type writeInRunFn struct{ Writer writer }

func (fn *writeInRunFn) ProcessElement(
	ctx context.Context, at beam.EventTime, batch record.Batch, nextRun func(*string) bool, emit emitBatch,
) error {
	if !fn.Writer.isOpen() {
		run, err := chooseRun(nextRun)
		if err != nil {
			return err
		}
		if err := fn.Writer.open(ctx, run); err != nil {
			return err
		}
	}
	return fn.Writer.add(ctx, at, batch, emit)
}

// chooseRun gives all workers the same id, even if a runner has fired the impulse again.
func chooseRun(next func(*string) bool) (string, error) {
	var runs []string
	var run string
	for next(&run) {
		runs = append(runs, run)
	}
	if len(runs) == 0 {
		return "", errors.New("the runner gave rows to sink.ToBigQuery before its run id")
	}
	return slices.Min(runs), nil
}

func (fn *writeInRunFn) FinishBundle(ctx context.Context, _ func(*string) bool, emit emitBatch) error {
	return fn.Writer.flush(ctx, emit)
}

func (fn *writeInRunFn) Teardown() { fn.Writer.close() }

// replaceFn withdraws what only earlier runs have in this run's windows. Its side input makes it wait for every write.
type replaceFn struct{ Place place }

func (fn *replaceFn) ProcessElement(ctx context.Context, run string, _ func(*int64) bool) (string, error) {
	t := fn.Place.Table
	t.Run = run
	return run, t.Replace(ctx, fn.Place.Schema)
}
