package aggregate

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/internal/structs"
	"github.com/mullion/mullion/transforms/record"
)

// rowType is a user's struct, with the column that each of its fields takes.
type rowType struct {
	reflect.Type
	// bindings is in the order of the fields.
	bindings []binding
}

// binding joins a field of the struct to the column that it takes.
type binding struct {
	// name is the struct's and the field's, and base is the field's type without its pointer.
	name   string
	base   reflect.Type
	field  structs.Field
	column record.Column
	// place is the column's among allColumns.
	place int
}

func allColumns(schema record.Schema) []record.Column {
	return slices.Concat(schema.Columns(), record.WindowColumns(), record.VersionColumns())
}

// checkRowType is bind with the checks that only the building of the graph needs.
func checkRowType(t reflect.Type, plan *engine.Plan, needsVersions bool) (rowType, error) {
	row, err := bind(t, plan.Schema)
	if t.Kind() != reflect.Struct {
		return row, err
	}
	var found mistake.List
	found.Check("", err)
	if err == nil {
		found.Check("", checkRegistered(t))
	}
	need := func(column, field, why string) {
		if needsVersions && !row.takes(column) {
			found.Add(t.String(), "with Revisions it needs the field %s, %s", field, why)
		}
	}
	need(record.EventsColumn, "Events int64", "to tell a row from its correction")
	if plan.Schema.Sessions || plan.Spec.Having != "" || plan.Spec.Top.N > 0 {
		need(record.DeletedColumn, "Deleted bool", "since a straggler can withdraw a row")
	}
	if plan.Early > 0 {
		need(record.PartialColumn, "Partial bool", "to tell an early row from that of a closed window")
	}
	return row, found.Err()
}

// bind finds a column for each field of a struct.
func bind(t reflect.Type, schema record.Schema) (rowType, error) {
	if t.Kind() != reflect.Struct {
		return rowType{}, oneMistake(t.String(), "a row must be a struct")
	}
	var found mistake.List
	row := rowType{Type: t}
	matched := matchFields(t, schema)
	for position := range t.NumField() {
		declared := t.Field(position)
		name := t.String() + "." + declared.Name
		b, isMatched := matched[position]
		switch {
		case !declared.IsExported():
		case structs.Of(declared).Kind == record.Null:
			found.Add(name, "no column has the type %s; use a string, a number, a bool or a time.Time", declared.Type)
		case !isMatched:
			found.Add(name, "it is not a column; %s", mistake.Suggest(declared.Name, record.Names(allColumns(schema))))
		default:
			row.bindings = append(row.bindings, b)
			if !b.field.Holds(b.column.Kind) {
				found.Add(name, "%s cannot hold the %s column %s", declared.Type, b.column.Kind, b.column.Name)
			}
		}
	}
	return row, found.Err()
}

// matchFields returns the bindings of the fields that name a column, by their positions in the struct.
func matchFields(t reflect.Type, schema record.Schema) map[int]binding {
	columns := allColumns(schema)
	names := record.Names(columns)
	fields := structs.Fields(t)
	matched := map[int]binding{}
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		field := fields[path]
		place := findColumn(names, path)
		if place < 0 || len(field.Index) > 1 {
			continue
		}
		position := field.Index[0]
		if _, isMatched := matched[position]; isMatched && names[place] != path {
			continue // Of a field's names, an exact match wins.
		}
		declared := t.Field(position)
		base := structs.WithoutPointer(declared.Type)
		matched[position] = binding{t.String() + "." + declared.Name, base, field, columns[place], place}
	}
	return matched
}

// findColumn looks for the exact name, and then ignores case and underscores. It returns -1 if neither is there.
func findColumn(columns []string, name string) int {
	if exact := slices.Index(columns, name); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(columns, func(column string) bool { return structs.IsSameName(column, name) })
}

// kindsWanted returns the kinds of a struct's fields for the measures that could have any. A string takes them all.
func kindsWanted(t reflect.Type, schema record.Schema) map[string]record.Kind {
	if t.Kind() != reflect.Struct {
		return nil
	}
	kinds := map[string]record.Kind{}
	for _, b := range matchFields(t, schema) {
		if b.column.Kind == record.Any && b.field.Kind != record.String {
			kinds[b.column.Name] = b.field.Kind
		}
	}
	return kinds
}

func (r rowType) takes(column string) bool {
	return slices.ContainsFunc(r.bindings, func(b binding) bool { return b.column.Name == column })
}

// narrowField returns the name of a number that cannot hold every value of its column, or "" if there is none.
func (r rowType) narrowField() string {
	for _, b := range r.bindings {
		if b.field.Kind.Numeric() && (b.column.Kind == record.Any || b.field.Unsigned || b.base.Bits() < 64) {
			return b.name
		}
	}
	return ""
}

// fill returns the struct for the values of allColumns.
func (r rowType) fill(values []record.Value) (any, error) {
	typed := reflect.New(r.Type).Elem()
	for i := range r.bindings {
		b := &r.bindings[i]
		v := values[b.place]
		fits := b.isInRange(v) && b.field.Set(typed, v)
		if !fits {
			return nil, fmt.Errorf("%s cannot hold %.60q", b.name, v)
		}
	}
	return typed.Interface(), nil
}

// isInRange is false for what the field would turn into infinity, and for a time that Beam would fail to encode.
func (b *binding) isInRange(v record.Value) bool {
	switch {
	case b.base.Kind() == reflect.Float32 && v.Kind().Numeric():
		return !b.base.OverflowFloat(v.Float()) || math.IsInf(v.Float(), 0)
	case b.field.Kind == record.Timestamp && !v.IsNull():
		return timeformat.IsInYears(v.Int())
	}
	return true
}
