package job

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mullion/mullion/internal/mistake"
)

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
			i = d.unknownKey(e, path, names)
			if i < 0 || n.has(names[i]) {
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
		remedy = "it belongs at " + home + ", so check its indentation"
		meant = -1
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
