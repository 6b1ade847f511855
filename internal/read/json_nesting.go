package read

import (
	"encoding/binary"
	"math/bits"

	"github.com/mullion/mullion/internal/column"
)

// nesting follows the brackets and quotes of JSON that comes in pieces. It checks nothing else.
type nesting struct {
	depth               int
	inString, isEscaped bool
}

// pass reads on to the end of a value, a newline or the end of data, and returns how far that is.
// A value that is not in brackets ends before a comma or a closing bracket.
func (n *nesting) pass(data []byte) (length int, hasEnded bool) {
	for i := 0; i < len(data); i++ {
		if n.depth > 0 && !n.isEscaped {
			i = n.passWords(data, i)
		}
		switch c := data[i]; {
		case c == '\n':
			return i, false
		case n.isEscaped:
			n.isEscaped = false
		case c == '"':
			n.inString = !n.inString
		case n.inString:
			n.isEscaped = c == '\\'
		case c == '{' || c == '[':
			n.depth++
		case n.depth == 0 && (c == ',' || c == '}' || c == ']'):
			return i, true
		case c == '}' || c == ']':
			n.depth--
			if n.depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(data), false
}

// passWords skips to a byte that may be a bracket, a backslash or a newline, or is among the last few.
// On the way it only counts quotes, eight bytes at a time.
func (n *nesting) passWords(data []byte, i int) int {
	const lows = ones * 0x7f
	var quotes uint64
	for i+8 < len(data) {
		word := binary.LittleEndian.Uint64(data[i:])
		folded := word&lows | ones*0x20 // This makes [ \ ] into { | }, which few other bytes are above.
		stops := (folded+ones*(0x80-'{'))&highs | marksOf(word, ones*'\n')
		zeroAtQuotes := word ^ ones*'"'
		wordQuotes := highs &^ (zeroAtQuotes&lows + lows | zeroAtQuotes)
		if stops != 0 {
			quotes ^= wordQuotes & (stops ^ (stops - 1))
			i += column.FirstMarked(stops)
			break
		}
		quotes ^= wordQuotes
		i += 8
	}
	n.inString = n.inString != (bits.OnesCount64(quotes)%2 == 1)
	return i
}

// passLine reads all of a line that has no newline, and reports whether any value ends in it.
func (n *nesting) passLine(line []byte) (hasEnded bool) {
	for len(line) > 0 {
		length, ended := n.pass(line)
		hasEnded = hasEnded || ended
		line = line[max(length, 1):]
	}
	return hasEnded
}
