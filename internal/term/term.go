// Package term writes users' text to a terminal.
package term

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"

	"github.com/mullion/mullion/internal/secrets"
)

// Is reports whether w is a terminal.
func Is(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Obeys reports whether a terminal would act on a character, and not show it.
func Obeys(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }

// Safe spells out the characters that a terminal would obey, so that text stays text.
func Safe(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if Obeys(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Message is Safe for what Mullion says of a job, as opposed to its rows. It also hides the job's secrets.
func Message(text string) string { return Safe(secrets.Hide(text)) }

// SafeLines is Message for text whose line breaks are meant.
func SafeLines(text string) string {
	lines := strings.Split(secrets.Hide(text), "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}
