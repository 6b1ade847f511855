package console

import (
	"strings"
	"unicode/utf8"

	"github.com/mullion/mullion/internal/secrets"
	"github.com/mullion/mullion/internal/term"
)

// excerpt returns a text as the page shows it: short, safe, and without the job's secrets.
func excerpt(text string, most int) string {
	// Secrets are hidden before the last cut, which could halve one. The first cut only saves time.
	const longSecret = 4096
	return term.Safe(clip(secrets.Hide(clip(text, most+4*longSecret)), most))
}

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
