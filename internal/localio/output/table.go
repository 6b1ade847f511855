package output

import (
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/transforms/record"
)

// table lays rows out for a person. Rows may keep coming, so columns only ever widen.
type table struct {
	schema record.Schema
	widths []int
}

func (t *table) render(rows []byte) (text []byte) {
	var lines [][]string
	header := append(columnNames(t.schema), "")
	for row := range t.schema.Rows(rows) {
		start, end := row.Bounds()
		var line []string
		for _, v := range append([]record.Value{start, end}, row.Values...) {
			if line = append(line, term.Safe(v.String())); v.IsNull() {
				line[len(line)-1] = "NULL"
			}
		}
		note := ""
		if row.Deleted {
			note = "(withdrawn)"
		} else if row.Partial {
			note = "(partial)"
		}
		lines = append(lines, append(line, note))
	}
	if t.widths == nil && len(lines) > 0 {
		t.widths, lines = make([]int, len(header)), append([][]string{header}, lines...)
	}
	for _, line := range lines {
		for i, cell := range line {
			t.widths[i] = max(t.widths[i], runewidth.StringWidth(cell))
		}
	}
	columns := t.schema.Columns()
	for _, line := range lines {
		for i, cell := range line {
			if line[i] = runewidth.FillRight(cell, t.widths[i]); i >= 2 && i-2 < len(columns) && columns[i-2].Kind.Numeric() {
				line[i] = runewidth.FillLeft(cell, t.widths[i])
			}
		}
		text = append(append(text, strings.TrimRight(strings.Join(line, "  "), " ")...), '\n')
	}
	return text
}
