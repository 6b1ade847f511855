package sink

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/structs"
	"github.com/mullion/mullion/transforms/record"
)

func init() { register.DoFn2x2[beam.Window, beam.X, record.Batch, error](&structsFn{}) }

// Structs turns a PCollection of structs into a schema and batches for any sink. Each element becomes
// a row of its own window, with _events 1, so that the view shows the last one written for a window and key.
//
// Each exported field is a column, named by its bigquery tag if it has one; the tag "-" skips it. A field
// is a string, a signed integer, a float, a bool, a time.Time, or a pointer to one, with nil as NULL.
// keys names the columns that identify a row within its window.
func Structs(s beam.Scope, elements beam.PCollection, keys ...string) (record.Schema, beam.PCollection, error) {
	fn, err := newStructsFn(elements.Type().Type(), keys)
	if err != nil {
		return record.Schema{}, beam.PCollection{}, err
	}
	s = s.Scope("Structs")
	return fn.Schema, beam.WindowInto(s, window.NewGlobalWindows(), beam.ParDo(s, fn, elements)), nil
}

type structsFn struct {
	Schema record.Schema
	// Fields holds the field for each of the schema's columns.
	Fields []structs.Field
}

func newStructsFn(element reflect.Type, keys []string) (*structsFn, error) {
	if element.Kind() != reflect.Struct {
		return nil, fmt.Errorf("sink.Structs needs a PCollection of structs, not of %v", element)
	}
	var schema record.Schema
	var keyFields, measureFields []structs.Field
	for declared := range element.Fields() {
		tag := structs.TagName(declared, "bigquery")
		if !declared.IsExported() || tag == "-" {
			continue
		}
		field := structs.Of(declared)
		if field.Kind == record.Null || field.Unsigned {
			return nil, fmt.Errorf(`%v.%s is a %v, which no column holds; change it, or tag it bigquery:"-"`,
				element, declared.Name, declared.Type)
		}
		column := record.Column{Name: cmp.Or(tag, declared.Name), Kind: field.Kind}
		if slices.Contains(keys, column.Name) {
			schema.Keys = append(schema.Keys, column)
			keyFields = append(keyFields, field)
		} else {
			schema.Measures = append(schema.Measures, column)
			measureFields = append(measureFields, field)
		}
	}
	if len(schema.Keys) != len(keys) {
		return nil, fmt.Errorf("each of the keys %q must name one column of %v", keys, element)
	}
	return &structsFn{Schema: schema, Fields: slices.Concat(keyFields, measureFields)}, nil
}

func (fn *structsFn) ProcessElement(w beam.Window, element beam.X) (record.Batch, error) {
	row := record.Row{Start: -record.Forever, End: record.Forever, Events: 1}
	if bounds, ok := w.(window.IntervalWindow); ok {
		row.Start, row.End = bounds.Start.Milliseconds(), bounds.End.Milliseconds()
	}
	for _, field := range fn.Fields {
		value, err := field.Get(reflect.ValueOf(element))
		if err != nil {
			return record.Batch{}, err
		}
		row.Values = append(row.Values, value)
	}
	return record.Batch{Rows: fn.Schema.AppendRow(nil, &row), Tally: record.Tally{Rows: 1}}, nil
}
