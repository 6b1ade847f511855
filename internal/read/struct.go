package read

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/mullion/mullion/transforms/record"
)

// StructField is where a path leads in a Go struct.
type StructField struct {
	Index []int
	Kind  record.Kind
}

// StructFields returns the fields of t that hold one value, by path. A field
// answers to its Go name and to the names in its json, beam and bigquery tags.
func StructFields(t reflect.Type) map[string]StructField {
	fields := map[string]StructField{}
	addFields(fields, t, "", nil)
	return fields
}

func addFields(fields map[string]StructField, t reflect.Type, prefix string, index []int) {
	const deepest = 5 // A struct may point to its own type.
	for _, f := range reflect.VisibleFields(t) {
		if !f.IsExported() || f.Anonymous {
			continue
		}
		inner, at := f.Type, slices.Concat(index, f.Index)
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		names := map[string]bool{f.Name: true}
		for _, tag := range []string{"json", "beam", "bigquery"} {
			if name, _, _ := strings.Cut(f.Tag.Get(tag), ","); name != "" && name != "-" {
				names[name] = true
			}
		}
		for name := range names {
			if kind := kindOf(inner); kind != record.Null {
				fields[prefix+name] = StructField{at, kind}
			} else if inner.Kind() == reflect.Struct && len(at) < deepest {
				addFields(fields, inner, prefix+name+".", at)
			}
		}
	}
}

func kindOf(t reflect.Type) record.Kind {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return record.Timestamp
	case t.Kind() == reflect.String:
		return record.String
	case t.Kind() == reflect.Bool:
		return record.Bool
	case zero.CanInt() || zero.CanUint():
		return record.Int
	case zero.CanFloat():
		return record.Float
	}
	return record.Null
}

// Struct reads an event that is a Go struct. Every call must pass the same type.
func (d *Decoder) Struct(event reflect.Value) error {
	if d.structFields == nil {
		all := StructFields(event.Type())
		for _, path := range d.paths {
			d.structFields = append(d.structFields, all[path])
		}
	}
	for i, field := range d.structFields {
		t := &d.tokens[i]
		v, err := event.FieldByIndexErr(field.Index)
		if v = reflect.Indirect(v); err != nil || !v.IsValid() { // A nil pointer on the way.
			t.kind = nullToken
			continue
		}
		switch t.kind = typedToken; {
		case field.Kind == record.String:
			t.typed = record.StringValue(v.String())
		case field.Kind == record.Float:
			t.typed = record.FloatValue(v.Float())
		case field.Kind == record.Bool:
			t.typed = record.BoolValue(v.Bool())
		case field.Kind == record.Timestamp:
			at, _ := reflect.TypeAssert[time.Time](v)
			t.typed = record.TimestampValue(at.UnixMilli())
		case v.CanInt():
			t.typed = record.IntValue(v.Int())
		case v.Uint() <= math.MaxInt64:
			t.typed = record.IntValue(int64(v.Uint()))
		default:
			return fmt.Errorf("field %q: %d is out of range for type int", d.paths[i], v.Uint())
		}
	}
	return nil
}
