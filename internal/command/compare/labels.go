package compare

import (
	"fmt"
	"strings"

	"github.com/mattn/go-runewidth"
)

// shortLabels returns a label for each of a few names. No two labels are the same.
func shortLabels(names []string) []string {
	labels := make([]string, len(names))
	uses := map[string]int{}
	for i, name := range names {
		label := abridge(name, names)
		uses[label]++
		if uses[label] > 1 {
			label = fmt.Sprintf("%s (%d)", label, uses[label])
		}
		labels[i] = label
	}
	return labels
}

// abridge keeps a long name's two ends, and the places where it first differs from each of the others.
func abridge(name string, others []string) string {
	const mostColumns, head, tail, before, after = 28, 10, 6, 4, 6
	if runewidth.StringWidth(name) <= mostColumns {
		return name
	}
	letters := []rune(name)
	isKept := make([]bool, len(letters))
	keep := func(from, to int) {
		for i := max(from, 0); i < min(to, len(letters)); i++ {
			isKept[i] = true
		}
	}
	keep(0, head)
	keep(len(letters)-tail, len(letters))
	for _, other := range others {
		if other != name {
			differs := commonPrefix(letters, []rune(other))
			keep(differs-before, differs+after)
		}
	}

	var label strings.Builder
	for i, letter := range letters {
		if isKept[i] {
			label.WriteRune(letter)
		} else if isKept[i-1] {
			label.WriteRune('…')
		}
	}
	return label.String()
}

func commonPrefix(a, b []rune) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
