package sink

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/internal/replay"
	"github.com/mullion/mullion/internal/runner"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/transforms/record"
)

// The mistakes that building a sink of structs can return, each with more words after it.
var (
	// ErrTable is a table's name that is badly formed, or that another sink of the pipeline has.
	ErrTable = errors.New("bad table")
	// ErrRowType is a collection whose elements, or one of whose fields, cannot go into a table.
	ErrRowType = errors.New("bad row type")
	// ErrKeys says that the keys are missing, or are not columns.
	ErrKeys = errors.New("bad keys")
)

// NoKeys, as the only key of [ToBigQuery], says that each window has just one row.
const NoKeys = "(no keys)"

// ToBigQuery writes a PCollection of structs, in any windows, to bq://P.D.T, P.D.T or P:D.T. T is a view with one
// row for each window and key, over the table T_log. The pipeline makes the dataset and both of those when it starts.
//
// Each exported field is a column, named by its bigquery, json or beam tag, or else in snake case; bigquery:"-"
// skips it. A nil pointer is NULL, and a slice, map or nested struct is JSON. These fields are not columns:
//   - WindowStart and WindowEnd (time.Time), where set, replace the bounds of the element's window.
//   - Events (an integer) is the row's version, and the view shows the highest. Without it the last one written shows.
//   - Partial and Deleted (bool) mark a row that may lack events, and one that withdraws an earlier row.
//
// A row is also partial if its window has not ended by the clock. If a stream's combine can fire a window more than
// once, its panes must accumulate and its rows have Events.
//
// keys names the columns, or their fields, that tell a window's rows apart. They may be left out for the rows of
// aggregate.Into, also after steps that return one row for each. Otherwise give them, or [NoKeys].
//
// A run over bounded input replaces the rows of earlier runs in the windows that it writes.
// A row that BigQuery refuses goes to the table T_refused, which is made when it is first needed.
func ToBigQuery(s beam.Scope, table string, rows beam.PCollection, keys ...string) error {
	t, err := parseTable(table)
	if err != nil {
		return err
	}
	if !rows.IsValid() {
		return fmt.Errorf("%w: the collection is not valid; check the error of the call that made it", ErrRowType)
	}
	if err := checkUnused(s, place{Table: t}); err != nil {
		return err
	}
	upstream := lineage.Of(s, rows)
	encoder, err := newTypedFn(rows, originOf(upstream), keys)
	if err != nil {
		return err
	}
	if err := encoder.checkPanes(upstream); err != nil {
		return err
	}
	if err := t.Check(encoder.Schema); err != nil {
		return fmt.Errorf("%w: %w", ErrRowType, err)
	}
	t.Backfill = lineage.Bounded(rows)
	place := newPlace(t, encoder.Schema)
	sources := replay.SourcesOf(upstream)

	s = s.Scope("ToBigQuery " + t.Name)
	run := beam.ParDo(s, &prepareFn{Place: place}, beam.Impulse(s))
	endLocally(s, run)
	batches := sources.CoverForTable(s, place.Schema, encoder.toBatches(s, rows))
	out := writer{Place: place, Sources: sources}
	if len(sources) > 0 {
		amend := func(ctx context.Context, written int64) error { return place.amend(ctx, sources, written) }
		done := replay.Done(s, beam.ParDo(s, &writeFn{Writer: out}, batches))
		return sources.SendReceipts(s, done, replay.Sink{Amend: amend})
	}
	done := replay.Done(s, beam.ParDo(s, &writeInRunFn{Writer: out}, batches, beam.SideInput{Input: run}))
	if t.Backfill {
		endLocally(s, beam.ParDo(s, &replaceFn{Place: place}, run, beam.SideInput{Input: done}))
		return nil
	}
	endLocally(s, done)
	return nil
}

// RejectsToBigQuery appends a PCollection<record.Reject>, in any windows, to a plain table, at least once.
// table is written as for [ToBigQuery]. The pipeline makes the dataset and the table when it starts.
func RejectsToBigQuery(s beam.Scope, table string, rejects beam.PCollection) error {
	t, err := parseTable(table)
	if err != nil {
		return err
	}
	if !rejects.IsValid() || rejects.Type().Type() != reflect.TypeFor[record.Reject]() {
		return fmt.Errorf("%w: sink.RejectsToBigQuery needs a PCollection<record.Reject>", ErrRowType)
	}
	place := newPlace(t, record.Schema{})
	place.Rejects = true
	if err := checkUnused(s, place); err != nil {
		return err
	}
	sources := replay.SourcesOf(lineage.Of(s, rejects))

	s = s.Scope("RejectsToBigQuery " + t.Name)
	endLocally(s, beam.ParDo(s, &prepareFn{Place: place}, beam.Impulse(s)))
	batches := beam.ParDo(s, batchOfReject, beam.WindowInto(s, window.NewGlobalWindows(), rejects))
	done := replay.Done(s, beam.ParDo(s, &writeFn{Writer: writer{Place: place, Sources: sources}}, batches))
	if len(sources) == 0 {
		endLocally(s, done)
	}
	return sources.SendReceipts(s, done, replay.Sink{})
}

// endLocally keeps Prism from spinning while a last step waits for BigQuery.
func endLocally(s beam.Scope, last beam.PCollection) {
	if runner.Chosen().IsLocal() {
		stages.EndWith(s, last)
	}
}

func batchOfReject(reject record.Reject) record.Batch {
	return record.Batch{Rejects: []record.Reject{reject}}
}

var tableName = regexp.MustCompile(`^(?:bq://)?([\w.:-]+)[.:](\w+)\.([\w-]+)$`)

func parseTable(text string) (Table, error) {
	m := tableName.FindStringSubmatch(text)
	if m == nil {
		return Table{}, fmt.Errorf("%w: %q is not a BigQuery name; "+
			"write PROJECT.DATASET.NAME, with letters, digits and _", ErrTable, text)
	}
	return Table{Project: m[1], Dataset: m[2], Name: m[3]}, nil
}

// checkUnused refuses a table that the pipeline writes already, unless both sinks are for rejects.
// Two sinks of rows would each withdraw the other's.
func checkUnused(s beam.Scope, p place) error {
	for _, step := range lineage.Steps(s) {
		if step.DoFn == nil {
			continue
		}
		other, prepares := step.DoFn.Recv.(*prepareFn)
		if !prepares || other.Place.Table.String() != p.Table.String() {
			continue
		}
		if other.Place.Rejects != p.Rejects {
			return fmt.Errorf("%w: %s is named for both rows and rejects; give each its own", ErrTable, p.Table)
		}
		if !p.Rejects {
			return fmt.Errorf("%w: this pipeline writes %s already; flatten the collections, and write them once",
				ErrTable, p.Table)
		}
	}
	return nil
}
