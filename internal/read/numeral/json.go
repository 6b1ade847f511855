package numeral

import "github.com/mullion/mullion/internal/column"

// The grammar of a number in JSON. The data is padded.

// NotJSON is the end of what is no number.
const NotJSON = -1

// BeginsJSON reports whether a number with no sign can begin at data[i]. A zero may not lead other digits.
func BeginsJSON(data []byte, i int) bool {
	first := column.Byte(data, i)
	return first-'1' < 9 || first == '0' && column.Byte(data, i+1)-'0' > 9
}

// BeginsFraction reports whether a point and a digit are at data[i].
func BeginsFraction(data []byte, i int) bool {
	return column.Byte(data, i) == '.' && column.Byte(data, i+1)-'0' <= 9
}

// BeginsExponent reports whether an e or an E is at data[i].
func BeginsExponent(data []byte, i int) bool { return column.Byte(data, i)|0x20 == 'e' }

// ScanJSON returns the end of the number at data[i], or NotJSON.
// It stops before a point that no digit follows, which nothing after a number accepts.
func ScanJSON(data []byte, i int) int {
	if data[i] == '-' {
		i++
	}
	if !BeginsJSON(data, i) {
		return NotJSON
	}
	i = SkipDigits(data, i+1)
	if BeginsFraction(data, i) {
		i = SkipDigits(data, i+2)
	}
	if BeginsExponent(data, i) {
		return scanExponent(data, i+1)
	}
	return i
}

func scanExponent(data []byte, i int) int {
	if data[i] == '+' || data[i] == '-' {
		i++
	}
	end := SkipDigits(data, i)
	if end == i {
		return NotJSON
	}
	return end
}

// IsJSON reports whether JSON could hold text as a number.
func IsJSON(text string) bool {
	var buffer [64]byte
	return ScanJSON(column.Pad(append(buffer[:0], text...)), 0) == len(text)
}
