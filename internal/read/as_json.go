package read

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mullion/mullion/internal/read/numeral"
	"github.com/mullion/mullion/transforms/record"
)

// AsJSON returns copies of a batch's records as JSON that reads as they themselves would. The columns
// that the query wants get its names. A row that cannot be read stays as it is, to be rejected later.
func AsJSON(batch Batch, q *Query) [][]byte {
	objects := make([][]byte, batch.Len())
	c, isChunk := batch.(*Chunk)
	if !isChunk {
		for record := range objects {
			objects[record] = bytes.Clone(batch.Payload(record))
		}
		return objects
	}
	for record, span := range c.events {
		objects[record] = bytes.Clone(c.data[span.Start:span.End])
	}
	if c.dialect == nil {
		return objects
	}
	reader := NewReader(NewQuery(Request{}))
	exporter := newRowExporter(c.dialect, q)
	for _, record := range reader.WellFormed(reader.Scan(c)) {
		if utf8.Valid(objects[record]) {
			objects[record] = exporter.asJSON(objects[record])
		}
	}
	return objects
}

// rowExporter turns rows into objects. An object has no file around it to show the decimal mark.
type rowExporter struct {
	dialect *dialect
	names   []string
	// givenMark is the job's decimal mark, or zero.
	givenMark byte
	// isText marks the columns that the query reads only as text, whose spelling must stay.
	isText []bool
}

func newRowExporter(d *dialect, q *Query) *rowExporter {
	e := &rowExporter{dialect: d, names: slices.Clone(d.names), givenMark: q.DecimalMark}
	for _, path := range q.Paths() {
		if i := d.find(path); i >= 0 {
			e.names[i] = path
		}
	}
	for _, name := range e.names {
		readsText := func(f Field) bool { return f.Path == name && f.Kind == record.String }
		readsOther := func(f Field) bool { return f.Path == name && f.Kind != record.String }
		isText := slices.ContainsFunc(q.Fields, readsText) && !slices.ContainsFunc(q.Fields, readsOther)
		e.isText = append(e.isText, isText)
	}
	return e
}

func (e *rowExporter) asJSON(row []byte) (object []byte) {
	for i, cell := range e.dialect.cells(row)[:len(e.names)] {
		if !e.isText[i] {
			cell = withPlainMark(cell, cmp.Or(e.givenMark, e.dialect.marks[i]))
		}
		object = append(object, ',')
		object = record.StringValue(e.names[i]).AppendJSON(object)
		object = append(object, ':')
		object = appendCell(object, cell)
	}
	object[0] = '{'
	return append(object, '}')
}

// withPlainMark gives a number whose value depends on the mark its plain spelling, as a JSON number.
func withPlainMark(cell string, mark byte) string {
	dependsOnMark := mark != 0 && strings.Contains(cell, ",") || mark == ',' && strings.Contains(cell, ".")
	if !dependsOnMark {
		return cell
	}
	plain, err := numeral.Plain(cell, mark)
	if err != nil || !numeral.IsJSON(plain) {
		return cell
	}
	return numeral.Canonical(plain)
}

func appendCell(object []byte, cell string) []byte {
	switch {
	case cell == "":
		return append(object, "null"...)
	case numeral.IsJSON(cell) && numeral.Canonical(cell) == cell: // As a key, 1.10 must stay as it is.
		return append(object, cell...)
	}
	return record.StringValue(cell).AppendJSON(object)
}
