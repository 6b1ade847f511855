package job

import (
	"encoding/json"
	"strings"
)

// appendJSON keeps the digits of a number as they were written, however many there are.
func (d *decoder) appendJSON(dst []byte, n *node, path string) []byte {
	d.expect(n, path, n.kind, "")
	switch n.kind {
	case list:
		dst = append(dst, '[')
		for i, item := range n.items {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = d.appendJSON(dst, item, path)
		}
		return append(dst, ']')
	case mapping:
		dst = append(dst, '{')
		for i, e := range n.entries {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = append(appendQuoted(dst, e.key), ':')
			dst = d.appendJSON(dst, e.value, path)
		}
		return append(dst, '}')
	case scalar:
		if literal := strings.ToLower(n.text); !n.quoted && json.Valid([]byte(literal)) {
			return append(dst, literal...)
		}
		return appendQuoted(dst, n.text)
	default:
		return append(dst, "null"...)
	}
}

func appendQuoted(dst []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string always marshals.
	return append(dst, quoted...)
}
