package job

import (
	"reflect"
	"strings"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// setting is a key of the job file, as its struct tags declare it.
// The parser, the JSON Schema and the reference page all read these.
type setting struct {
	name, doc string
	enum      []string
	required  bool
	field     reflect.StructField
	// byName is the field that takes the setting in a job with aggregations, as a map by their names.
	byName string
}

// isOfAggregation reports whether the setting is one that spec.Aggregation gives to a job or an aggregation.
func (s setting) isOfAggregation() bool { return len(s.field.Index) > 1 }

// Types with forms of their own.
var (
	jobType          = reflect.TypeFor[Job]()
	columnsType      = reflect.TypeFor[[]spec.Column]()
	timeType         = reflect.TypeFor[spec.Time]()
	textsType        = reflect.TypeFor[[]string]()
	objectType       = reflect.TypeFor[Object]()
	objectsType      = reflect.TypeFor[[]Object]()
	aggregationType  = reflect.TypeFor[Aggregation]()
	aggregationsType = reflect.TypeFor[[]Aggregation]()
	durationType     = reflect.TypeFor[windows.Duration]()
)

// anchorPrefix starts a top-level key that is ignored, and so can hold anchors.
const anchorPrefix = "x-"

func settingsOf(t reflect.Type) []setting {
	var settings []setting
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		enum := strings.FieldsFunc(field.Tag.Get("enum"), func(r rune) bool { return r == ',' })
		settings = append(settings, setting{
			name: name, doc: field.Tag.Get("doc"), enum: enum, required: field.Tag.Get("required") == "true",
			field: field, byName: field.Tag.Get("byName"),
		})
	}
	return settings
}

// namesOptional reports whether the columns at path may be bare field paths.
func namesOptional(path string) bool {
	_, setting := splitPath(path)
	return setting == "group_by"
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// walkSettings visits the settings of t, then those of each section inside it.
func walkSettings(t reflect.Type, path string, visit func(section string, s setting)) {
	settings := settingsOf(t)
	for _, s := range settings {
		visit(path, s)
	}
	for _, s := range settings {
		switch t := s.field.Type; {
		case t == aggregationsType: // Their keys are those of the top level.
		case t.Kind() == reflect.Struct:
			walkSettings(t, join(path, s.name), visit)
		case t.Kind() == reflect.Map && t.Elem().Kind() == reflect.Struct:
			walkSettings(t.Elem(), join(path, s.name)+".NAME", visit)
		case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct && t != columnsType:
			walkSettings(t.Elem(), join(path, s.name)+"[]", visit)
		}
	}
}
