package read

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/read/numeral"
)

// 1,234 and 1.234 can each be read in two ways. The numbers that can be read only one way vote on the decimal mark:
// those of the same column or, if it has none, those of the other columns.

// markVotes counts the numbers that show each mark. doubtful counts those, such as 1,234, whose comma may be either.
type markVotes struct{ point, comma, doubtful int }

func (v *markVotes) add(cell string) {
	if !strings.ContainsAny(cell, ".,") {
		return
	}
	point, comma := numeral.FitsPoint(cell), numeral.FitsComma(cell)
	switch {
	case point && !comma:
		v.point++
	case comma && !point && !numeral.IsAddress(cell):
		v.comma++
	case comma && strings.Contains(cell, ","):
		v.doubtful++
	}
}

// winner is zero if there are no votes.
func (v markVotes) winner() byte {
	switch {
	case v.comma > v.point:
		return ','
	case v.point > 0:
		return '.'
	}
	return 0
}

func (d *dialect) findMarks(body []byte) []byte {
	const mostRows = 200
	votes := make([]markVotes, len(d.names))
	rows := bytes.SplitN(body, []byte("\n"), mostRows+1)
	for _, row := range rows[:min(mostRows, len(rows))] {
		cells := d.cells(bytes.TrimSuffix(row, []byte("\r")))
		for i, cell := range cells[:min(len(cells), len(votes))] {
			votes[i].add(cell)
		}
	}
	ofFile := d.markOfFile(votes)
	marks := make([]byte, len(votes))
	for i, v := range votes {
		marks[i] = cmp.Or(v.winner(), ofFile)
	}
	return marks
}

// markOfFile takes the votes of each column. Spreadsheets put semicolons between cells where the decimal mark is a
// comma. So there even a doubtful comma speaks for that mark, and a point is never assumed.
func (d *dialect) markOfFile(columns []markVotes) byte {
	hasPoint := slices.ContainsFunc(columns, func(v markVotes) bool { return v.winner() == '.' })
	hasComma := slices.ContainsFunc(columns, func(v markVotes) bool {
		return v.winner() == ',' || v.winner() == 0 && v.doubtful > 0 && d.separator == ';'
	})
	switch {
	case hasPoint && hasComma:
		return numeral.EitherMark
	case hasPoint:
		return '.'
	case hasComma:
		return ','
	case d.separator == ';':
		return numeral.EitherMark
	}
	return 0
}

var markNames = map[byte]string{'.': "point", ',': "comma", numeral.EitherMark: "either"}

// nameMarks gives one name if all the columns have the same mark, and otherwise one for each.
func nameMarks(marks []byte) string {
	if len(slices.Compact(slices.Clone(marks))) == 1 {
		return markNames[marks[0]]
	}
	names := make([]string, len(marks))
	for i, mark := range marks {
		names[i] = markNames[mark]
	}
	return strings.Join(names, ",")
}

// marksNamed undoes nameMarks.
func marksNamed(text string, columns int) []byte {
	names := strings.Split(text, ",")
	marks := make([]byte, columns)
	for i := range marks {
		for mark, name := range markNames {
			if name == names[i%len(names)] {
				marks[i] = mark
			}
		}
	}
	return marks
}

// markAt returns the mark of the column at a place, or zero if that is none.
func (s *csvScanner) markAt(p *Place) byte {
	if p == nil || p.table != 0 || s.cellOf[p.slot] < 0 {
		return 0
	}
	return s.marks[s.cellOf[p.slot]]
}

// useMarkAt comes before the numbers at a place are converted.
func (r *Reader) useMarkAt(p *Place) {
	r.columnMark = 0
	if r.isReadingCSV() {
		r.columnMark = r.csv.markAt(p)
	}
}

// useMarkOf comes after useMarkAt, and before the number of one event is converted.
func (r *Reader) useMarkOf(p *Place, event int32) {
	if r.looseRows == nil {
		return
	}
	r.columnMark = 0
	if row := r.looseRows[r.Scanned(event)]; row != nil {
		r.columnMark = row.markAt(p)
	}
}
