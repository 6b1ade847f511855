package fold

import (
	"slices"
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

// Fills reports whether the job gives rows for empty windows.
func (p *Plan) Fills() bool { return p.fillLimit > 0 }

func (p *Plan) fillsWithZero() bool { return strings.EqualFold(p.Spec.Fill, "zero") }

// fills reports whether the key gets a row for a window in which it has no events.
func (s *sweeper) fills(window int64) bool {
	return s.lastFull != noWindow && window-s.lastFull <= s.fillLimit && window <= s.lastFilled
}

// fill emits a row for an empty window. The environment still holds the row before.
func (s *sweeper) fill(window int64) {
	if s.fillsWithZero() {
		for i := range s.steps {
			s.env[len(s.keys)+i] = s.steps[i].zero
		}
	}
	s.row.Start, s.row.End = s.Layout.Grid.Bounds(window)
	s.row.Events = 0
	if s.row.Start < s.row.End {
		s.emit(window)
	}
}

// A carry is an entry with no events. Its First is the key's last window with events, its Last
// is the window that it comes out of, and its state holds the values that fill: previous repeats.

// carry notes what the key takes from a window into the next, if that could be filled.
func (s *sweeper) carry(window int64) {
	if window+1-s.lastFull > s.fillLimit {
		return
	}
	s.scratch = s.scratch[:0]
	if !s.fillsWithZero() {
		for _, v := range s.env[len(s.keys):] {
			s.scratch = v.Encode(s.scratch)
		}
	}
	carry := Entry{Key: s.key, First: s.lastFull, Last: window, state: s.scratch}
	s.carries = carry.append(s.carries)
}

// takeCarry starts the key from its carry, if its entries include one, and returns the others.
func (s *sweeper) takeCarry(entries []Entry) []Entry {
	isCarry := func(e Entry) bool { return e.Events == 0 }
	at := slices.IndexFunc(entries, isCarry)
	if at < 0 {
		return entries
	}
	s.lastFull = entries[at].First
	for i, rest := len(s.keys), entries[at].state; len(rest) > 0; i++ {
		s.env[i], rest = record.DecodeValue(rest)
	}
	return slices.DeleteFunc(entries, isCarry)
}
