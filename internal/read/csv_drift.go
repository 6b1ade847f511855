package read

import (
	"fmt"
	"slices"
	"strings"
)

// Joined files may each have other columns. A headerSearch finds only a header with the same names, since it must be
// quick. Any other shows when the rows are scanned, as one whose cell for the time holds that column's name.

// timeCell returns the number of the cell of a query's first field, which in a job is its time, or -1.
func (d *dialect) timeCell(q *Query) int {
	if len(q.Fields) == 0 {
		return -1
	}
	field := q.Fields[0]
	if len(field.Parts) > 0 {
		field = field.Parts[0]
	}
	return d.find(field.Path)
}

// mayBeHeader is asked of every row that has been cut, so it looks only at a length.
func (s *csvScanner) mayBeHeader() bool {
	return s.time >= 0 && s.row[s.time].Len() == len(s.names[s.time])
}

// refuseOtherColumns fails the file at a header whose rows would be misread under the first one.
func (r *Reader) refuseOtherColumns(c *Chunk, event int) {
	if r.err != nil || c.isFirst && event == 0 { // That may be a row of labels or units.
		return
	}
	first := c.dialect
	cell := r.csv.row[r.csv.time] // It is an earlier row's, if this one was cut short.
	if int(cell.End) > len(r.data) || !strings.EqualFold(cell.In(r.data), first.names[r.csv.time]) {
		return
	}
	other := &dialect{names: first.cells(c.Payload(event))}
	isHeader := r.csv.time < len(other.names) && sameName(other.names[r.csv.time], first.names[r.csv.time])
	if !isHeader || len(other.names) < len(first.names) { // Shorter rows are rejected.
		return
	}
	paths := r.query.Paths()
	moved := slices.IndexFunc(paths, func(path string) bool {
		was, is := first.find(path), other.find(path)
		return was != is && (was >= 0 || len(other.names) == len(first.names))
	})
	if moved >= 0 {
		r.err = fmt.Errorf("%s: this line is a header with other columns, so %q would be misread "+
			"in the rows below it; split the file here, and give the parts as separate inputs", c.Origin(event), paths[moved])
	}
}

// Err says why a file that has been scanned cannot be trusted. What was read of it must then be dropped.
func (r *Reader) Err() error { return r.err }
