package aggregate

import (
	"context"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

func init() {
	beam.RegisterDoFn(&typedFn{})
	register.Function2x0(emitRejects)
	register.Emitter1[beam.Y]()
	register.Emitter1[record.Reject]()
	beam.RegisterType(reflect.TypeFor[record.Reject]())
}

// Into aggregates what [Events] takes, and returns a PCollection<Row> as from [Rows] and a PCollection<record.Reject>
// as from [Result.Rejected].
//
// On a stream it gives each window and key once, when no event can change the row, unless [Revisions] or a.Early asks
// otherwise. An undeclared JSON field that a measure passes on, as first(x) does, is read as the type of the Row's
// field, and an event with anything else there is rejected.
func Into[Row any](
	s beam.Scope, a spec.Aggregation, events beam.PCollection, options ...Option,
) (rows, rejected beam.PCollection, err error) {
	chosen, err := fitToEvents(s, &a, events, options)
	if err != nil {
		return rows, rejected, err
	}
	chosen.compile.Final = !chosen.revisions
	plan, err := compileFor(reflect.TypeFor[Row](), a, chosen)
	if err != nil {
		return rows, rejected, err
	}
	result, err := aggregateEvents(s, plan, chosen, events)
	if err != nil {
		return rows, rejected, err
	}
	rows, err = Rows[Row](s, result)
	if err != nil {
		return rows, rejected, err
	}
	return rows, result.Rejected(s), nil
}

// compileFor returns a plan whose rows suit a type. It finds the type's mistakes before any step is added.
func compileFor(row reflect.Type, a spec.Aggregation, chosen settings) (*engine.Plan, error) {
	plan, err := compile(a, chosen)
	if err != nil {
		return nil, err
	}
	chosen.compile.MeasureKinds = kindsWanted(row, plan.Schema)
	plan, err = compile(a, chosen)
	if err != nil {
		return nil, err
	}
	_, err = checkRowType(row, plan, chosen.revisions)
	return plan, err
}

// refusals joins the calls of Rows on a result to those of Rejected.
type refusals struct {
	rows     []beam.PCollection
	areTaken bool
}

// Rejected returns a PCollection<record.Reject>, in the global window, of the events that were not counted, and of the
// rows that the types of earlier calls of [Rows] could not hold.
func (r Result) Rejected(s beam.Scope) beam.PCollection {
	if !s.IsValid() || !r.Batches.IsValid() { // The call that gave the result has given an error.
		return beam.PCollection{}
	}
	s = s.Scope("Rejected")
	all := []beam.PCollection{beam.ParDo(s, emitRejects, r.Batches)}
	if r.refusals != nil {
		r.refusals.areTaken = true
		for _, refused := range r.refusals.rows {
			all = append(all, beam.WindowInto(s, window.NewGlobalWindows(), refused))
		}
	}
	return beam.Flatten(s, all...)
}

func emitRejects(batch record.Batch, emit func(record.Reject)) {
	for _, reject := range batch.Rejects {
		emit(reject)
	}
}

// Rows returns a result's rows as a PCollection<Row>, each in its own window. Row is a struct, registered with
// beam.RegisterType.
//
// Each of its fields takes the column of its name or tag, ignoring case and underscores. Beside the
// keys and measures these are WindowStart and WindowEnd (time.Time), Events (the row's version),
// Partial and Deleted. A string takes any column, and is the exact form of a decimal. NULL is nil in a
// pointer, and otherwise the zero value. Without a Deleted field, rows that withdraw earlier ones are left out.
//
// A row with a value that its field cannot hold, such as a large sum in an int32, goes to [Result.Rejected] with the
// cause record.Refused. So call Rows first.
func Rows[Row any](s beam.Scope, r Result) (beam.PCollection, error) {
	if !s.IsValid() {
		return beam.PCollection{}, errNoScope
	}
	if r.plan == nil {
		return beam.PCollection{}, oneMistake("result", "it must be one that Events or Files returned")
	}
	t := reflect.TypeFor[Row]()
	row, err := checkRowType(t, r.plan, r.asksForRevisions)
	if err != nil {
		return beam.PCollection{}, err
	}
	if narrow := row.narrowField(); narrow != "" && r.refusals.areTaken {
		return beam.PCollection{}, oneMistake(narrow, "it cannot hold every value of its column, "+
			"and such a row would be lost; call Rows before Rejected")
	}
	s = s.Scope("Rows")
	windowed := stages.IntoOwnWindows(s, r.plan, r.Batches)
	fn := &typedFn{Schema: r.Schema, Type: beam.EncodedType{T: t}}
	outputs, err := beam.TryParDo(s, fn, windowed, beam.TypeDefinition{Var: beam.YType, T: t})
	if err != nil {
		return beam.PCollection{}, oneMistake(t.String(), "Beam cannot carry it: %v", err)
	}
	r.refusals.rows = append(r.refusals.rows, outputs[1])
	return outputs[0], nil
}

type typedFn struct {
	Schema record.Schema
	Type   beam.EncodedType

	row rowType
}

func (fn *typedFn) Setup() (err error) {
	fn.row, err = bind(fn.Type.T, fn.Schema)
	return err
}

func (fn *typedFn) ProcessElement(
	ctx context.Context, batch stages.WindowRows, emit func(beam.Y), refuse func(record.Reject),
) {
	takesDeleted := fn.row.takes(record.DeletedColumn)
	var values []record.Value
	for row := range fn.Schema.Rows(batch.Rows) {
		if row.Deleted && !takesDeleted {
			continue
		}
		values = append(values[:0], row.Values...)
		values = row.AppendBookkeeping(values)
		typed, err := fn.row.fill(values)
		if err != nil {
			refuse(fn.refusal(ctx, row, err))
			continue
		}
		emit(typed)
	}
}

// refusal also logs and counts, since a program need not take the rejects.
func (fn *typedFn) refusal(ctx context.Context, row *record.Row, why error) record.Reject {
	log.Warnf(ctx, "a row is rejected: %v", why)
	stages.CountRefusedRow(ctx)
	return record.Reject{
		Cause:   record.Refused,
		Reason:  fmt.Sprint(why, "; give the field a type that can"),
		Origin:  fn.Type.T.String(),
		Payload: fn.Schema.JSONEncoder()(nil, row),
	}
}
