// Package revisions finds the rows that stand once every revision is applied.
// A later row replaces the earlier one with the same window and key, and a tombstone removes it.
package revisions

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// View applies rows in the order in which they were written.
type View struct {
	schema record.Schema
	rows   map[string]record.Row
}

// NewView returns a view with no rows.
func NewView(schema record.Schema) *View {
	return &View{schema: schema, rows: map[string]record.Row{}}
}

// Apply takes the next row or tombstone.
func (v *View) Apply(row *record.Row) {
	id := idOf(v.schema, row)
	if row.Deleted {
		delete(v.rows, id)
		return
	}
	v.rows[id] = row.Clone()
}

// Has reports whether any row stands for the window and key of this one.
func (v *View) Has(row *record.Row) bool {
	_, found := v.rows[idOf(v.schema, row)]
	return found
}

// Rows returns the rows that stand, sorted by window and key.
func (v *View) Rows() []record.Row {
	ids := slices.SortedFunc(maps.Keys(v.rows), func(a, b string) int {
		rowA, rowB := v.rows[a], v.rows[b]
		return cmp.Or(cmp.Compare(rowA.Start, rowB.Start), cmp.Compare(rowA.End, rowB.End), cmp.Compare(a, b))
	})
	var rows []record.Row
	for _, id := range ids {
		rows = append(rows, v.rows[id])
	}
	return rows
}

func idOf(schema record.Schema, row *record.Row) string { return string(schema.AppendID(nil, row)) }
