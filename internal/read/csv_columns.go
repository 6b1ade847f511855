package read

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mullion/mullion/internal/read/numeral"
)

// grid is a file's first rows, as one separator cuts them.
type grid struct {
	separator byte
	rows      [][]string
	// width is the number of cells in the rows that have most of them.
	width int
}

func newGrid(head []byte, separator byte) grid {
	g := grid{separator: separator}
	d := dialect{separator: separator}
	cellsByWidth := map[int]int{}
	rows, _ := firstRows(head, separator)
	for _, row := range rows {
		cells := d.cells(row)
		g.rows = append(g.rows, cells)
		cellsByWidth[len(cells)] += len(cells)
		if cellsByWidth[len(cells)] > cellsByWidth[g.width] {
			g.width = len(cells)
		}
	}
	return g
}

// findGrid picks the separator with no header to go by. It is the one that gives the most rows so many columns,
// which is zero if unknown, and then the most cells with no sign of another separator.
func findGrid(head []byte, columns int) (best grid) {
	bestScore := -1
	for _, separator := range []byte(separators) {
		g := newGrid(head, separator)
		score := g.cleanCells()
		if columns > 0 {
			score += g.fitting(columns) << 20
		}
		if score > bestScore {
			best = g
			bestScore = score
		}
	}
	return best
}

// fitting counts the rows that have so many cells, and perhaps empty ones after those.
func (g grid) fitting(columns int) (count int) {
	for _, row := range g.rows {
		if len(row) >= columns && strings.Join(row[columns:], "") == "" {
			count++
		}
	}
	return count
}

func (g grid) cleanCells() (count int) {
	for _, row := range g.rows {
		for _, cell := range row {
			isClean := cell != "" && !strings.ContainsAny(cell, separators+`"`) || numeral.FitsComma(cell)
			if isClean && len(row) == g.width {
				count++
			}
		}
	}
	return count
}

// Every event has a time, and so a value: a number or a time. Few names of columns are either.
var (
	timePattern  = lazyPattern(`\d:\d\d|^\d{9}|\d[-/.]\d\d?[-/.]\d`)
	valuePattern = lazyPattern(`\d:\d\d|^[-+.]?\d|\b\d{4}\b`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func isTime(cell string) bool { return timePattern().MatchString(cell) }

func isValue(cell string) bool { return valuePattern().MatchString(cell) }

// beginsWithEvent reports whether the first row has a time where the others do or, in the columns
// that mostly hold values, a row of values comes before any name.
func (g grid) beginsWithEvent() bool {
	rows := slices.DeleteFunc(slices.Clone(g.rows), g.isTitle)
	if len(rows) == 0 {
		return false
	}
	if slices.ContainsFunc(rows[0], isTime) { // Above other values, a date is the name of a column.
		return slices.ContainsFunc(columnsOf(rows, isTime), func(i int) bool { return isTime(rows[0][i]) })
	}
	columns := columnsOf(rows, isValue)
	for _, row := range rows {
		isName := func(i int) bool { return !isValue(row[i]) && !IsMissing(row[i]) }
		if slices.ContainsFunc(columns, isName) {
			return false
		}
		if !slices.ContainsFunc(columns, func(i int) bool { return IsMissing(row[i]) }) {
			break
		}
	}
	return len(columns) > 0
}

// isTitle allows for the empty cells that a spreadsheet pads a title with.
func (g grid) isTitle(row []string) bool {
	return len(row) != g.width || g.width > 1 && strings.Join(row[1:], "") == ""
}

// columnsOf returns the columns in which at least half of the cells are of some kind.
func columnsOf(rows [][]string, isOfKind func(cell string) bool) (columns []int) {
	for i := range rows[0] {
		count := 0
		for _, row := range rows {
			if isOfKind(row[i]) {
				count++
			}
		}
		if 2*count >= len(rows) {
			columns = append(columns, i)
		}
	}
	return columns
}

// namedDialect is for a file whose columns the job names. Should the file have that header, it is not an event.
func namedDialect(head []byte, names []string) (*dialect, error) {
	g := findGrid(head, len(names))
	if len(g.rows) > 0 && g.fitting(len(names)) == 0 {
		return nil, fmt.Errorf("columns has %d names, but the rows have %d cells; give a name for each, in order",
			len(names), g.width)
	}
	header := strings.Join(names, string(g.separator))
	return &dialect{separator: g.separator, names: names, header: []byte(header), isGiven: true}, nil
}

// numberedDialect makes up names for the columns of a file that has no header.
func numberedDialect(g grid) *dialect {
	d := &dialect{separator: g.separator, isNumbered: true}
	for i := range g.width {
		d.names = append(d.names, "column_"+strconv.Itoa(i+1))
	}
	return d
}
