package avro

import (
	"errors"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
)

var errNotRecord = errors.New("it is not a record or a map, as an event must be")

// decoder checks binary events, and gives a writer the values that it wants.
type decoder struct {
	printer
	root *node
	// program is for writer. With no writer, it only checks.
	writer  *read.Writer
	program *step
}

func (s *Schema) newDecoder() *decoder { return &decoder{root: s.root} }

// prepare compiles a program, unless the last one was for the same writer.
func (d *decoder) prepare(w *read.Writer) {
	if d.program == nil || w != d.writer {
		d.compile(w)
	}
}

func (d *decoder) compile(w *read.Writer) {
	d.writer = w
	if w == nil {
		d.program = compile(d.root, nil)
		return
	}
	d.program = compile(d.root, w.Top())
	describe(d.root, w)
}

// event reads the next one. It leaves what is wrong in err or fault.
func (d *decoder) event(row int) {
	d.fault = nil
	s := d.program
	if s.operation == walkUnion {
		s = d.branch(s)
	}
	if s == nil {
		return
	}
	if s.operation == walkRecord {
		d.record(s, row)
		return
	}
	d.value(s, row)
	if s.operation != walkMap {
		d.fault = errNotRecord
	}
}

func (d *decoder) value(s *step, row int) {
	switch s.operation {
	case skipScalar:
		d.skipScalar(s.node)
	case readScalar:
		d.scalar(s.node, d.writer, s.place, row)
	case readJSON:
		text := d.asJSON(s.node)
		if d.err == nil {
			d.writer.JSON(s.place, row, text)
		}
	case walkRecord:
		d.record(s, row)
	case walkArray:
		d.array(s, row)
	case walkMap:
		d.entries(s, row)
	case walkUnion:
		branch := d.branch(s)
		if branch != nil {
			d.value(branch, row)
		}
	}
}

// branch returns nil after an error.
func (d *decoder) branch(union *step) *step {
	i := d.index(len(union.parts), "union branch")
	if i < 0 {
		return nil
	}
	return union.parts[i]
}

func (d *decoder) record(s *step, row int) {
	if !d.descend(len(s.parts)) {
		return
	}
	for i := d.usualFields(s.parts, 0, row); i < len(s.parts); i = d.usualFields(s.parts, i+1, row) {
		d.value(s.parts[i], row)
		if d.err != nil {
			d.path.inMember(s.node.fields[i].name)
			return
		}
	}
	d.depth--
}

// item is value for one of many, which is worth the try of a shortcut.
func (d *decoder) item(s *step, row int) {
	if s.operation == walkRecord {
		d.record(s, row)
	} else if d.usualFields([]*step{s}, 0, row) == 0 {
		d.value(s, row)
	}
}

func (d *decoder) array(s *step, row int) {
	isWanted := s.items != nil
	if isWanted {
		d.writer.List(s.place, row)
	}
	for i := range d.items {
		item := 0
		if isWanted {
			item, isWanted = d.writer.AddItem(s.place, row)
		}
		if isWanted {
			d.item(s.items, item)
		} else {
			d.item(s.others, item)
		}
		if d.err != nil {
			d.path.inItem(i)
			return
		}
	}
}

func (d *decoder) entries(s *step, row int) {
	for range d.items {
		key := column.View(d.bytes())
		if d.err != nil {
			return
		}
		d.item(s.forKey(key), row)
		if d.err != nil {
			d.path.inMember(key)
			return
		}
	}
}
