package read

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/mullion/mullion/internal/column"
)

const separators = ",;\t|"

// ErrNoHeader is wrapped by the error for a delimited file whose columns have no names.
var ErrNoHeader = errors.New("the file has no header")

// findDialect works out the layout of a delimited file from its head. body is where the rows begin.
func findDialect(head []byte, q *Query) (d *dialect, body int, err error) {
	head = column.Pad(bytes.Clone(head))[:len(head)]
	wanted := q.Paths()
	names := wanted
	if len(q.Columns) > 0 {
		names = q.Columns
	}
	d, body = findHeader(head, names)
	found := d.countFound(names)
	switch {
	case isBinary(head) && (found == 0 || isBinary(d.header)):
		return nil, 0, errBinary
	case len(q.Columns) > 0 && found < len(q.Columns):
		body = 0
		d, err = namedDialect(head, q.Columns)
	case found == 0 && d.mayBeEvent() && findGrid(head, 0).beginsWithEvent():
		body = 0
		d = numberedDialect(findGrid(head, 0))
	case d.hasEventsAbove(head):
		body = 0
	}
	if err != nil {
		return nil, 0, err
	}
	d.marks = d.findMarks(head[body:])
	return d, body, d.checkNames(wanted)
}

// findHeader picks the separator and the header among a file's first lines, which may hold a title.
// The header is the line with the most wanted names and then, as far as the row below agrees, the most names.
func findHeader(head []byte, wanted []string) (best *dialect, body int) {
	best = &dialect{separator: ','}
	bestScore := -1
	bestHasEvents := false
	var bestTimes []string
	for _, separator := range []byte(separators) {
		rows, ends := firstRows(head, separator)
		for i, row := range rows {
			d := &dialect{separator: separator, header: row}
			d.names = d.cells(row)
			below := rows[min(i+1, len(rows)-1)]
			score := d.countFound(wanted)<<20 + d.countNames(below)
			wouldHideEvents := bestHasEvents && (d.widens(best) || d.hasTimeOf(best, bestTimes))
			if score > bestScore && !wouldHideEvents {
				bestHasEvents = d.countNames(below) > 1 && slices.ContainsFunc(d.cells(below), isTime)
				bestTimes = d.timesIn(below, wanted)
				best = d
				bestScore = score
				body = ends[i]
			}
		}
	}
	for len(best.names) > 1 && best.names[len(best.names)-1] == "" {
		best.names = best.names[:len(best.names)-1]
	}
	return best, body
}

// widens reports whether a header has all the names of an earlier one, as that of a joined file with more columns does.
// The events between the two are no title, and must not be skipped.
func (d *dialect) widens(earlier *dialect) bool {
	return d.separator == earlier.separator && d.countFound(earlier.names) == len(earlier.names)
}

// timesIn returns the wanted names whose cells hold times in a row.
func (d *dialect) timesIn(row []byte, wanted []string) (names []string) {
	cells := d.cells(row)
	for _, name := range wanted {
		if i := d.find(name); i >= 0 && i < len(cells) && isTime(cells[i]) {
			names = append(names, name)
		}
	}
	return names
}

// hasTimeOf reports whether a header names a column in which the events below an earlier one have their time.
func (d *dialect) hasTimeOf(earlier *dialect, times []string) bool {
	return d.separator == earlier.separator && d.countFound(times) > 0
}

// mayBeEvent reports whether what was taken for the header could be an event, perhaps with another separator.
func (d *dialect) mayBeEvent() bool {
	return len(d.names) == 1 || slices.ContainsFunc(d.names, isValue)
}

// hasEventsAbove reports whether the file begins with an event and not a title, as when its lines have been sorted.
func (d *dialect) hasEventsAbove(head []byte) bool {
	if len(d.names) < 2 {
		return false
	}
	g := newGrid(head, d.separator)
	return !g.isTitle(g.rows[0]) && g.width >= len(d.names) && g.beginsWithEvent()
}

func (d *dialect) checkNames(wanted []string) error {
	if d.isNumbered && len(wanted) > 0 {
		return fmt.Errorf("%w; name its %d columns in the job, as in columns: [%s, …]",
			ErrNoHeader, len(d.names), wanted[0])
	}
	for _, path := range wanted {
		if i := d.find(path); i >= 0 && slices.Contains(d.names[i+1:], d.names[i]) {
			return fmt.Errorf("the header has two columns named %q; rename one", d.names[i])
		}
	}
	return nil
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

func (d *dialect) countFound(wanted []string) (count int) {
	for _, path := range wanted {
		if d.find(path) >= 0 {
			count++
		}
	}
	return count
}

// countNames counts the cells of the header that look like names, if the row below has as many.
func (d *dialect) countNames(below []byte) (count int) {
	if len(d.cells(below)) != len(d.names) {
		return 0
	}
	for _, name := range d.names {
		if name != "" && !startsLikeNumber.MatchString(name) {
			count++
		}
	}
	return count
}
