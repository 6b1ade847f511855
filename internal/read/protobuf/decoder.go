package protobuf

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/mullion/mullion/internal/read"
)

// decoder reads the wire format.
type decoder struct {
	schema *Schema
	tree
	// plan was made for writer.
	writer *read.Writer
	plan
	json jsonText
}

// NewDecoder returns a decoder of the wire format, for one goroutine.
func (s *Schema) NewDecoder() read.Decoder { return &lockstep{decoder: &decoder{schema: s}} }

func (d *decoder) Decode(w *read.Writer, row int, data []byte) error {
	if err := d.parse(d.schema, data); err != nil {
		name := d.schema.root.descriptor.FullName()
		if looksLikeJSON(data) {
			return fmt.Errorf("it looks like JSON, and not like a binary Protobuf %s; check the job's format", name)
		}
		return fmt.Errorf("not a Protobuf %s: %w", name, err)
	}
	d.give(w, row)
	return nil
}

func looksLikeJSON(data []byte) bool {
	text := bytes.TrimSpace(data)
	isNested := len(text) > 0 && (text[0] == '{' || text[0] == '[')
	return bytes.HasPrefix(data, []byte(`{"`)) || isNested && json.Valid(text)
}

func (d *decoder) bind(w *read.Writer) {
	if w != d.writer {
		d.writer = w
		d.plan = newPlan(w, d.schema.root)
	}
}

// give sets the wanted values of the message in the tree.
func (d *decoder) give(w *read.Writer, row int) {
	d.bind(w)
	d.giveMembers(d.steps, row, d.root)
}

func (d *decoder) giveMembers(members []*step, row int, frame uint64) {
	for _, s := range members {
		word, hasValue := d.find(frame, s.field)
		switch {
		case !hasValue:
		case s.isCollection:
			d.giveCollection(s, row, word)
		case s.field.message != nil:
			d.giveMessage(s, row, word)
		default:
			d.giveScalar(d.writer, s.place, row, s.field, word)
		}
	}
}

// giveValue gives an item of a list, or a value of a map.
func (d *decoder) giveValue(s *step, row int, word uint64) {
	if s.field.message != nil {
		d.giveMessage(s, row, word)
	} else {
		d.giveScalar(d.writer, s.place, row, s.field, word)
	}
}

func (d *decoder) giveMessage(s *step, row int, frame uint64) {
	m := s.field.message
	switch {
	case s.needsJSON:
		d.spellMessage(&d.json, m, frame)
		d.giveJSON(s, row)
	case m.isTime():
		if err := giveTime(d.writer, s.place, row, m, d.cells[frame].word, d.cells[frame+1].word); err != nil {
			d.writer.Broken(s.place, row, within(s.field.name, err))
		}
	}
	if len(s.members) > 0 {
		d.giveMembers(s.members, row, frame)
	}
}

// giveJSON gives what was just spelt.
func (d *decoder) giveJSON(s *step, row int) {
	if d.json.err != nil {
		d.writer.Broken(s.place, row, within(s.field.name, d.json.err))
	} else {
		d.writer.JSON(s.place, row, d.json.Spelt)
	}
	d.json.reset()
}

func (d *decoder) giveCollection(s *step, row int, list uint64) {
	if s.needsJSON {
		d.spellField(&d.json, s.field, list)
		d.giveJSON(s, row)
	}
	if s.items != nil {
		d.giveItems(s, row, list)
	}
	for _, wanted := range s.picks {
		if s.field.isMap {
			d.giveKey(s.field, wanted, row, list)
		} else {
			d.givePosition(s.field, wanted, row, list)
		}
	}
}

func (d *decoder) giveItems(s *step, row int, list uint64) {
	d.writer.List(s.place, row)
	for word := range d.items(s.field, list) {
		item, ok := d.writer.AddItem(s.place, row)
		if !ok {
			return
		}
		d.giveValue(s.items, item, word)
	}
}

func (d *decoder) givePosition(f *field, wanted pick, row int, list uint64) {
	position := 0
	for word := range d.items(f, list) {
		if position == wanted.position {
			d.giveValue(wanted.step, row, word)
			return
		}
		position++
	}
}

// giveKey gives the last value that a map has for a key.
func (d *decoder) giveKey(f *field, wanted pick, row int, list uint64) {
	var last uint64
	isFound := false
	for frame := range d.items(f, list) {
		if key, value := d.entry(f, frame); key == wanted.key {
			last = value
			isFound = true
		}
	}
	if isFound {
		d.giveValue(wanted.step, row, last)
	}
}
