package job

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/transforms/spec"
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
		if d.expect(n, path, list, "start each item with a -") {
			v.Set(reflect.MakeSlice(t, len(n.items), len(n.items)))
			for i, item := range n.items {
				d.value(v.Index(i), item, d.enter(path, strconv.Itoa(i), item.line), enum)
			}
		}
	case t.Kind() == reflect.Map:
		if d.expect(n, path, mapping, "write NAME: VALUE for each") {
			v.Set(reflect.MakeMap(t))
			for _, e := range n.entries {
				item := reflect.New(t.Elem()).Elem()
				before := len(d.found)
				d.value(item, e.value, d.enter(path, e.key, e.line), enum)
				if len(d.found) == before {
					v.SetMapIndex(reflect.ValueOf(e.key), item)
				}
			}
		}
	default:
		d.scalar(v, n, path, enum)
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

func (d *decoder) settings(v reflect.Value, n *node, path string) {
	settings := settingsOf(v.Type())
	names := make([]string, len(settings))
	for i, s := range settings {
		names[i] = s.name
	}
	if !d.expect(n, path, mapping, "write KEY: VALUE pairs with the keys "+strings.Join(names, ", ")) {
		return
	}
	given := map[string]bool{}
	for _, e := range n.entries {
		if path == "" && strings.HasPrefix(e.key, anchorPrefix) {
			continue
		}
		i := slices.Index(names, e.key)
		if i < 0 {
			if i = d.unknownKey(e, path, names); i < 0 || n.has(names[i]) {
				continue
			}
		}
		s := settings[i]
		at := d.enter(path, s.name, e.line)
		if e.value.kind != null {
			given[s.name] = true
			d.setting(v, s, e.value, at)
		}
	}
	for _, s := range settings {
		at := join(path, s.name)
		mayBeInherited := d.hasAggregations && s.isOfAggregation()
		if s.required && !given[s.name] && !mayBeInherited && !slices.Contains(d.unread, at) {
			d.fail(cmp.Or(d.lines[at], d.lines[path]), at, "it is missing; %s", wanted(s))
		}
	}
}

// setting reads one key of the section v.
func (d *decoder) setting(v reflect.Value, s setting, n *node, path string) {
	if s.byName == "" || !d.hasAggregations {
		d.value(v.FieldByIndex(s.field.Index), n, path, s.enum)
	} else if d.expect(n, path, mapping, "the job has aggregations, so write NAME: and then the list of each") {
		d.value(v.FieldByName(s.byName), n, path, s.enum)
	}
}

func wanted(s setting) string {
	if len(s.enum) > 0 {
		return "choose from " + strings.Join(s.enum, ", ")
	}
	return fmt.Sprintf("add it (%s)", strings.TrimSuffix(s.doc, "."))
}

// unknownKey reports e, and returns the index of the name that was probably meant, or -1.
// Reading the value under that name finds its mistakes too, and saves calling it missing.
func (d *decoder) unknownKey(e entry, path string, names []string) int {
	if e.key == "<<" && e.value.problem != "" {
		d.fail(e.line, cmp.Or(path, e.key), "%s", e.value.problem)
		return -1
	}
	remedy := mistake.Suggest(e.key, names)
	meant := slices.IndexFunc(names, func(name string) bool { return strings.Contains(remedy, strconv.Quote(name)) })
	if home := homeOf(e.key, jobType, ""); home != "" {
		name, _ := splitPath(path)
		isShared := !slices.ContainsFunc(settingsOf(aggregationType), func(s setting) bool {
			return strings.HasPrefix(home+".", s.name+".")
		})
		if name != "" && !isShared {
			home = aggregationPath(name, home)
		}
		remedy, meant = "it belongs at "+home+", so check its indentation", -1
		if name != "" && isShared {
			remedy = "the aggregations share it, so give it at the top level, as " + home
		}
		d.unread = append(d.unread, home)
	}
	d.found = append(d.found, Mistake{e.line, join(path, e.key), "there is no such key; " + remedy})
	return meant
}

// homeOf returns the path of the one setting in t that is called key, or "" if there is none or several.
func homeOf(key string, t reflect.Type, path string) string {
	var homes []string
	walkSettings(t, path, func(path string, s setting) {
		if s.name == key && !strings.Contains(path, "[]") {
			homes = append(homes, join(path, key))
		}
	})
	if len(homes) != 1 {
		return ""
	}
	return homes[0]
}

