package job

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// decoder fills a Job from a tree, and goes on after a mistake.
type decoder struct {
	lines map[string]int
	found []Mistake
	// unread holds the paths of the settings that could not be read.
	unread []string
	// hasAggregations says that the file has that key.
	hasAggregations bool
}

// job reads the aggregations last, since the top level holds their defaults.
func (d *decoder) job(j *Job, root *node) {
	aggregations := root.get(aggregationsKey)
	d.hasAggregations = aggregations != nil && aggregations.kind != null
	d.settings(reflect.ValueOf(j).Elem(), root, "")
	if d.hasAggregations {
		d.aggregations(j, aggregations)
	}
}

func (d *decoder) fail(line int, path, format string, args ...any) {
	d.found = append(d.found, Mistake{line, path, fmt.Sprintf(format, args...)})
	d.unread = append(d.unread, path)
}

// follows reports whether a mistake at path may only be the result of an unread setting.
func (d *decoder) follows(path string) bool {
	return slices.ContainsFunc(d.unread, func(unread string) bool {
		return strings.HasPrefix(path+".", unread+".") || strings.HasPrefix(unread, path+".")
	})
}

// expect reports whether n is usable and of the given kind, and records a mistake if not.
func (d *decoder) expect(n *node, path string, kind nodeKind, remedy string) bool {
	switch {
	case n.problem != "":
		d.fail(n.line, path, "%s", n.problem)
	case n.kind != kind:
		d.fail(n.line, path, "it takes %v, and has %v; %s", kind, n.kind, remedy)
	default:
		return true
	}
	return false
}

func (d *decoder) value(v reflect.Value, n *node, path string, enum []string) {
	switch t := v.Type(); {
	case t == columnsType:
		v.Set(reflect.ValueOf(d.columns(n, path)))
	case t == aggregationsType:
		d.expect(n, path, n.kind, "") // A repeated key is found here, and the rest is read last.
	case t == objectsType && n.kind == null:
	case t == objectType:
		v.SetString(string(d.appendJSON(nil, n, path)))
	case t == timeType && n.kind == scalar:
		d.scalar(v.FieldByName("Field"), n, path, nil)
	case t == textsType && n.kind != list:
		v.Set(reflect.ValueOf([]string{d.text(n, path)}))
	case t.Kind() == reflect.Struct:
		d.settings(v, n, path)
	case t.Kind() == reflect.Slice:
		d.items(v, n, path, enum)
	case t.Kind() == reflect.Map:
		d.entries(v, n, path, enum)
	default:
		d.scalar(v, n, path, enum)
	}
}

func (d *decoder) items(v reflect.Value, n *node, path string, enum []string) {
	if !d.expect(n, path, list, "start each item with a -") {
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.items), len(n.items)))
	for i, item := range n.items {
		d.value(v.Index(i), item, d.enter(path, strconv.Itoa(i), item.line), enum)
	}
}

// entries fills a map with those that have no mistake.
func (d *decoder) entries(v reflect.Value, n *node, path string, enum []string) {
	if !d.expect(n, path, mapping, "write NAME: VALUE for each") {
		return
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range n.entries {
		item := reflect.New(v.Type().Elem()).Elem()
		before := len(d.found)
		d.value(item, e.value, d.enter(path, e.key, e.line), enum)
		if len(d.found) == before {
			v.SetMapIndex(reflect.ValueOf(e.key), item)
		}
	}
}

// enter returns the path of a key, and notes its line.
func (d *decoder) enter(path, key string, line int) string {
	path = join(path, key)
	if _, seen := d.lines[path]; !seen {
		d.lines[path] = line
	}
	return path
}
