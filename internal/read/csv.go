package read

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The cells are cut here, not by encoding/csv, because chunks of one file are
// read on all cores, and a stray quote must spoil only its own line.

// table is the layout of a delimited file.
type table struct {
	separator byte
	// mark is the decimal mark that the first rows use, or zero.
	mark   byte
	header []byte
	names  []string
}

// recordEnd returns the length of the record that data starts with, without its newline, or -1 if
// more data could change the answer. Quotes that never close well end at the first line's end.
func (t *table) recordEnd(data []byte, last bool) int {
	lineEnd := bytes.IndexByte(data, '\n')
	if lineEnd < 0 {
		if last {
			return len(data)
		}
		return -1
	}
	for from, end := 0, lineEnd; ; {
		open := bytes.IndexByte(data[from:end], '"')
		if open < 0 {
			return end
		}
		open += from
		if from = open + 1; !t.opensCell(data[:open]) {
			continue
		}
		if from = closingQuote(data, open) + 1; from > 0 && from <= end {
			continue
		}
		if end = from + bytes.IndexByte(data[from:], '\n'); from == 0 || end < from {
			if end = len(data); !last && len(data) <= MaxEventBytes {
				return -1
			}
		}
		if after := bytes.TrimLeft(data[from:end], " "); from == 0 || len(after) > 0 && after[0] != t.separator && after[0] != '\r' {
			return lineEnd
		}
	}
}

func (t *table) opensCell(before []byte) bool {
	before = bytes.TrimRight(before, " ")
	return len(before) == 0 || before[len(before)-1] == t.separator
}

// closingQuote returns the position of the quote that closes the one at data[open], or -1.
func closingQuote(data []byte, open int) int {
	for i := open + 1; i < len(data); i++ {
		if data[i] == '"' {
			if i+1 == len(data) || data[i+1] != '"' {
				return i
			}
			i++
		}
	}
	return -1
}

// cell reads the cell that starts at row[i], without the spaces around it. next is
// past the end of row after the last cell, and negative if the quotes are wrong.
func (t *table) cell(row []byte, i int) (text string, next int) {
	for i < len(row) && row[i] == ' ' {
		i++
	}
	if i < len(row) && row[i] == '"' {
		end := closingQuote(row, i)
		if end < 0 {
			return "", -1
		}
		for next = end + 1; next < len(row) && row[next] == ' '; {
			next++
		}
		if next < len(row) && row[next] != t.separator {
			return "", -1
		}
		return strings.ReplaceAll(view(row[i+1:end]), `""`, `"`), next + 1
	}
	if next = bytes.IndexByte(row[i:], t.separator); next < 0 {
		next = len(row) - i
	}
	end := i + next
	for end > i && row[end-1] == ' ' {
		end--
	}
	return view(row[i:end]), i + next + 1
}

func (t *table) cells(row []byte) (cells []string) {
	for i := 0; i >= 0 && i <= len(row); {
		var text string
		text, i = t.cell(row, i)
		cells = append(cells, text)
	}
	return cells
}

// isEvent reports whether a record is neither empty cells nor the header again, as joined files have it.
func (t *table) isEvent(row []byte) bool {
	for _, c := range row {
		if c != t.separator && c != ' ' && c != '"' {
			return !bytes.Equal(row, t.header)
		}
	}
	return false
}

// column returns the column that path names, or -1. Letter case matters only if two names differ by it.
func (t *table) column(path string) int {
	if i := slices.Index(t.names, path); i >= 0 {
		return i
	}
	return slices.IndexFunc(t.names, func(name string) bool { return sameName(name, path) })
}

var nameSpaces = strings.NewReplacer(" ", "_", "-", "_")

func sameName(a, b string) bool {
	return strings.EqualFold(nameSpaces.Replace(a), nameSpaces.Replace(b))
}

