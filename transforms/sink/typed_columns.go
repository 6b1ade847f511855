package sink

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/structs"
	"github.com/mullion/mullion/transforms/record"
)

// rowType is how ToBigQuery sees a struct.
type rowType struct {
	element reflect.Type
	columns []structColumn
	// names holds, for each column, the Go name and the tags that it answers to.
	names       [][]string
	bookkeeping map[string]structs.Field
}

func newTypedFn(rows beam.PCollection, from origin, keys []string) (*structsFn, error) {
	element := rows.Type().Type()
	if element.Kind() != reflect.Struct || typex.IsComposite(element) {
		return nil, fmt.Errorf("%w: sink.ToBigQuery needs a PCollection of structs, not of %v; "+
			"add a ParDo that returns one", ErrRowType, rows.Type())
	}
	t := rowType{element: element, bookkeeping: map[string]structs.Field{}}
	if err := t.addFields(element, nil, from); err != nil {
		return nil, err
	}
	keyColumns, err := t.chooseKeys(keys, from)
	if err != nil {
		return nil, err
	}
	fn := withColumns(t.columns, keyColumns)
	fn.Bookkeeping = t.bookkeeping
	if windows := rows.WindowingStrategy().Fn; windows.Kind == window.Sessions {
		fn.Schema.Gap = windows.Gap.Milliseconds()
	} else if from.schema != nil {
		fn.Schema.Gap = from.schema.Gap
	}
	fn.Schema.Sessions = fn.Schema.Gap > 0
	return fn, nil
}

// addFields adds those of a struct that lies at index in the element. An embedded struct's are the element's own.
func (t *rowType) addFields(outer reflect.Type, index []int, from origin) error {
	for declared := range outer.Fields() {
		if structs.TagName(declared, "bigquery") == "-" {
			continue
		}
		declared.Index = slices.Concat(index, declared.Index)
		isEmbedded := declared.Anonymous && declared.Type.Kind() == reflect.Struct
		var err error
		if isEmbedded && structs.Of(declared).Kind == record.Null {
			err = t.addFields(declared.Type, declared.Index, from)
		} else if declared.IsExported() {
			err = t.addField(declared, from)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *rowType) addField(declared reflect.StructField, from origin) error {
	field := structs.Of(declared)
	if field.Kind == record.Null && !isDocument(declared.Type) {
		return noColumnHolds(t.element, declared)
	}
	field.Kind = cmp.Or(field.Kind, record.JSON)
	tags := tagsOf(declared)
	names := append(slices.Clone(tags), declared.Name)
	name := snakeCase(declared.Name)
	if len(tags) > 0 {
		name = tags[0]
	}

	role, isBookkeeping := bookkeepingFor(declared, names, from)
	if isBookkeeping && role.Kind == field.Kind {
		t.bookkeeping[role.Name] = field
		return nil
	}
	if isBookkeeping && name == role.Name { // Into can fill a string with a bound, and the table has that column.
		return nil
	}
	t.columns = append(t.columns, structColumn{name: name, field: field})
	t.names = append(t.names, names)
	return nil
}

func isDocument(t reflect.Type) bool {
	kind := structs.WithoutPointer(t).Kind()
	return slices.Contains([]reflect.Kind{reflect.Slice, reflect.Array, reflect.Map, reflect.Struct}, kind)
}

func tagsOf(declared reflect.StructField) (names []string) {
	for _, tag := range []string{"bigquery", "json", "beam"} {
		if name := structs.TagName(declared, tag); name != "" && name != "-" {
			names = append(names, name)
		}
	}
	return names
}

// bookkeepingFor returns the bookkeeping column that Into would fill a field from.
// In a row that Into did not make, a bigquery tag with another name asks for an ordinary column.
func bookkeepingFor(declared reflect.StructField, names []string, from origin) (record.Column, bool) {
	if slices.ContainsFunc(names, from.hasColumn) {
		return record.Column{}, false
	}
	tag := structs.TagName(declared, "bigquery")
	for _, column := range slices.Concat(record.WindowColumns(), record.VersionColumns()) {
		isRenamed := from.schema == nil && tag != "" && tag != column.Name
		if answersTo(names, column.Name) && !isRenamed {
			return column, true
		}
	}
	return record.Column{}, false
}

func answersTo(names []string, name string) bool {
	return slices.ContainsFunc(names, func(own string) bool { return structs.IsSameName(own, name) })
}

// A word starts at a capital after a small letter or a digit, and at the last capital of an initialism.
// The s of IDs or URLs belongs to the initialism.
var (
	afterSmall      = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	afterInitialism = regexp.MustCompile(`([A-Z])([A-Z](?:[a-z]{2}|[a-rt-z]))`)
)

func snakeCase(name string) string {
	name = afterInitialism.ReplaceAllString(name, "${1}_$2")
	return strings.ToLower(afterSmall.ReplaceAllString(name, "${1}_$2"))
}

// findColumn looks for a column's exact name, and then for any name of its field.
func (t *rowType) findColumn(name string) (structColumn, bool) {
	at := slices.IndexFunc(t.columns, func(c structColumn) bool { return c.name == name })
	if at < 0 {
		at = slices.IndexFunc(t.names, func(names []string) bool { return answersTo(names, name) })
	}
	if at < 0 {
		return structColumn{}, false
	}
	return t.columns[at], true
}

// findKeys returns the names of the keys' columns.
func (t *rowType) findKeys(keys []string) (columns []string, err error) {
	for _, key := range keys {
		column, found := t.findColumn(key)
		if !found {
			var names []string
			for _, c := range t.columns {
				names = append(names, c.name)
			}
			return nil, fmt.Errorf("%w: the key %q is not a column of %v; %s",
				ErrKeys, key, t.element, mistake.Suggest(key, names))
		}
		columns = append(columns, column.name)
	}
	return columns, nil
}

// chooseKeys refuses any choice that may show several rows as one, unless the caller has made it and could know better.
func (t *rowType) chooseKeys(given []string, from origin) ([]string, error) {
	var inherited []string
	isSure := from.schema != nil && from.isRowForRow
	if isSure {
		var err error
		inherited, err = t.findKeys(record.Names(from.schema.Keys))
		isSure = err == nil
	}
	if len(given) == 0 && isSure {
		return inherited, nil
	}
	if len(given) == 0 {
		return nil, fmt.Errorf("%w: name the columns of %v that tell a window's rows apart, "+
			"or pass sink.NoKeys if each window has one row", ErrKeys, t.element)
	}
	if slices.Equal(given, []string{NoKeys}) {
		given = nil
	}
	chosen, err := t.findKeys(given)
	if err != nil {
		return nil, err
	}
	for _, key := range inherited {
		if !slices.Contains(chosen, key) {
			return nil, fmt.Errorf("%w: the rows are grouped by %q, and without that key the view would hide some; "+
				"add it, or give no keys", ErrKeys, key)
		}
	}
	return chosen, nil
}
