package phrase

import "strings"

// AppendKind appends what a reject's reason has in common with others of its kind: all but its numbers and the values
// that it quotes. The field that it begins with stays.
func AppendKind(dst []byte, reason string) []byte {
	const aboutField = `field "`
	at := 0
	if strings.HasPrefix(reason, aboutField) {
		at = endOfQuote(reason, len(aboutField))
		dst = append(dst, reason[:at]...)
	}
	for at < len(reason) {
		c := reason[at]
		at++
		switch {
		case c == '"':
			at = endOfQuote(reason, at)
		case c == '\'' && at > 1 && reason[at-2] == ' ': // A character, and not an apostrophe.
			at += strings.IndexByte(reason[at:], '\'') + 1
		case c < '0' || c > '9':
			dst = append(dst, c)
		}
	}
	return dst
}

// endOfQuote returns the place after the quotation that goes on at a place.
func endOfQuote(text string, at int) int {
	for at < len(text) && text[at] != '"' {
		if text[at] == '\\' {
			at++
		}
		at++
	}
	return min(at+1, len(text))
}
