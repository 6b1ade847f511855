package read

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/column"
)

// findHeader picks the separator and the header among a file's first lines, which may hold a title.
// The header is the line with the most wanted names and then, as far as the row below agrees, the most names.
// body is where the rows begin.
func findHeader(head []byte, wanted []string) (best *dialect, body int, err error) {
	head = column.Pad(bytes.Clone(head))[:len(head)]
	bestScore := -1
	for _, separator := range []byte(",;\t|") {
		rows, ends := firstRows(head, separator)
		for i, row := range rows {
			d := &dialect{separator: separator, header: row}
			d.names = d.cells(row)
			score := d.score(wanted, rows[min(i+1, len(rows)-1)])
			if score > bestScore {
				best = d
				bestScore = score
				body = ends[i]
			}
		}
	}
	if best == nil {
		return &dialect{separator: ','}, 0, nil
	}
	for len(best.names) > 1 && best.names[len(best.names)-1] == "" {
		best.names = best.names[:len(best.names)-1]
	}
	for _, path := range wanted {
		if i := best.find(path); i >= 0 && slices.Contains(best.names[i+1:], best.names[i]) {
			return nil, 0, fmt.Errorf("the header has two columns named %q; rename one", best.names[i])
		}
	}
	best.mark = best.findMark(head[body:])
	return best, body, nil
}

// firstRows returns the rows that could be the header, and where the line after each begins.
func firstRows(head []byte, separator byte) (rows [][]byte, ends []int) {
	const mostTitleLines = 50
	cutter := rowCutter{dialect: &dialect{separator: separator}, data: head, atEOF: true}
	for start := 0; start < len(head) && len(rows) <= mostTitleLines; {
		end := cutter.rowEnd(start)
		row := bytes.TrimSuffix(head[start:end], []byte("\r"))
		if cutter.isEvent(row) {
			rows = append(rows, row)
			ends = append(ends, min(end+1, len(head)))
		}
		start = end + 1
	}
	return rows, ends
}

var startsLikeNumber = regexp.MustCompile(`^[-+.]?\d`)

func (d *dialect) score(wanted []string, below []byte) (score int) {
	for _, path := range wanted {
		if d.find(path) >= 0 {
			score += 1 << 20
		}
	}
	if len(d.cells(below)) != len(d.names) {
		return score
	}
	for _, name := range d.names {
		if name != "" && !startsLikeNumber.MatchString(name) {
			score++
		}
	}
	return score
}

// findMark lets the numbers that can be read only one way vote.
func (d *dialect) findMark(body []byte) byte {
	const mostRows = 200
	votes := map[byte]int{}
	rows := bytes.SplitN(body, []byte("\n"), mostRows+1)
	for _, row := range rows[:min(mostRows, len(rows))] {
		for _, cell := range d.cells(bytes.TrimSpace(row)) {
			votes[d.markOf(cell)]++
		}
	}
	switch {
	case votes[','] > votes['.']:
		return ','
	case votes['.'] > 0:
		return '.'
	}
	return 0
}

// markOf returns the decimal mark that a cell shows, or zero.
// Between semicolons, any comma in a number is a decimal one.
func (d *dialect) markOf(cell string) byte {
	if !strings.ContainsAny(cell, ".,") {
		return 0
	}
	comma := commaNumber.MatchString(cell)
	point := anyNumber.MatchString(cell) || pointNumber.MatchString(cell)
	switch {
	case point && !comma:
		return '.'
	case comma && strings.Contains(cell, ",") && (!point || d.separator == ';'):
		return ','
	}
	return 0
}
