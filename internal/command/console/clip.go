package console

import (
	"strings"
	"unicode/utf8"
)

// clip returns a copy of a text, cut to about so many bytes. It cuts the middle, since keys often differ at one end.
func clip(text string, most int) string {
	if len(text) <= most {
		return strings.Clone(text)
	}
	head, tail := most*3/4, len(text)-most/4
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return text[:head] + "…" + text[tail:]
}
