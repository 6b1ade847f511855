package read

import (
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/read/numeral"
	"github.com/mullion/mullion/transforms/record"
)

// IsMissing reports whether text is one of the ways to write "no value" where a number, time or flag belongs.
func IsMissing(text string) bool {
	if len(text) > 4 || text != "" && text[0]-'0' <= 9 {
		return false
	}
	switch strings.ToLower(text) {
	case "", "-", "na", "n/a", "#n/a", "null", "nan", "none", `\n`:
		return true
	}
	return false
}

// nullSpellings is a job's own ways to write NULL, in a field of any type.
type nullSpellings struct {
	texts []string
	// numbers holds those that are numbers, so that -200 covers -200.0 too. firsts marks how they begin.
	numbers []float64
	firsts  [256]bool
}

func newNullSpellings(texts []string) (n nullSpellings) {
	for _, text := range texts {
		text = strings.TrimSpace(text)
		n.texts = append(n.texts, text)
		if !numeral.IsJSON(text) {
			continue
		}
		if number, err := numeral.Parse(text, record.Float); err == nil {
			n.numbers = append(n.numbers, number.Float())
			n.firsts[text[0]] = true
		}
	}
	return n
}

// blankNulls turns the values that the job calls NULL into that.
func (r *Reader) blankNulls() {
	if len(r.query.nulls.texts) == 0 {
		return
	}
	for _, p := range r.query.places {
		r.useMarkAt(p)
		t := &r.tables[p.table]
		for row := range t.rows {
			if value := t.at(row, p.slot); r.spellsNull(*value) {
				*value = token{kind: nullToken}
			}
		}
	}
}

func (r *Reader) spellsNull(t token) bool {
	nulls := &r.query.nulls
	switch {
	case binaryNumbers.has(t.kind):
		return slices.Contains(nulls.numbers, t.float())
	case !(textual | literals).has(t.kind):
		return false
	}
	text := strings.TrimSpace(r.textOf(t))
	for _, spelling := range nulls.texts {
		if len(text) == len(spelling) && strings.EqualFold(text, spelling) {
			return true
		}
	}
	if text == "" || !nulls.firsts[text[0]] {
		return false
	}
	number, err := r.convert(t, &Field{Kind: record.Float})
	return err == nil && !number.IsNull() && slices.Contains(nulls.numbers, number.Float())
}
