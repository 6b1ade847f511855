package aggregate

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

func init() {
	register.DoFn2x1[record.Batch, func(beam.Y), error](&typedFn{})
	register.Function2x0(emitRejects)
	register.Emitter1[beam.Y]()
	register.Emitter1[record.Reject]()
	beam.RegisterType(reflect.TypeFor[record.Reject]())
}

// Into is Events followed by Rows and Rejected. It returns a PCollection<Row> and a PCollection<record.Reject>.
func Into[Row any](s beam.Scope, a spec.Aggregation, events beam.PCollection, options ...Option) (rows, rejected beam.PCollection, err error) {
	result, err := Events(s, a, events, options...)
	if err != nil {
		return rows, rejected, err
	}
	rows, err = Rows[Row](s, result)
	return rows, result.Rejected(s), err
}

// Rejected returns a PCollection<record.Reject> of the events that were not counted.
func (r Result) Rejected(s beam.Scope) beam.PCollection {
	return beam.ParDo(s.Scope("Rejected"), emitRejects, r.Batches)
}

func emitRejects(batch record.Batch, emit func(record.Reject)) {
	for _, reject := range batch.Rejects {
		emit(reject)
	}
}

// Rows returns a result's rows as a PCollection<Row>. Row is a struct, registered with beam.RegisterType.
//
// Each of its fields takes the column of its name or tag, ignoring case and underscores. Beside the
// keys and measures these are WindowStart and WindowEnd (time.Time), Events (the row's version),
// Partial and Deleted. A string takes any column, and is the exact form of a decimal. NULL is nil in a
// pointer, and otherwise the zero value. Without a Deleted field, rows that withdraw earlier ones are left out.
func Rows[Row any](s beam.Scope, r Result) (beam.PCollection, error) {
	fn := &typedFn{Schema: r.Schema, Type: beam.EncodedType{T: reflect.TypeFor[Row]()}}
	if err := fn.Setup(); err != nil {
		return beam.PCollection{}, err
	}
	return beam.ParDo(s.Scope("Rows"), fn, r.Batches, beam.TypeDefinition{Var: beam.YType, T: fn.Type.T}), nil
}

// bookkeeping follows a schema's columns, in the order in which typedFn appends their values.
var bookkeeping = []record.Column{
	{Name: "window_start", Kind: record.Timestamp}, {Name: "window_end", Kind: record.Timestamp},
	{Name: "_events", Kind: record.Int}, {Name: "_partial", Kind: record.Bool}, {Name: "_deleted", Kind: record.Bool},
}

type typedFn struct {
	Schema record.Schema
	Type   beam.EncodedType

	// columnOf holds a column's number for each field of the struct that takes one.
	columnOf     map[int]int
	takesDeleted bool
}

func plainName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func (fn *typedFn) Setup() error {
	t := fn.Type.T
	if t.Kind() != reflect.Struct {
		return fmt.Errorf("a row must be a struct, not %s", t)
	}
	columns, fields := append(fn.Schema.Columns(), bookkeeping...), read.StructFields(t)
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	var problems []error
	fn.columnOf = map[int]int{}
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		column := slices.Index(names, path)
		if column < 0 {
			column = slices.IndexFunc(names, func(name string) bool { return plainName(name) == plainName(path) })
		}
		field := fields[path]
		if _, taken := fn.columnOf[field.Index[0]]; column < 0 || len(field.Index) > 1 || taken && names[column] != path {
			continue
		}
		fn.columnOf[field.Index[0]], fn.takesDeleted = column, fn.takesDeleted || column == len(names)-1
		if kind := columns[column].Kind; !holds(field.Kind, kind) {
			problems = append(problems, fmt.Errorf("%s.%s cannot hold the %s column %s", t, t.Field(field.Index[0]).Name, kind, names[column]))
		}
	}
	for i := range t.NumField() {
		if _, ok := fn.columnOf[i]; !ok && t.Field(i).IsExported() {
			problems = append(problems, fmt.Errorf("%s.%s is not a column; %s", t, t.Field(i).Name, mistake.Suggest(t.Field(i).Name, names)))
		}
	}
	return errors.Join(problems...)
}

func holds(field, column record.Kind) bool {
	return field == column || field == record.String || field == record.Float && (column.Numeric() || column == record.Any)
}

func (fn *typedFn) ProcessElement(batch record.Batch, emit func(beam.Y)) error {
	var values []record.Value
	for row := range fn.Schema.Rows(batch.Rows) {
		if row.Deleted && !fn.takesDeleted {
			continue
		}
		start, end := row.Bounds()
		values = append(append(values[:0], row.Values...), start, end, record.IntValue(row.Events), record.BoolValue(row.Partial), record.BoolValue(row.Deleted))
		typed := reflect.New(fn.Type.T).Elem()
		for field, column := range fn.columnOf {
			if !set(typed.Field(field), values[column]) {
				return fmt.Errorf("%s.%s cannot hold %q", fn.Type.T, fn.Type.T.Field(field).Name, values[column])
			}
		}
		emit(typed.Interface())
	}
	return nil
}

// set reports whether the field can hold v.
func set(field reflect.Value, v record.Value) bool {
	if v.IsNull() {
		return true
	}
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	switch {
	case field.Kind() == reflect.String:
		field.SetString(v.String())
	case field.CanFloat() && v.Kind().Numeric():
		field.SetFloat(v.Float())
	case field.CanInt() && !field.OverflowInt(v.Int()):
		field.SetInt(v.Int())
	case field.CanUint() && v.Int() >= 0 && !field.OverflowUint(uint64(v.Int())):
		field.SetUint(uint64(v.Int()))
	case field.Kind() == reflect.Bool:
		field.SetBool(v.Bool())
	case v.Kind() == record.Timestamp:
		field.Set(reflect.ValueOf(time.UnixMilli(v.Int()).UTC()))
	default:
		return false
	}
	return true
}
