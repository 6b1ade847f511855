package read

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mullion/mullion/internal/column"
)

// These functions take padded data, and look at eight bytes at a time.
// Multiplying a byte by ones repeats it across a word, and highs picks the top bit of each.
const ones, highs = 0x0101010101010101, 0x8080808080808080

// repeated holds the bytes that the hottest loops need, each repeated across a word.
// As constants they would cost an instruction more each time.
var repeated = struct{ twos, minusBangs, backslashes, minusOnes, highs uint64 }{
	twos: ones * 2, minusBangs: 1<<64 - ones*'!', backslashes: ones * '\\', minusOnes: 1<<64 - ones, highs: highs,
}

// specials marks the first quote, backslash or control character in a word, and the bytes before it that are not ASCII.
// Flipping bit 1 puts the quote next to the control characters, so that one subtraction finds them all.
func specials(word uint64) uint64 {
	return (((word ^ repeated.twos) + repeated.minusBangs) |
		((word ^ repeated.backslashes) + repeated.minusOnes)) & repeated.highs
}

// skipPlain returns the position of the first byte from i on that is special, or not ASCII.
func skipPlain(data []byte, i int) int {
	for ; ; i += 8 {
		if marks := specials(column.Word(data, i)); marks != 0 {
			return i + bits.TrailingZeros64(marks)>>3
		}
	}
}

// scanString reads the string whose quote is at data[i]. It leaves UTF-8 to be checked by whoever wants the text.
func scanString(data []byte, i int) (end int, kind tokenKind) {
	kind = stringToken
	for i++; i >= 0; {
		word := column.Word(data, i)
		marks := specials(word) &^ word
		if marks == 0 {
			i += 8
			continue
		}
		i += column.FirstMarked(marks)
		switch column.Byte(data, i) {
		case '"':
			return i + 1, kind
		case '\\':
			kind = escapedStringToken
			i = scanEscape(data, i)
		default:
			i = invalid
		}
	}
	return invalid, kind
}

// unescaped holds the byte that each letter stands for after a backslash.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// scanEscape reads the escape whose backslash is at data[i].
func scanEscape(data []byte, i int) int {
	if unescaped[data[i+1]] != 0 {
		return i + 2
	}
	if codeUnit(data[i:]) >= 0 {
		return i + codeUnitLength
	}
	return invalid
}

const codeUnitLength = len(`\u0000`)

// codeUnit returns the number in the \u escape that text starts with, or -1.
func codeUnit(text []byte) rune {
	if len(text) < codeUnitLength || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], text[2:codeUnitLength]); err != nil {
		return -1
	}
	return rune(binary.BigEndian.Uint16(unit[:]))
}

// appendUnescaped appends the text of a string that scanString accepted. Half a surrogate pair becomes U+FFFD.
func appendUnescaped(dst, text []byte) []byte {
	for {
		backslash := bytes.IndexByte(text, '\\')
		if backslash < 0 {
			return append(dst, text...)
		}
		dst = append(dst, text[:backslash]...)
		text = text[backslash:]
		if text[1] != 'u' {
			dst = append(dst, unescaped[text[1]])
			text = text[2:]
			continue
		}
		letter := codeUnit(text)
		text = text[codeUnitLength:]
		if pair := utf16.DecodeRune(letter, codeUnit(text)); pair != utf8.RuneError {
			letter = pair
			text = text[codeUnitLength:]
		}
		dst = utf8.AppendRune(dst, letter)
	}
}

// Unquote returns the text of a valid JSON string, and any other JSON as it is.
func Unquote(value string) string {
	if value[0] != '"' {
		return value
	}
	text := value[1 : len(value)-1]
	if strings.IndexByte(text, '\\') < 0 {
		return text
	}
	return column.View(appendUnescaped(nil, []byte(text)))
}

// boolLength returns the length of the true or false at data[i], or zero. It takes no branch, since flags are random.
func boolLength(data []byte, i int) int {
	const trueWord, falseWord = 't' | 'r'<<8 | 'u'<<16 | 'e'<<24, 'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32
	word := column.Word(data, i)
	return int(4*column.Bit(uint32(word) == trueWord) + 5*column.Bit(word&(1<<40-1) == falseWord))
}

func beginsNull(data []byte, i int) bool {
	return uint32(column.Word(data, i)) == 'n'|'u'<<8|'l'<<16|'l'<<24
}
