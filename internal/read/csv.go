package read

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/column"
)

// The cells are cut here, not by encoding/csv, because chunks of one file are
// read on all cores, and a stray quote must spoil only its own line.

// dialect is the layout of a delimited file.
type dialect struct {
	separator byte
	header    []byte
	names     []string
	// marks holds the decimal mark of each column, as the first rows show it. It is zero where they do not.
	marks []byte
	// isGiven says that the names are the job's, and isNumbered that they are made up. The file then has no header.
	isGiven, isNumbered bool
}

// namer says what gave the names, for a message.
func (d *dialect) namer() string {
	if d.isGiven {
		return "columns"
	}
	return "the header"
}

// findByte returns the position of the first c from i on, or end if there is none before that.
// data has room for padding. Cells are so short that this beats bytes.IndexByte.
func findByte(data []byte, i, end int, c byte) int {
	for pattern := ones * uint64(c); i < end; i += 8 {
		if marks := marksOf(column.Word(data, i), pattern); marks != 0 {
			return min(i+column.FirstMarked(marks), end)
		}
	}
	return end
}

// closingQuote returns the position of the quote that closes the one at data[open], or end.
func closingQuote(data []byte, open, end int) (closing int, kind tokenKind) {
	kind = cellToken
	closing = findByte(data, open+1, end, '"')
	for closing+1 < end && data[closing+1] == '"' {
		kind = escapedCellToken
		closing = findByte(data, closing+2, end, '"')
	}
	return closing, kind
}

// cell reads the cell that starts at data[i], without the spaces around it. The row ends at end.
// next is past that after the last cell, and invalid if the quotes are wrong.
func (d *dialect) cell(data []byte, i, end int) (cell token, next int) {
	for i < end && data[i] == ' ' {
		i++
	}
	if i < end && data[i] == '"' {
		return d.quotedCell(data, i, end)
	}
	separator := findByte(data, i, end, d.separator)
	last := separator
	for last > i && data[last-1] == ' ' {
		last--
	}
	return newCell(i, last, cellToken), separator + 1
}

func (d *dialect) quotedCell(data []byte, open, end int) (cell token, next int) {
	closing, kind := closingQuote(data, open, end)
	separator := closing + 1
	for separator < end && data[separator] == ' ' {
		separator++
	}
	if closing == end || separator < end && data[separator] != d.separator {
		return token{}, invalid
	}
	return newCell(open+1, closing, kind), separator + 1
}

func newCell(start, end int, kind tokenKind) token {
	if start == end {
		kind = nullToken
	}
	return token{column.SpanOf(start, end), kind}
}

func undoubleQuotes(cell string) string { return strings.ReplaceAll(cell, `""`, `"`) }

// cells returns a copy of a row's cells. It stops, with an empty one, where the quotes are wrong.
func (d *dialect) cells(row []byte) (cells []string) {
	data := column.Pad(bytes.Clone(row))
	for i := 0; i != invalid && i <= len(row); {
		var cell token
		cell, i = d.cell(data, i, len(row))
		text := cell.In(data)
		if cell.kind == escapedCellToken {
			text = undoubleQuotes(text)
		}
		cells = append(cells, text)
	}
	return cells
}

// isEvent reports whether a row is neither empty cells nor the header again, as joined files have it.
func (d *dialect) isEvent(row []byte) bool {
	for _, c := range row {
		if c != d.separator && c != ' ' && c != '"' {
			return !bytes.Equal(row, d.header)
		}
	}
	return false
}

// csvScanner notes where the wanted cells are.
type csvScanner struct {
	*dialect
	// row holds the cells of one row, and cellOf the number of the cell for each slot, or -1.
	row    []token
	cellOf []int
	layout RowLayout
	// time is the number of the cell by which another header shows, or -1.
	time int
}

func (r *Reader) newCSVScanner(d *dialect) *csvScanner {
	s := &csvScanner{
		dialect: d,
		row:     make([]token, len(d.names)),
		cellOf:  slices.Repeat([]int{-1}, r.top.width),
		layout:  d.rowLayout(),
		time:    d.timeCell(r.query),
	}
	r.survey.noteNames(d.names)
	for _, p := range r.query.places {
		if cell := d.find(p.path); p.table == 0 && cell >= 0 {
			s.cellOf[p.slot] = cell
			r.survey.found[p.number] = true
		}
	}
	return s
}

func (r *Reader) isReadingCSV() bool {
	chunk, isText := r.records.(*Chunk)
	return isText && chunk.dialect != nil
}

func (r *Reader) scanCSV(c *Chunk) {
	d := c.dialect
	if r.csv == nil || r.csv.dialect != d {
		r.csv = r.newCSVScanner(d)
	}
	s := r.csv
	for event, span := range c.events {
		if err := s.cut(r.data, span); err != nil {
			r.fail(event, err)
		} else {
			s.give(r.top.row(event))
		}
		if s.mayBeHeader() {
			r.refuseOtherColumns(c, event)
		}
	}
}

// give fills an event's tokens from the row that was last cut.
func (s *csvScanner) give(tokens []token) {
	for slot, cell := range s.cellOf {
		if cell >= 0 {
			tokens[slot] = s.row[cell]
		}
	}
}

// cut fills in s.row, or says how the row does not fit the header.
func (s *csvScanner) cut(data []byte, row column.Span) error {
	i, end := int(row.Start), int(row.End)
	count := 0
	for ; ; count++ {
		i, count = cutPlainCells(s.row, count, data, i, end, s.separator)
		if i > end {
			break
		}
		var cell token
		cell, i = s.cell(data, i, end)
		switch {
		case i == invalid:
			return errors.New(`a quoted cell does not end where it should; write a quote inside one as ""`)
		case count < len(s.row):
			s.row[count] = cell
		case cell.kind != nullToken:
			return fmt.Errorf("the row has more cells than the %d that %s has; quote any cell that holds %q",
				len(s.row), s.namer(), s.separator)
		}
	}
	if count < len(s.row) {
		return fmt.Errorf("the row has %d cells where %s has %d", count, s.namer(), len(s.row))
	}
	return nil
}

// cutPlainCells fills in the row from a cell on, up to the first that has quotes or spaces at an edge, or no text.
// It returns where that starts, and its number. Since it calls nothing, its state stays in registers.
func cutPlainCells(row []token, count int, data []byte, i, end int, separator byte) (int, int) {
	pattern := ones * uint64(separator)
	for ; uint(count) < uint(len(row)) && i < end; count++ {
		next := i
		marks := marksOf(column.Word(data, next), pattern)
		for marks == 0 && next < end {
			next += 8
			marks = marksOf(column.Word(data, next), pattern)
		}
		next = min(next+column.FirstMarked(marks), end)
		if next == i || column.Byte(data, i) <= '"' || column.Byte(data, next-1) == ' ' {
			break
		}
		row[count] = token{column.SpanOf(i, next), cellToken}
		i = next + 1
	}
	return i, count
}

// find returns the number of the cell that path names, or -1. Letter case matters only if two names differ by it.
func (d *dialect) find(path string) int {
	if i := slices.Index(d.names, path); i >= 0 {
		return i
	}
	return slices.IndexFunc(d.names, func(name string) bool { return sameName(name, path) })
}

var nameSpaces = strings.NewReplacer(" ", "_", "-", "_")

func sameName(a, b string) bool {
	return strings.EqualFold(nameSpaces.Replace(a), nameSpaces.Replace(b))
}
