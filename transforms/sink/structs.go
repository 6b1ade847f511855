package sink

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/internal/structs"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	register.DoFn2x1[beam.Window, beam.X, encodedRow](&structsFn{})
	register.DoFn3x0[beam.EventTime, encodedRow, func(beam.EventTime, record.Batch)](&batchRowsFn{})
	beam.RegisterType(reflect.TypeFor[encodedRow]())
}

// Structs turns a PCollection of structs into a schema and batches for any sink. Each element becomes
// a row of its own window, with _events 1, so that the view shows the last one written for a window and key.
// For BigQuery, [ToBigQuery] does this and all the rest.
//
// Each exported field is a column, named by its bigquery tag if it has one; the tag "-" skips it. A field
// is a string, a signed integer, a float, a bool, a time.Time, or a pointer to one, with nil as NULL.
// keys names the columns that identify a row within its window.
func Structs(s beam.Scope, elements beam.PCollection, keys ...string) (record.Schema, beam.PCollection, error) {
	fn, err := newStructsFn(elements.Type().Type(), keys)
	if err != nil {
		return record.Schema{}, beam.PCollection{}, err
	}
	return fn.Schema, fn.toBatches(s, elements), nil
}

// structsFn encodes each struct as a row.
type structsFn struct {
	Schema record.Schema
	// Fields holds the field for each of the schema's columns.
	Fields []structs.Field
	// Bookkeeping holds the fields that stand for bookkeeping columns, by the column's name.
	Bookkeeping map[string]structs.Field

	values []record.Value
	buffer []byte
}

// structColumn is a field of a struct, and the column that it fills.
type structColumn struct {
	name  string
	field structs.Field
}

func newStructsFn(element reflect.Type, keys []string) (*structsFn, error) {
	if element.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%w: sink.Structs needs a PCollection of structs, not of %v", ErrRowType, element)
	}
	var columns []structColumn
	for declared := range element.Fields() {
		tag := structs.TagName(declared, "bigquery")
		if !declared.IsExported() || tag == "-" {
			continue
		}
		field := structs.Of(declared)
		if field.Kind == record.Null || field.Unsigned {
			return nil, noColumnHolds(element, declared)
		}
		columns = append(columns, structColumn{name: cmp.Or(tag, declared.Name), field: field})
	}
	fn := withColumns(columns, keys)
	if len(fn.Schema.Keys) != len(keys) {
		return nil, fmt.Errorf("%w: each of the keys %q must name one column of %v", ErrKeys, keys, element)
	}
	return fn, nil
}

func noColumnHolds(element reflect.Type, declared reflect.StructField) error {
	return fmt.Errorf(`%w: %v.%s is a %v, which no column holds; change it, or tag it bigquery:"-"`,
		ErrRowType, element, declared.Name, declared.Type)
}

func withColumns(columns []structColumn, keys []string) *structsFn {
	fn := &structsFn{}
	var keyFields, measureFields []structs.Field
	for _, c := range columns {
		column := record.Column{Name: c.name, Kind: c.field.Kind}
		if slices.Contains(keys, c.name) {
			fn.Schema.Keys = append(fn.Schema.Keys, column)
			keyFields = append(keyFields, c.field)
		} else {
			fn.Schema.Measures = append(fn.Schema.Measures, column)
			measureFields = append(measureFields, c.field)
		}
	}
	fn.Fields = slices.Concat(keyFields, measureFields)
	return fn
}

// toBatches batches rows only in the global window, since FinishBundle can emit into no other.
func (fn *structsFn) toBatches(s beam.Scope, elements beam.PCollection) beam.PCollection {
	s = s.Scope("Structs")
	rows := beam.WindowInto(s, window.NewGlobalWindows(), beam.ParDo(s, fn, elements))
	return beam.ParDo(s, &batchRowsFn{}, rows)
}

// encodedRow is a row as a Batch holds it, or else why the struct makes none, and its text.
type encodedRow struct {
	Data    []byte
	Problem string
}

func (fn *structsFn) ProcessElement(w beam.Window, element beam.X) encodedRow {
	row, err := fn.rowOf(w, reflect.ValueOf(element))
	if err != nil {
		return encodedRow{Data: fmt.Appendf(nil, "%+v", element), Problem: err.Error()}
	}
	fn.buffer = fn.Schema.AppendRow(fn.buffer[:0], &row)
	return encodedRow{Data: slices.Clone(fn.buffer)}
}

func (fn *structsFn) rowOf(w beam.Window, element reflect.Value) (record.Row, error) {
	start, end := stages.BoundsOf(w)
	row := record.Row{Start: start, End: end, Events: 1}
	fn.values = fn.values[:0]
	for i, field := range fn.Fields {
		value, err := field.Get(element)
		if err != nil {
			return row, fmt.Errorf("the column %s cannot be filled: %w", fn.Schema.Columns()[i].Name, err)
		}
		fn.values = append(fn.values, value)
	}
	row.Values = fn.values
	if len(fn.Bookkeeping) == 0 {
		return row, nil
	}
	return row, fn.readBookkeeping(&row, element)
}

// noTime is Go's zero time, which is what Into leaves in the bounds of the global window.
var noTime = time.Time{}.UnixMilli()

func (fn *structsFn) readBookkeeping(row *record.Row, element reflect.Value) error {
	for name, field := range fn.Bookkeeping {
		value, err := field.Get(element)
		if err != nil {
			return fmt.Errorf("the column %s cannot be filled: %w", name, err)
		}
		if value.IsNull() || value.Kind() == record.Timestamp && value.Int() == noTime {
			continue
		}
		switch name {
		case record.WindowStartColumn:
			row.Start = value.Int()
		case record.WindowEndColumn:
			row.End = value.Int()
		case record.EventsColumn:
			row.Events = max(value.Int(), 0)
		case record.PartialColumn:
			row.Partial = value.Bool()
		case record.DeletedColumn:
			row.Deleted = value.Bool()
		}
	}
	hasOneBound := (row.Start == -record.Forever) != (row.End == record.Forever)
	if hasOneBound || row.End < row.Start {
		return errors.New("its window needs both a WindowStart and a WindowEnd, in that order")
	}
	return nil
}

// batchBytes of rows make a Batch.
const batchBytes = 256 << 10

type batchRowsFn struct {
	batch    record.Batch
	earliest beam.EventTime
}

func (fn *batchRowsFn) isEmpty() bool { return fn.batch.Tally == record.Tally{} }

func (fn *batchRowsFn) ProcessElement(at beam.EventTime, row encodedRow, emit func(beam.EventTime, record.Batch)) {
	if fn.isEmpty() || at < fn.earliest {
		fn.earliest = at
	}
	if row.Problem != "" {
		reject := record.Reject{Cause: record.Refused, Reason: row.Problem, Payload: row.Data}
		fn.batch.Rejects = append(fn.batch.Rejects, reject)
		fn.batch.Tally.Refused++
		fn.FinishBundle(emit)
		return
	}
	fn.batch.Rows = append(fn.batch.Rows, row.Data...)
	fn.batch.Tally.Rows++
	if len(fn.batch.Rows) >= batchBytes {
		fn.FinishBundle(emit)
	}
}

func (fn *batchRowsFn) FinishBundle(emit func(beam.EventTime, record.Batch)) {
	if fn.isEmpty() {
		return
	}
	batch := fn.batch
	fn.batch = record.Batch{}
	emit(fn.earliest, batch)
}
