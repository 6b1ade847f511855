package protobuf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read"
)

// encoder turns JSON into the wire format.
type encoder struct {
	schema *Schema
	// isEvent says that the JSON is a user's event, and not a producer's ProtoJSON.
	isEvent bool
	input   bytes.Buffer
	json    jsontext.Decoder
	wire    []byte
	// isSet is a stack, with a flag for each slot of the messages that are being written.
	isSet []bool
	// unquoted holds the last text that had an escape.
	unquoted []byte
	// hasUnknown says that some field was skipped.
	hasUnknown bool
}

// encode fills e.wire, and parses that into a tree.
func (e *encoder) encode(data []byte, into *tree) error {
	e.input = *bytes.NewBuffer(data)
	e.json.Reset(&e.input, jsontext.AllowDuplicateNames(true)) // isSet finds them for less.
	e.wire = e.wire[:0]
	e.isSet = e.isSet[:0]
	e.hasUnknown = false
	if err := e.message(e.schema.root); err != nil {
		return err
	}
	_, err := e.json.ReadToken()
	if !errors.Is(err, io.EOF) {
		return errors.New("more follows its end")
	}
	if e.hasUnknown && len(e.wire) == 0 {
		return errOtherType
	}
	return into.parse(e.schema, e.wire)
}

// each reads an object or an array, and calls next until it ends.
func (e *encoder) each(open jsontext.Kind, next func() error) error {
	end, wanted := jsontext.Kind('}'), "an object"
	if open == '[' {
		end, wanted = ']', "a list"
	}
	if e.json.PeekKind() != open {
		value, err := e.json.ReadValue()
		if err != nil {
			return invalidJSON(err)
		}
		return isNot(value, wanted)
	}
	if e.json.StackDepth() >= read.MaxNesting {
		return read.ErrTooDeep
	}
	_, _ = e.json.ReadToken() // It was peeked.
	for e.json.PeekKind() != end {
		if err := next(); err != nil {
			return err
		}
	}
	_, err := e.json.ReadToken()
	return invalidJSON(err)
}

// message writes a message's fields.
func (e *encoder) message(m *messageType) error {
	isText := e.json.PeekKind() == '"'
	switch {
	case m.form == timestampForm && isText:
		return e.timestamp()
	case m.form == durationForm && isText:
		return e.byLibrary(new(durationpb.Duration))
	case m.form == wrapperForm && len(m.fields) == 1 && !m.fields[0].isRepeated:
		return e.value(m.fields[0])
	case m.generated != nil && !m.isTime():
		return e.byLibrary(m.generated.New().Interface())
	}
	base := len(e.isSet)
	e.isSet = append(e.isSet, make([]bool, len(m.fields))...)
	err := e.each('{', func() error { return e.member(m, base) })
	e.isSet = e.isSet[:base]
	return err
}

func (e *encoder) member(m *messageType, base int) error {
	name, _, err := e.scalar()
	if err != nil {
		return err
	}
	f := m.byName[name]
	switch {
	case f == nil && e.isEvent:
		return within(strings.Clone(name), fmt.Errorf("the schema lacks it; %s", mistake.Suggest(name, m.paths())))
	case f == nil:
		e.hasUnknown = true
		return invalidJSON(e.json.SkipValue())
	case e.json.PeekKind() == 'n' && !f.holdsNull():
		return invalidJSON(e.json.SkipValue())
	case e.isSet[base+int(f.slot)]:
		return within(f.name, errors.New("it is given twice, or with another member of its oneof"))
	}
	e.isSet[base+int(f.slot)] = true
	if err := e.field(f); err != nil {
		return within(f.name, err)
	}
	return nil
}

// holdsNull reports whether null is a value of the field, and not its absence.
func (f *field) holdsNull() bool {
	return !f.isRepeated && (f.isNullValue || f.message != nil && f.message.descriptor.FullName() == anyValue)
}

func (e *encoder) field(f *field) error {
	switch {
	case f.isMap:
		return e.each('{', func() error { return e.entry(f) })
	case f.descriptor.IsPacked():
		start := e.open(f)
		err := e.each('[', func() error { return e.bareScalar(f) })
		e.close(start)
		return err
	case f.isRepeated:
		return e.each('[', func() error { return e.value(f) })
	}
	return e.value(f)
}

func (e *encoder) entry(f *field) error {
	key, value := f.entry()
	start := e.open(f)
	if err := e.value(key); err != nil {
		return err
	}
	err := e.value(value)
	e.close(start)
	return err
}

// value writes a tag and one value.
func (e *encoder) value(f *field) error {
	if f.message != nil && f.wire == protowire.BytesType {
		start := e.open(f)
		err := e.message(f.message)
		e.close(start)
		return err
	}
	e.wire = protowire.AppendTag(e.wire, f.descriptor.Number(), f.wire)
	if f.message == nil {
		return e.bareScalar(f)
	}
	err := e.message(f.message)
	e.wire = protowire.AppendTag(e.wire, f.descriptor.Number(), protowire.EndGroupType)
	return err
}

// open begins a value whose length is yet unknown, and close puts that in front of it.
func (e *encoder) open(f *field) (start int) {
	e.wire = protowire.AppendTag(e.wire, f.descriptor.Number(), protowire.BytesType)
	return len(e.wire)
}

func (e *encoder) close(start int) {
	var length [10]byte
	e.wire = slices.Insert(e.wire, start, protowire.AppendVarint(length[:0], uint64(len(e.wire)-start))...)
}

func (e *encoder) timestamp() error {
	text, value, err := e.scalar()
	if err != nil {
		return err
	}
	at, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		return isNot(value, "a time such as 2026-03-02T10:00:05Z")
	}
	e.wire = protowire.AppendTag(e.wire, 1, protowire.VarintType)
	e.wire = protowire.AppendVarint(e.wire, uint64(at.Unix()))
	if at.Nanosecond() != 0 {
		e.wire = protowire.AppendTag(e.wire, 2, protowire.VarintType)
		e.wire = protowire.AppendVarint(e.wire, uint64(at.Nanosecond()))
	}
	return nil
}

// byLibrary writes the fields of a well-known type.
func (e *encoder) byLibrary(message proto.Message) error {
	value, err := e.json.ReadValue()
	if err != nil {
		return invalidJSON(err)
	}
	options := protojson.UnmarshalOptions{
		Resolver: e.schema.types, DiscardUnknown: !e.isEvent, RecursionLimit: read.MaxNesting,
	}
	if err := options.Unmarshal(value, message); err != nil {
		return fmt.Errorf("%w: %w", isNot(value, "a "+string(proto.MessageName(message))), err)
	}
	e.wire, err = proto.MarshalOptions{Deterministic: true}.MarshalAppend(e.wire, message)
	return err
}

// scalar reads a value, and returns it also without any quotes. Both last until the next read.
func (e *encoder) scalar() (text string, value jsontext.Value, err error) {
	value, err = e.json.ReadValue()
	switch {
	case err != nil:
		return "", nil, invalidJSON(err)
	case value[0] != '"':
		return column.View(value), value, nil
	case bytes.IndexByte(value, '\\') < 0:
		return column.View(value[1 : len(value)-1]), value, nil
	}
	e.unquoted, err = jsontext.AppendUnquote(e.unquoted[:0], value)
	return column.View(e.unquoted), value, invalidJSON(err)
}

func invalidJSON(err error) error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("not valid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	return fmt.Errorf("not valid JSON: %w", err)
}

func isNot(value jsontext.Value, wanted string) error {
	return fmt.Errorf("%.60s is not %s", []byte(value), wanted)
}
