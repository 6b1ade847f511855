package read

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/numeral"
)

// stop is why followGuesses went no further.
type stop uint8

const (
	// atLead is after the value of the last member, where the guess at the next was wrong.
	atLead stop = iota
	// atValue is at the value of the last member, which is not a simple one.
	atValue
	// atClose is after the end of the object.
	atClose
)

// stop returns where a scan is after the member's lead.
func (m *member) stop() stop {
	if m.closes {
		return atClose
	}
	return atValue
}

// followGuesses reads the members after last, for as long as they come in the order that they did before and
// have simple values. All that it calls is inlined, so its state stays in registers.
func followGuesses(data []byte, i int, last *member, tokens []token) (int, *member, stop) {
	for {
		m := last.next
		if !m.beginsAt(data, i) {
			slot := cacheSlot(column.Word(data, i), column.Word(data, i+8))
			m = last.others[slot]
			if !m.beginsAt(data, i) {
				m = last.others[slot^1]
				if !m.beginsAt(data, i) {
					return i, last, atLead
				}
			}
		}
		if m.length > shortLead && !m.continuesAt(data, i) {
			return i, last, atLead
		}
		i += m.length
		if m.closes {
			return i, m, atClose
		}
		last = m
		start := i
		if column.Byte(data, i) == '"' {
			end := skipPlain(data, start+1)
			if column.Byte(data, end) != '"' {
				return start, m, atValue
			}
			if uint(m.slot) < uint(len(tokens)) {
				tokens[m.slot] = token{column.SpanOf(start+1, end), asciiToken}
			}
			i = end + 1
			continue
		}
		kind := numberToken
		switch {
		case numeral.BeginsJSON(data, i):
			i = numeral.SkipDigits(data, i+1)
			if numeral.BeginsFraction(data, i) {
				i = numeral.SkipDigits(data, i+2)
			}
			if numeral.BeginsExponent(data, i) {
				return start, m, atValue
			}
		case boolLength(data, i) > 0:
			kind = boolToken
			i += boolLength(data, i)
		case beginsNull(data, i):
			kind = nullToken
			i += len("null")
		default:
			return start, m, atValue
		}
		if uint(m.slot) < uint(len(tokens)) {
			tokens[m.slot] = token{column.SpanOf(start, i), kind}
		}
	}
}
