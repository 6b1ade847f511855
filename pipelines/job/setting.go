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
}

// Types with forms of their own.
var (
	jobType      = reflect.TypeFor[Job]()
	columnsType  = reflect.TypeFor[[]spec.Column]()
	timeType     = reflect.TypeFor[spec.Time]()
	textsType    = reflect.TypeFor[[]string]()
	objectType   = reflect.TypeFor[Object]()
	durationType = reflect.TypeFor[windows.Duration]()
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
		settings = append(settings, setting{name, field.Tag.Get("doc"), enum, field.Tag.Get("required") == "true", field})
	}
	return settings
}

// namesOptional reports whether the columns at path may be bare field paths.
func namesOptional(path string) bool { return path == "group_by" }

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
		case t.Kind() == reflect.Struct:
			walkSettings(t, join(path, s.name), visit)
		case t.Kind() == reflect.Map && t.Elem().Kind() == reflect.Struct:
			walkSettings(t.Elem(), join(path, s.name)+".NAME", visit)
		case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct && t != columnsType:
			walkSettings(t.Elem(), join(path, s.name)+"[]", visit)
		}
	}
}
