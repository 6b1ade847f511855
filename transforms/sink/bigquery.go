package sink

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/bqlog"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	beam.RegisterDoFn(&bigQueryFn{})
}

// Table is a place in BigQuery. Rows are appended to the table Name_log, and
// the view Name shows the current row of each window and key.
type Table struct {
	Project, Dataset, Name string
	// Direct appends to the table Name itself, with no view, so revisions and repeats all show.
	Direct bool
	// Run identifies a backfill, or a stream for as long as it keeps its state.
	Run string
	// Backfill says that the run reads bounded input, so that each row replaces those of earlier runs as it is written.
	Backfill bool
	// Patience is how long a new table or column may take to show itself. Zero is 10 minutes.
	Patience time.Duration
}

// String returns PROJECT.DATASET.NAME.
func (t Table) String() string { return t.Project + "." + t.Dataset + "." + t.Name }

// stored returns the table that rows are appended to.
func (t Table) stored() Table {
	if !t.Direct {
		t.Name += bqlog.Suffix
	}
	return t
}

// BigQuery appends the rows of batches, a PCollection<record.Batch> in the global window, at least once.
// It returns each batch once it is written, with the rows that BigQuery refused added to its rejects.
// Call t.Prepare before the pipeline runs.
func BigQuery(s beam.Scope, t Table, schema record.Schema, batches beam.PCollection) beam.PCollection {
	return beam.ParDo(s.Scope("BigQuery"), &bigQueryFn{Table: t, Schema: schema}, batches)
}

// BigQueryRejects appends the rejects of batches to the plain table t.Name, at least once,
// and returns each batch once it is written. Call t.PrepareRejects before the pipeline runs.
func BigQueryRejects(s beam.Scope, t Table, batches beam.PCollection) beam.PCollection {
	return beam.ParDo(s.Scope("BigQueryRejects"), &bigQueryFn{Table: t, Rejects: true}, batches)
}

type bigQueryFn struct {
	Table   Table
	Schema  record.Schema
	Rejects bool

	held heldBatches
	// out is, for rows, nil until the first write. stored is Schema with the kinds that the table has.
	out    *appender
	stored record.Schema
}

func (fn *bigQueryFn) Setup() {
	if fn.Rejects {
		fn.out = newAppender(fn.Table, rejectFields())
	}
}

func (fn *bigQueryFn) ProcessElement(ctx context.Context, at beam.EventTime, batch record.Batch, emit emitBatch) error {
	isFull := fn.held.hold(at, batch)
	if !isFull {
		return nil
	}
	return fn.FinishBundle(ctx, emit)
}

func (fn *bigQueryFn) FinishBundle(ctx context.Context, emit emitBatch) error {
	return fn.held.release(ctx, fn.write, emit)
}

func (fn *bigQueryFn) write(ctx context.Context, batches []record.Batch) error {
	write := fn.writeRows
	if fn.Rejects {
		write = fn.writeRejects
	}
	return watched("bq://"+fn.Table.String(), write)(ctx, batches)
}

func (fn *bigQueryFn) Teardown() {
	if fn.out != nil {
		fn.out.disconnect()
	}
}

func (fn *bigQueryFn) writeRows(ctx context.Context, batches []record.Batch) error {
	if fn.out == nil {
		stored, err := fn.Table.awaitStored(ctx, fn.Schema)
		if err != nil {
			return err
		}
		fn.stored = stored
		fn.out = newAppender(fn.Table.stored(), fn.Table.fields(stored))
	}
	reasons := map[int]string{}
	refused, err := fn.out.write(ctx, fn.Table.encodeRows(fn.stored, batches, reasons))
	maps.Copy(reasons, refused)
	refuseRows(batches, fn.Schema, "bq://"+fn.Table.String(), reasons)
	return err
}

func (fn *bigQueryFn) writeRejects(ctx context.Context, batches []record.Batch) error {
	refused, err := fn.out.write(ctx, encodeRejects(batches))
	for _, reason := range refused { // There is nowhere else to keep it.
		return fmt.Errorf("cannot keep a rejected event in %s (%s); send rejected events to another table",
			fn.Table, reason)
	}
	return err
}
