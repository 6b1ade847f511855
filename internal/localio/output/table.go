package output

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/transforms/record"
)

// table lays rows out for a person. Rows may keep coming, so columns only ever widen.
type table struct {
	title  string
	schema record.Schema
	// repeatsHeader says that other tables may come between two calls of render.
	repeatsHeader bool
	widths        []int
}

func (t *table) render(rows []byte) (text []byte) {
	var lines [][]string
	for row := range t.schema.Rows(rows) {
		lines = append(lines, cellsOf(row))
	}
	if len(lines) == 0 {
		return nil
	}
	header := append(columnNames(t.schema), "")
	if t.widths == nil || t.repeatsHeader {
		lines = slices.Insert(lines, 0, header)
	}
	if t.widths == nil {
		t.widths = make([]int, len(header))
	}
	if t.repeatsHeader {
		text = []byte("\n" + t.title + "\n")
	}
	for _, line := range lines {
		for i, cell := range line {
			t.widths[i] = max(t.widths[i], runewidth.StringWidth(cell))
		}
	}
	for _, line := range lines {
		text = append(text, t.align(line)+"\n"...)
	}
	return text
}

// cellsOf returns a row's bounds, its values and a note.
func cellsOf(row *record.Row) (cells []string) {
	start, end := row.Bounds()
	for _, v := range append([]record.Value{start, end}, row.Values...) {
		cell := term.Safe(v.String())
		if v.IsNull() {
			cell = "NULL"
		}
		cells = append(cells, cell)
	}
	switch {
	case row.Deleted:
		return append(cells, "(withdrawn)")
	case row.Partial:
		return append(cells, "(partial)")
	}
	return append(cells, "")
}

// align puts numbers to the right of their columns, and all else to the left.
func (t *table) align(cells []string) string {
	columns := append(record.WindowColumns(), t.schema.Columns()...)
	for i, cell := range cells {
		if i < len(columns) && columns[i].Kind.Numeric() {
			cells[i] = runewidth.FillLeft(cell, t.widths[i])
		} else {
			cells[i] = runewidth.FillRight(cell, t.widths[i])
		}
	}
	return strings.TrimRight(strings.Join(cells, "  "), " ")
}