// Record reads an event that a chunk yielded.
func (d *Decoder) Record(c *Chunk, event []byte) error {
	if len(event) > MaxEventBytes {
		return fmt.Errorf("the event is larger than the limit of %d MB; only its start is kept", MaxEventBytes>>20)
	}
	if c.table == nil {
		return d.JSON(event)
	}
	if d.table != c.table {
		d.useTable(c.table)
	}
	column := 0
	for i := 0; i <= len(event); column++ {
		var text string
		if text, i = d.table.cell(event, i); i < 0 {
			return errors.New(`a quoted cell does not end where it should; write a quote inside one as ""`)
		}
		if column >= len(d.columns) {
			if text != "" {
				return fmt.Errorf("the row has more cells than the header's %d; quote any cell that holds %q", len(d.columns), d.table.separator)
			}
		} else if token := d.columns[column]; token >= 0 {
			d.tokens[token].text = text
		}
	}
	if column < len(d.columns) {
		return fmt.Errorf("the row has %d cells where the header has %d", column, len(d.columns))
	}
	for _, twin := range d.twins {
		d.tokens[twin[0]].text = d.tokens[twin[1]].text
	}
	return nil
}

func (d *Decoder) useTable(t *table) {
	d.reset()
	d.table, d.columns, d.twins = t, slices.Repeat([]int{-1}, len(t.names)), nil
	for i, path := range d.paths {
		column := t.column(path)
		if column < 0 {
			continue
		}
		d.tokens[i].kind, d.tokens[i].seen = cellToken, true
		if d.columns[column] >= 0 {
			d.twins = append(d.twins, [2]int{i, d.columns[column]})
		} else {
			d.columns[column] = i
		}
	}
	for _, name := range t.names {
		d.noteName(name)
	}
}

var startsLikeNumber = regexp.MustCompile(`^[-+.]?\d`)

// findTable picks the separator and the header among a file's first lines, which may hold a title.
// The header is the line with the most wanted names and then, as far as the rows below agree, the most names.
func findTable(head []byte, wanted []string) (best *table, body, line int, err error) {
	const mostTitleLines = 50
	bestScore := -1
	for _, separator := range []byte(",;\t|") {
		probe, rows, ends := &table{separator: separator}, [][]byte{}, []int{}
		for at := 0; at < len(head) && len(rows) <= mostTitleLines; {
			end := at + probe.recordEnd(head[at:], true)
			if row := bytes.TrimSuffix(head[at:end], []byte("\r")); probe.isEvent(row) {
				rows, ends = append(rows, row), append(ends, min(end+1, len(head)))
			}
			at = end + 1
		}
		for i, row := range rows {
			t := &table{separator: separator, header: bytes.Clone(row)}
			t.names = t.cells(t.header)
			if score := t.score(wanted, rows[min(i+1, len(rows)-1)]); score > bestScore {
				best, body, bestScore = t, ends[i], score
			}
		}
	}
	if best == nil {
		return &table{separator: ','}, 0, 1, nil
	}
	for len(best.names) > 1 && best.names[len(best.names)-1] == "" {
		best.names = best.names[:len(best.names)-1]
	}
	line = 1 + bytes.Count(head[:body], []byte("\n"))
	for _, path := range wanted {
		if i := best.column(path); i >= 0 && slices.Contains(best.names[i+1:], best.names[i]) {
			return nil, 0, 0, fmt.Errorf("the header has two columns named %q; rename one", best.names[i])
		}
	}
	best.findMark(head[body:])
	return best, body, line, nil
}

func (t *table) score(wanted []string, below []byte) (score int) {
	for _, path := range wanted {
		if t.column(path) >= 0 {
			score += 1 << 20
		}
	}
	if len(t.cells(below)) == len(t.names) {
		for _, name := range t.names {
			if name != "" && !startsLikeNumber.MatchString(name) {
				score++
			}
		}
	}
	return score
}

// findMark lets the numbers that can be read only one way vote. Between semicolons, any comma in a number is a decimal one.
func (t *table) findMark(body []byte) {
	const mostRows = 200
	votes := map[byte]int{}
	for _, row := range bytes.SplitN(body, []byte("\n"), mostRows+1)[:min(mostRows, bytes.Count(body, []byte("\n"))+1)] {
		for _, cell := range t.cells(bytes.TrimSpace(row)) {
			if !strings.ContainsAny(cell, ".,") {
				continue
			}
			comma, point := commaNumber.MatchString(cell), anyNumber.MatchString(cell) || pointNumber.MatchString(cell)
			switch {
			case point && !comma:
				votes['.']++
			case comma && strings.Contains(cell, ",") && (!point || t.separator == ';'):
				votes[',']++
			}
		}
	}
	if votes[','] > votes['.'] {
		t.mark = ','
	} else if votes['.'] > 0 {
		t.mark = '.'
	}
}
