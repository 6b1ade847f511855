package read

import (
	"strings"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/numeral"
	"github.com/mullion/mullion/transforms/record"
)

// EachItem visits the items of a valid JSON array until visit returns false.
// Each is NULL, or what a String field reads.
func EachItem(list string, visit func(item record.Value) bool) {
	depth := 0
	start := 1
	for i := 0; i < len(list); i++ {
		switch list[i] {
		case '"':
			i = endOfString(list, i)
			continue
		case '[', '{':
			depth++
			continue
		case ']', '}':
			depth--
			if depth > 0 {
				continue
			}
		case ',':
			if depth > 1 {
				continue
			}
		default:
			continue
		}
		text := strings.TrimSpace(list[start:i])
		if text == "" || !visit(itemValue(text)) {
			return
		}
		start = i + 1
	}
}

func endOfString(text string, open int) int {
	i := open + 1
	for i < len(text) && text[i] != '"' {
		i += 1 + int(column.Bit(text[i] == '\\'))
	}
	return i
}

func itemValue(text string) record.Value {
	switch text[0] {
	case 'n':
		return record.Value{}
	case 't', 'f', '[', '{', '"':
		return record.StringValue(Unquote(text))
	}
	return record.StringValue(numeral.Canonical(text))
}
