package read

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/mullion/mullion/transforms/record"
)

// AsJSON returns copies of the events as JSON that reads as they themselves would. The columns that
// wanted names get those names. A row that cannot be read stays as it is, to be rejected later.
func (c *Chunk) AsJSON(wanted []string) [][]byte {
	malformed := map[int]bool{}
	for _, fault := range NewReader(nil, 0).Scan(c) {
		malformed[int(fault.Event)] = true
	}
	objects := make([][]byte, c.Len())
	for event, span := range c.events {
		written := c.data[span.Start:span.End]
		if c.dialect == nil || malformed[event] || !utf8.Valid(written) {
			objects[event] = bytes.Clone(written)
		} else {
			objects[event] = c.dialect.asJSON(written, wanted)
		}
	}
	return objects
}

func (d *dialect) asJSON(row []byte, wanted []string) (object []byte) {
	names := append([]string{}, d.names...)
	for _, path := range wanted {
		if i := d.find(path); i >= 0 {
			names[i] = path
		}
	}
	for i, cell := range d.cells(row)[:len(names)] {
		object = append(object, ',')
		object = record.StringValue(names[i]).AppendJSON(object)
		object = append(object, ':')
		object = d.appendCell(object, cell)
	}
	object[0] = '{'
	return append(object, '}')
}

func (d *dialect) appendCell(object []byte, cell string) []byte {
	if d.mark != 0 && strings.Contains(cell, ",") {
		if plain, err := plainNumber(cell, d.mark); err == nil {
			cell = plain
		}
	}
	switch {
	case cell == "":
		return append(object, "null"...)
	case isJSONNumber(cell):
		return append(object, cell...)
	}
	return record.StringValue(cell).AppendJSON(object)
}