func (d *decoder) text(n *node, path string) string {
	var text string
	d.scalar(reflect.ValueOf(&text).Elem(), n, path, nil)
	return text
}

func (d *decoder) scalar(v reflect.Value, n *node, path string, enum []string) bool {
	remedy := "if it is text, " + quoteIt
	if n.kind == null {
		remedy = "give it a value, or remove it"
	}
	if !d.expect(n, path, scalar, remedy) {
		return false
	}
	problem := setScalar(v, strings.TrimRight(n.text, "\n"), enum)
	if problem != "" {
		d.fail(n.line, path, "%q is not %s", n.text, problem)
	}
	return problem == ""
}

// setScalar stores text in v or, if it cannot, says what text should have been.
func setScalar(v reflect.Value, text string, enum []string) string {
	lower := strings.ToLower(text)
	switch {
	case v.Kind() == reflect.Int:
		number, err := strconv.ParseInt(text, 10, 32)
		if err != nil || number < 0 {
			return "a whole number from 0 to 2147483647; write one such as 10"
		}
		v.SetInt(number)
	case v.Kind() == reflect.Float64:
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return "a number; write one such as 0.5"
		}
		v.SetFloat(number)
	case v.Kind() == reflect.Bool:
		if lower != "true" && lower != "false" {
			return "a truth value; write true or false"
		}
		v.SetBool(lower == "true")
	case len(enum) == 0:
		v.SetString(text)
	case slices.Contains(enum, lower):
		v.SetString(lower)
	default:
		return "one of the choices; " + mistake.Suggest(text, enum)
	}
	return ""
}

// columns reads a map of name to expression or, for group columns, field paths and such maps.
func (d *decoder) columns(n *node, path string) []spec.Column {
	var columns []spec.Column
	add := func(name string, value *node, line int) {
		at := d.enter(path, strconv.Itoa(len(columns)), line)
		if name != "" {
			at = d.enter(path, name, line)
		}
		before := len(d.found)
		column := spec.Column{Name: name, Expr: d.text(value, at)}
		switch {
		case len(d.found) == before:
			if name == "" {
				d.enter(path, column.Expr, line)
				d.enter(path, column.Expr[strings.LastIndexByte(column.Expr, '.')+1:], line)
			}
		case name == "" || slices.ContainsFunc(columns, func(c spec.Column) bool { return c.Name == name }):
			return
		case namesOptional(path): // An unread column keeps its name, so that what uses it is not blamed.
			column.Expr = "unread"
		default:
			column.Expr = "count()"
		}
		columns = append(columns, column)
	}
	items := n.items
	if n.kind != list {
		items = []*node{n}
	}
	for _, item := range items {
		if item.kind != mapping && namesOptional(path) {
			add("", item, item.line)
		} else if d.expect(item, path, mapping, namingRemedy(path)) {
			for _, e := range item.entries {
				add(e.key, e.value, e.line)
			}
		}
	}
	return columns
}

func namingRemedy(path string) string {
	_, setting := splitPath(path)
	switch {
	case setting == "unnest":
		return "name the items of each list, as in unnest: {item: items}"
	case strings.HasSuffix(setting, ".match"):
		return "give the table's column and the expression that it must equal, as in match: {sku: item.sku}"
	}
	return "name each column, as in total: sum(amount)"
}

// appendJSON keeps the digits of a number as they were written, however many there are.
func (d *decoder) appendJSON(dst []byte, n *node, path string) []byte {
	d.expect(n, path, n.kind, "")
	switch n.kind {
	case list:
		dst = append(dst, '[')
		for _, item := range n.items {
			dst = append(d.appendJSON(dst, item, path), ',')
		}
		return append(dst[:len(dst)-min(len(n.items), 1)], ']')
	case mapping:
		dst = append(dst, '{')
		for _, e := range n.entries {
			dst = append(d.appendJSON(append(appendQuoted(dst, e.key), ':'), e.value, path), ',')
		}
		return append(dst[:len(dst)-min(len(n.entries), 1)], '}')
	case scalar:
		if literal := strings.ToLower(n.text); !n.quoted && json.Valid([]byte(literal)) {
			return append(dst, literal...)
		}
		return appendQuoted(dst, n.text)
	default:
		return append(dst, "null"...)
	}
}

func appendQuoted(dst []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string always marshals.
	return append(dst, quoted...)
}
