package sink

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/transforms/record"
)

func init() { register.DoFn2x1[beam.Window, beam.X, record.Batch](&structsFn{}) }

// Structs turns a PCollection of structs into a schema and batches for any sink. Each element becomes
// a row of its own window, with _events 1, so that the view shows the last one written for a window and key.
//
// Each exported field is a column, named by its bigquery tag if it has one; the tag "-" skips it. A field
// is a string, a signed integer, a float, a bool, a time.Time, or a pointer to one, with nil as NULL.
// keys names the columns that identify a row within its window.
func Structs(s beam.Scope, structs beam.PCollection, keys ...string) (record.Schema, beam.PCollection, error) {
	fn, err := newStructsFn(structs.Type().Type(), keys)
	if err != nil {
		return record.Schema{}, beam.PCollection{}, err
	}
	s = s.Scope("Structs")
	return fn.Schema, beam.WindowInto(s, window.NewGlobalWindows(), beam.ParDo(s, fn, structs)), nil
}

type structsFn struct {
	Schema record.Schema
	// Fields holds the index in the struct of each of the schema's columns.
	Fields []int
}

func newStructsFn(element reflect.Type, keys []string) (*structsFn, error) {
	if element.Kind() != reflect.Struct {
		return nil, fmt.Errorf("sink.Structs needs a PCollection of structs, not of %v", element)
	}
	fn := new(structsFn)
	var measures []int
	for i := range element.NumField() {
		field := element.Field(i)
		tag, _, _ := strings.Cut(field.Tag.Get("bigquery"), ",")
		if !field.IsExported() || tag == "-" {
			continue
		}
		switch column := (record.Column{Name: cmp.Or(tag, field.Name), Kind: kindOfType(field.Type)}); {
		case column.Kind == record.Null:
			return nil, fmt.Errorf(`%v.%s is a %v, which no column holds; change it, or tag it bigquery:"-"`, element, field.Name, field.Type)
		case slices.Contains(keys, column.Name):
			fn.Schema.Keys, fn.Fields = append(fn.Schema.Keys, column), append(fn.Fields, i)
		default:
			fn.Schema.Measures, measures = append(fn.Schema.Measures, column), append(measures, i)
		}
	}
	if len(fn.Schema.Keys) != len(keys) {
		return nil, fmt.Errorf("each of the keys %q must name one column of %v", keys, element)
	}
	fn.Fields = append(fn.Fields, measures...)
	return fn, nil
}

func (fn *structsFn) ProcessElement(w beam.Window, element beam.X) record.Batch {
	row := record.Row{Start: -record.Forever, End: record.Forever, Events: 1}
	if bounds, ok := w.(window.IntervalWindow); ok {
		row.Start, row.End = bounds.Start.Milliseconds(), bounds.End.Milliseconds()
	}
	for _, i := range fn.Fields {
		row.Values = append(row.Values, valueOfField(reflect.ValueOf(element).Field(i)))
	}
	return record.Batch{Rows: fn.Schema.AppendRow(nil, &row), Tally: record.Tally{Rows: 1}}
}

// kindOfType returns record.Null for a type that no column holds.
func kindOfType(t reflect.Type) record.Kind {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return valueOfField(reflect.Zero(t)).Kind()
}

func valueOfField(field reflect.Value) record.Value {
	switch field = reflect.Indirect(field); {
	case !field.IsValid():
	case field.CanInt():
		return record.IntValue(field.Int())
	case field.CanFloat():
		return record.FloatValue(field.Float())
	case field.Kind() == reflect.String:
		return record.StringValue(field.String())
	case field.Kind() == reflect.Bool:
		return record.BoolValue(field.Bool())
	case field.Type() == reflect.TypeFor[time.Time]():
		return record.TimestampValue(field.Interface().(time.Time).UnixMilli())
	}
	return record.Value{}
}
