package read

import (
	"bytes"
	"strings"

	"github.com/mullion/mullion/internal/column"
)

// RowLayout is what it takes to read a row of CSV away from its file. Its fields are as in a record.Reject.
type RowLayout struct{ Header, DecimalMark string }

// RowLayout returns the zero value unless an event came from a row of CSV.
func (r *Reader) RowLayout(event int32) RowLayout {
	if r.isReadingCSV() {
		return r.csv.layout
	}
	if row := r.looseRows[r.Scanned(event)]; row != nil {
		return row.layout
	}
	return RowLayout{}
}

// rowLayout quotes a name that holds any separator, so that the header itself shows which is the file's.
func (d *dialect) rowLayout() RowLayout {
	cells := make([]string, len(d.names))
	for i, name := range d.names {
		cells[i] = name
		if strings.ContainsAny(name, separators+"\"\r\n") || name != strings.TrimSpace(name) {
			cells[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
	}
	return RowLayout{Header: strings.Join(cells, string(d.separator)), DecimalMark: nameMarks(d.marks)}
}

// dialect undoes rowLayout. As in a file, a job's columns outrank a header that lacks them.
func (l RowLayout) dialect(columns []string) *dialect {
	d := &dialect{separator: firstSeparator(l.Header)}
	d.names = d.cells([]byte(l.Header))
	if d.countFound(columns) < len(columns) {
		d.names = columns
		d.isGiven = true
	}
	d.marks = marksNamed(l.DecimalMark, len(d.names))
	return d
}

func firstSeparator(header string) byte {
	isQuoted := false
	for _, c := range []byte(header) {
		if c == '"' {
			isQuoted = !isQuoted
		} else if !isQuoted && strings.IndexByte(separators, c) >= 0 {
			return c
		}
	}
	return ','
}

// rowDecoder is the Decoder of rows that have one layout. It is for one reader.
type rowDecoder struct {
	layout  RowLayout
	scanner *csvScanner
}

func (d *rowDecoder) Decode(w *Writer, row int, data []byte) error {
	r := w.reader
	if d.scanner == nil {
		d.scanner = r.newCSVScanner(d.layout.dialect(r.query.Columns))
	}
	if r.looseRows == nil {
		r.looseRows = map[int32]*csvScanner{}
	}
	r.looseRows[int32(row)] = d.scanner
	r.data = column.Pad(r.data)
	defer w.unpad()
	text := r.addText(column.View(bytes.TrimRight(data, "\r\n")), cellToken)
	if err := d.scanner.cut(r.data, text.Span); err != nil {
		return err
	}
	d.scanner.give(r.top.row(row))
	return nil
}
