package avro

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
)

// document is some JSON, taken apart so that an object's members can be visited in the order of a schema.
type document struct {
	// values lists each value before its parts. The first is the whole.
	values []jsonValue
	data   []byte
	input  bytes.Buffer
	tokens jsontext.Decoder
}

type jsonValue struct {
	kind jsontext.Kind
	// name is set for a member of an object.
	name string
	// written is the value as the document has it.
	written string
	// parts counts its members or items, and end is the position that follows them in values.
	parts, end int
}

// text returns what a string stands for.
func (v *jsonValue) text() string { return read.Unquote(v.written) }

// brief shortens a value for a message.
func (v *jsonValue) brief() string { return fmt.Sprintf("%.60s", v.written) }

var lastNameWins = jsontext.AllowDuplicateNames(true)

// parse keeps pointers into data.
func (d *document) parse(data []byte) error {
	d.data = data
	d.values = d.values[:0]
	d.input = *bytes.NewBuffer(data)
	d.tokens.Reset(&d.input, lastNameWins)
	err := d.addValue("")
	switch {
	case err == io.EOF:
		return errors.New("it is empty")
	case err != nil:
		return fmt.Errorf("not valid JSON: %w", plainCause(err))
	case len(bytes.TrimLeft(data[d.offset():], " \t\r\n")) > 0:
		return errors.New("something follows the event's JSON")
	}
	return nil
}

func plainCause(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%w, at byte %d", syntax.Err, syntax.ByteOffset+1)
	}
	return err
}

func (d *document) offset() int { return int(d.tokens.InputOffset()) }

// addValue needs no limit on depth, since the library has one.
func (d *document) addValue(name string) (err error) {
	position := len(d.values)
	d.values = append(d.values, jsonValue{})
	kind := d.tokens.PeekKind()
	var written string
	var parts int
	if kind == '{' || kind == '[' {
		written, parts, err = d.addParts(kind == '{')
	} else {
		written, err = d.readScalar()
	}
	v := &d.values[position]
	v.kind = kind
	v.name = name
	v.written = written
	v.parts = parts
	v.end = len(d.values)
	return err
}

func (d *document) readScalar() (written string, err error) {
	value, err := d.tokens.ReadValue()
	return column.View(d.data[d.offset()-len(value) : d.offset()]), err
}

func (d *document) addParts(haveNames bool) (written string, parts int, err error) {
	if _, err := d.tokens.ReadToken(); err != nil {
		return "", 0, err
	}
	start := d.offset() - 1
	for ; d.tokens.PeekKind() != '}' && d.tokens.PeekKind() != ']'; parts++ {
		if err := d.addPart(haveNames); err != nil {
			return "", 0, err
		}
	}
	_, err = d.tokens.ReadToken()
	return column.View(d.data[start:d.offset()]), parts, err
}

func (d *document) addPart(hasName bool) error {
	if !hasName {
		return d.addValue("")
	}
	name, err := d.readScalar()
	if err != nil {
		return err
	}
	return d.addValue(read.Unquote(name))
}

// partsOf yields the number of each member or item of a value, and its position in values.
func (d *document) partsOf(position int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		part := position + 1
		for number := range d.values[position].parts {
			if !yield(number, part) {
				return
			}
			part = d.values[part].end
		}
	}
}
