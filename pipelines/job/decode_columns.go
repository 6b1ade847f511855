package job

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mullion/mullion/transforms/spec"
)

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
