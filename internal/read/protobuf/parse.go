package protobuf

import (
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/mullion/mullion/internal/read"
)

// This parser exists because dynamicpb takes many times as long. A fuzz test holds it to that.

// parse fills the tree.
func (t *tree) parse(s *Schema, data []byte) error {
	t.reset(s, data)
	if _, err := t.parseFields(s.root, t.root, 0, len(data), 0, 1); err != nil {
		return err
	}
	if len(data) > 0 && t.isEmpty() {
		return errOtherType
	}
	if s.hasRequired {
		return t.checkRequired(s.root, t.root)
	}
	return nil
}

func (t *tree) isEmpty() bool {
	for _, c := range t.cells[t.root:] {
		if c.id != 0 || c.link != 0 {
			return false
		}
	}
	return true
}

// parseFields reads from i to end or, if group is not zero, to the end of that group.
func (t *tree) parseFields(m *messageType, frame uint64, i, end int, group protowire.Number, depth int) (int, error) {
	if depth > read.MaxNesting {
		return 0, read.ErrTooDeep
	}
	for i < end {
		stop, id, lengthAt := parseUsual(m.shortcuts, t.cells[frame:], t.data[:end], i)
		if stop == end {
			i = end
			break
		}
		if id != 0 {
			f := m.fields[id-1]
			i = lengthAt + 1 + int(t.data[lengthAt])
			if _, err := t.parseMessage(f, frame, lengthAt+1, i, depth); err != nil {
				return 0, within(f.name, err)
			}
			continue
		}
		number, wire, n := protowire.ConsumeTag(t.data[stop:end])
		if n < 0 || !number.IsValid() {
			return 0, fmt.Errorf("no field begins at byte %d", stop)
		}
		if wire == protowire.EndGroupType && number == group {
			return stop + n, nil
		}
		var err error
		i, err = t.parseField(m, frame, number, wire, stop+n, end, depth)
		if err != nil {
			return 0, err
		}
	}
	if group != 0 {
		return 0, errCutShort
	}
	return i, nil
}

// parseField reads what follows any tag.
func (t *tree) parseField(
	m *messageType, frame uint64, number protowire.Number, wire protowire.Type, i, end, depth int,
) (next int, err error) {
	if f := m.field(number); f != nil {
		next, err = t.parseValue(f, frame, wire, i, end, depth)
		if err != nil {
			return 0, within(f.name, err)
		}
		return next, nil
	}
	n := protowire.ConsumeFieldValue(number, wire, t.data[i:end])
	if n < 0 {
		return 0, fmt.Errorf("the unknown field number %d: %w", number, wireError(n))
	}
	return i + n, nil
}

func (t *tree) parseValue(f *field, frame uint64, wire protowire.Type, i, end, depth int) (next int, err error) {
	isPacked := wire == protowire.BytesType && f.canBePacked()
	switch {
	case wire != f.wire && !isPacked:
		return 0, fmt.Errorf("it holds %s, where the schema has %s", wireNames[wire], f.kind)
	case wire == protowire.StartGroupType:
		return t.parseMessage(f, frame, i, end, depth)
	case wire != protowire.BytesType:
		word, n := consumeNumber(wire, t.data[i:end])
		if n < 0 {
			return 0, wireError(n)
		}
		t.set(f, frame, word)
		return i + n, nil
	}
	content, n := protowire.ConsumeBytes(t.data[i:end])
	if n < 0 {
		return 0, wireError(n)
	}
	next = i + n
	start := next - len(content)
	switch {
	case f.message != nil:
		return t.parseMessage(f, frame, start, next, depth)
	case isPacked:
		t.addItem(frame+f.slot, span(start, next), packedID)
		return next, checkPacked(f.wire, content)
	case f.mustBeUTF8 && !utf8.Valid(content):
		return 0, errNotUTF8
	}
	t.set(f, frame, span(start, next))
	return next, nil
}

// parseMessage merges a message with any earlier part of it.
func (t *tree) parseMessage(f *field, frame uint64, i, end, depth int) (next int, err error) {
	own := &t.cells[frame+f.slot]
	inner := own.word
	if own.id != f.id {
		if len(t.cells) > maxCells {
			return 0, errTooLarge
		}
		inner = t.add(len(f.message.fields))
		t.set(f, frame, inner)
	}
	return t.parseFields(f.message, inner, i, end, f.group, depth+1)
}

// consumeNumber returns a negative length if the number is malformed.
func consumeNumber(wire protowire.Type, data []byte) (word uint64, n int) {
	switch wire {
	case protowire.Fixed32Type:
		half, n := protowire.ConsumeFixed32(data)
		return uint64(half), n
	case protowire.Fixed64Type:
		return protowire.ConsumeFixed64(data)
	}
	return protowire.ConsumeVarint(data)
}

func checkPacked(wire protowire.Type, data []byte) error {
	for len(data) > 0 {
		_, n := consumeNumber(wire, data)
		if n < 0 {
			return wireError(n)
		}
		data = data[n:]
	}
	return nil
}

var (
	errCutShort  = errors.New("it is cut short")
	errMalformed = errors.New("its bytes are not of the wire format")
	errNotUTF8   = errors.New("its text is not UTF-8")
)

var wireNames = [8]string{
	"a varint", "8 bytes", "text, bytes or a message", "a group", "the end of a group", "4 bytes",
	"the unknown wire type 6", "the unknown wire type 7",
}

// wireError explains a negative length from protowire.
func wireError(n int) error {
	if errors.Is(protowire.ParseError(n), io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return errMalformed
}
