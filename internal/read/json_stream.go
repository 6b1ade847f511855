package read

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mullion/mullion/internal/column"
)

var errCutShort = errors.New("the file is cut short, or a bracket or a quote is not closed")

// valueCutter puts each of a series of objects, and each item of the arrays among them, on a line of its own.
// It goes by brackets and quotes alone. The lines are checked like any others, on all cores.
type valueCutter struct {
	in io.Reader
	// isOneLine says that the series ends with its line, and not with the file.
	isOneLine bool
	// unread is the rest of buffer. err is what came with it.
	unread, buffer []byte
	err            error

	inArray, hadArray bool
	// count is the number of values so far, and newlines that of the lines that have been passed.
	count, newlines int
}

// appendLines appends a chunk's worth of values. It returns io.EOF with the last of them.
func (v *valueCutter) appendLines(dst []byte) ([]byte, error) {
	dst = slices.Grow(dst, 2*chunkBytes+column.Padding) // The reader adds unescaped text at the end.
	for v.findValue() {
		if len(dst) >= chunkBytes {
			return dst, nil
		}
		var err error
		dst, err = v.appendValue(dst)
		if err != nil {
			return dst, err
		}
		dst = append(dst, '\n')
		v.count++
	}
	switch {
	case v.err != nil && v.err != io.EOF:
		return dst, v.err
	case v.inArray && !v.isOneLine:
		return dst, errCutShort
	case v.inArray: // This is rejected, in place of the items that may be missing.
		dst = append(dst, "[\n"...)
		v.count++
	}
	v.unread = bytes.TrimPrefix(v.unread, []byte("\n"))
	return dst, io.EOF
}

// fill reports whether anything is left to read.
func (v *valueCutter) fill() bool {
	return len(v.unread) > 0 || v.readMore()
}

func (v *valueCutter) readMore() bool {
	if v.err != nil {
		return false
	}
	v.buffer, v.err = appendRead(append(v.buffer[:0], v.unread...), v.in, chunkBytes)
	v.unread = v.buffer
	return len(v.unread) > 0
}

// skipSpace reports whether the series goes on.
func (v *valueCutter) skipSpace() bool {
	for v.fill() {
		for i, c := range v.unread {
			if !isSpace(c) || c == '\n' && v.isOneLine {
				v.unread = v.unread[i:]
				return c != '\n'
			}
			if c == '\n' {
				v.newlines++
			}
		}
		v.unread = nil
	}
	return false
}

// findValue passes what is between values, and reports whether there is another.
func (v *valueCutter) findValue() bool {
	for v.skipSpace() {
		if len(v.unread) < len(byteOrderMark) {
			v.readMore()
		}
		switch c := v.unread[0]; {
		case c == '[' && !v.inArray:
			v.inArray = true
			v.hadArray = true
		case c == ']' && v.inArray:
			v.inArray = false
		case c == ',' && v.inArray:
		case bytes.HasPrefix(v.unread, []byte(byteOrderMark)): // Joined files each bring one.
			v.unread = v.unread[len(byteOrderMark)-1:]
		default:
			return true
		}
		v.unread = v.unread[1:]
	}
	return false
}

func (v *valueCutter) appendValue(dst []byte) ([]byte, error) {
	first := v.unread[0]
	isStray := first == '}' || first != '{' && !v.inArray
	switch {
	case v.isOneLine:
		return v.appendWithinLine(dst, isStray)
	case isStray:
		return dst, v.lostTrack(fmt.Sprintf("has %q where an event should begin", first))
	}
	return v.appendAcrossLines(dst)
}

// appendAcrossLines writes a space for each line break and the indent after it.
func (v *valueCutter) appendAcrossLines(dst []byte) ([]byte, error) {
	start := len(dst)
	var open nesting
	for v.fill() {
		length, hasEnded := open.pass(v.unread)
		dst = append(dst, v.unread[:length]...)
		v.unread = v.unread[length:]
		switch {
		case len(dst)-start > MaxEventBytes:
			return dst[:start], fmt.Errorf("%w; if it holds many, save them as an array or as one a line, "+
				"with nothing around them", ErrTooLarge)
		case hasEnded:
			return dst, nil
		case len(v.unread) > 0 && open.inString:
			return dst[:start], v.lostTrack("ends inside a string")
		case len(v.unread) > 0:
			dst = append(bytes.TrimSuffix(dst, []byte("\r")), ' ')
			v.skipSpace()
		}
	}
	if v.err != io.EOF {
		return dst[:start], v.err
	}
	return dst[:start], errCutShort
}

func (v *valueCutter) lostTrack(fault string) error {
	return fmt.Errorf("not valid JSON, so the events after it cannot be told apart: line %d %s", v.newlines+1, fault)
}

// appendWithinLine takes all the rest of the line for a value that is stray or never ends, to be rejected.
// Of one that is too large, it keeps just enough to get it rejected.
func (v *valueCutter) appendWithinLine(dst []byte, isStray bool) ([]byte, error) {
	start := len(dst)
	var open nesting
	for v.fill() && v.unread[0] != '\n' {
		length, hasEnded := open.pass(v.unread)
		if isStray {
			length = max(length, 1) // No comma or bracket ends it.
		}
		room := start + MaxEventBytes + 1 - len(dst)
		dst = append(dst, v.unread[:min(length, room)]...)
		v.unread = v.unread[length:]
		if hasEnded && !isStray {
			return dst, nil
		}
	}
	v.inArray = false
	isWholeLine := v.count == 0 && !v.hadArray
	if len(dst)-start > MaxEventBytes && !isWholeLine {
		return dst[:start], fmt.Errorf("not valid JSON, and the events in the rest of the line cannot be told apart; "+
			"they are more than the %d MB that a reject can keep", MaxEventBytes>>20)
	}
	return dst, nil
}
