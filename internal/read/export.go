package read

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/mullion/mullion/transforms/record"
)

// AsJSON returns a copy of an event as JSON that reads as the event itself would. The columns that
// wanted names get those names. A row that cannot be read stays as it is, to be rejected later.
func (c *Chunk) AsJSON(event []byte, wanted []string) []byte {
	t := c.table
	if t == nil || !utf8.Valid(event) || NewDecoder(nil, 0).Record(c, event) != nil {
		return bytes.Clone(event)
	}
	object := []byte{}
	for i, cell := range t.cells(event)[:len(t.names)] {
		name := t.names[i]
		for _, path := range wanted {
			if t.column(path) == i {
				name = path
			}
		}
		if plain, err := plainNumber(cell, t.mark); err == nil && t.mark != 0 && strings.Contains(cell, ",") {
			cell = plain
		}
		switch object = append(record.StringValue(name).AppendJSON(append(object, ',')), ':'); {
		case cell == "":
			object = append(object, "null"...)
		case scanNumber(cell, 0) == len(cell):
			object = append(object, cell...)
		default:
			object = record.StringValue(cell).AppendJSON(object)
		}
	}
	object[0] = '{'
	return append(object, '}')
}
