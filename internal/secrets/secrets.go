// Package secrets keeps what a job takes from the environment out of messages. Nothing tells which
// of those values are secret, so all are treated alike.
package secrets

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A text of fewer bytes than shortest, or a number of fewer than distinctive, would be found in any message.
// One that is not distinctive is looked for only as a whole word.
const shortest, distinctive = 4, 8

// Set is some secrets, longest first. The zero value has none.
type Set []secret

type secret struct{ text, shownAs string }

// With returns a set that also has a text, in each way that a message may spell it.
func (s Set) With(text, shownAs string) Set {
	text = strings.TrimSpace(text)
	isShortNumber := len(text) < distinctive && strings.Trim(text, "0123456789") == ""
	if len(text) < shortest || isShortNumber {
		return s
	}
	quoted := strconv.Quote(text)
	for _, spelling := range []string{text, quoted[1 : len(quoted)-1]} {
		if slices.ContainsFunc(s, func(known secret) bool { return known.text == spelling }) {
			continue
		}
		at, _ := slices.BinarySearchFunc(s, len(spelling), func(known secret, n int) int { return n - len(known.text) })
		s = slices.Insert(slices.Clip(s), at, secret{spelling, shownAs})
	}
	return s
}

// WithWords is With for each word of a text, as a parser may quote them.
func (s Set) WithWords(text, shownAs string) Set {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isInWord(r) }) {
		s = s.With(word, shownAs)
	}
	return s
}

// Hide returns a message with each secret replaced, whatever its letter case.
func (s Set) Hide(message string) string {
	if len(s) == 0 {
		return message
	}
	var hidden strings.Builder
	for at := 0; at < len(message); {
		shown, length := s.find(message, at)
		hidden.WriteString(shown)
		at += length
	}
	return hidden.String()
}

// find returns what to show for the secret, or else the byte, that begins at a place, and the length of that.
func (s Set) find(message string, at int) (shown string, length int) {
	const mostInName = 100
	rest := message[at:]
	if end := strings.IndexByte(rest[:min(len(rest), mostInName)], '}'); end > 0 && strings.HasPrefix(rest, "${") {
		name := rest[:end+1]
		if slices.ContainsFunc(s, func(known secret) bool { return known.shownAs == name }) {
			return name, len(name) // A message may be hidden twice.
		}
	}
	for _, known := range s {
		if length := known.lengthAt(message, at); length > 0 {
			return known.shownAs, length
		}
	}
	return rest[:1], 1
}

// lengthAt also finds the start of a secret that a long quotation was cut short in.
func (s secret) lengthAt(message string, at int) int {
	const shortestCut = 30
	rest := message[at:]
	if len(rest) >= len(s.text) && strings.EqualFold(rest[:len(s.text)], s.text) {
		if len(s.text) >= distinctive || isWholeWord(message, at, at+len(s.text)) {
			return len(s.text)
		}
		return 0
	}
	common := 0
	for common < min(len(rest), len(s.text)) && rest[common] == s.text[common] {
		common++
	}
	if common < distinctive || !strings.HasPrefix(rest[common:], `"`) {
		return 0
	}
	if quotation := at + common - strings.LastIndexByte(message[:at], '"'); quotation < shortestCut {
		return 0
	}
	return common
}

func isWholeWord(message string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(message[:start])
	after, _ := utf8.DecodeRuneInString(message[end:])
	return !isInWord(before) && !isInWord(after)
}

func isInWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// process holds the secrets of every job that this process has read.
var process struct {
	sync.Mutex
	Set
}

// Add makes Hide replace a text from now on.
func Add(text, shownAs string) {
	process.Lock()
	defer process.Unlock()
	process.Set = process.With(text, shownAs)
}

// Hide replaces all that has been added.
func Hide(message string) string {
	process.Lock()
	defer process.Unlock()
	return process.Hide(message)
}
