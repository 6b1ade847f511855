package read

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/numeral"
)

// Most events begin with the same flat run of strings, numbers and flags. All of a batch's events go
// through that run in lockstep, one member at a time, in loops that are half as long as that of followGuesses.
// An event that differs stays where it was, and followGuesses takes it on from there.

// cursor is how far an event has been read.
type cursor struct {
	at uint32
	// steps is how many members of the run it has passed.
	steps uint32
}

// lockstep is the progress of one batch.
type lockstep struct {
	cursors []cursor
	// run holds the member that an event is after, for each number of steps.
	run []*member
}

// step is one member's turn. tokens begins at that of the first event, and is nil if the member is not wanted.
type step struct {
	member
	number uint32
	tokens []token
	stride int
}

// advance takes the events as far as most of them go together.
func (l *lockstep) advance(r *Reader, events []column.Span) {
	const fewest = 8
	l.cursors = column.Resize(l.cursors, len(events))
	for i, span := range events {
		l.cursors[i] = cursor{at: span.Start}
	}
	last := &r.json.shapes.top.start
	l.run = append(l.run[:0], last)
	for stayed := 0; len(events) >= fewest && stayed < len(events)/2 && !last.closes; {
		s := step{number: uint32(len(l.run) - 1), stride: r.top.width}
		leader := l.firstAt(s.number)
		m := last.others.find(r.data, leader)
		if m == nil || m.length > shortLead {
			return
		}
		s.member = *m
		if !m.closes && m.slot >= 0 {
			s.tokens = r.top.tokens[m.slot:]
		}
		switch first := r.data[leader+m.length]; {
		case m.closes:
			stayed = s.ends(l.cursors, r.data)
		case first == '"':
			stayed = s.texts(l.cursors, r.data)
		case first-'0' <= 9:
			stayed = s.numbers(l.cursors, r.data)
		case boolLength(r.data, leader+m.length) > 0:
			stayed = s.bools(l.cursors, r.data)
		default:
			return
		}
		last = m
		l.run = append(l.run, m)
	}
}

// firstAt returns the position of the first event that has taken so many steps. There must be one.
func (l *lockstep) firstAt(steps uint32) int {
	i := 0
	for l.cursors[i].steps != steps {
		i++
	}
	return int(l.cursors[i].at)
}

// These loops return how many events did not take the step.

func (s *step) ends(cursors []cursor, data []byte) (stayed int) {
	for i, c := range cursors {
		if c.steps != s.number || !s.beginsAt(data, int(c.at)) {
			stayed++
			continue
		}
		cursors[i] = cursor{c.at + uint32(s.length), c.steps + 1}
	}
	return stayed
}

func (s *step) texts(cursors []cursor, data []byte) (stayed int) {
	for i := range cursors {
		c := &cursors[i]
		open := int(c.at) + s.length
		if c.steps != s.number || !s.beginsAt(data, int(c.at)) || column.Byte(data, open) != '"' {
			stayed++
			continue
		}
		end := skipPlain(data, open+1)
		if column.Byte(data, end) != '"' {
			stayed++
			continue
		}
		*c = cursor{uint32(end + 1), c.steps + 1}
		s.note(i, token{column.SpanOf(open+1, end), asciiToken})
	}
	return stayed
}

func (s *step) numbers(cursors []cursor, data []byte) (stayed int) {
	for i := range cursors {
		c := &cursors[i]
		start := int(c.at) + s.length
		if c.steps != s.number || !s.beginsAt(data, int(c.at)) || !numeral.BeginsJSON(data, start) {
			stayed++
			continue
		}
		end := numeral.SkipDigits(data, start+1)
		if numeral.BeginsFraction(data, end) {
			end = numeral.SkipDigits(data, end+2)
		}
		if numeral.BeginsExponent(data, end) {
			stayed++
			continue
		}
		*c = cursor{uint32(end), c.steps + 1}
		s.note(i, token{column.SpanOf(start, end), numberToken})
	}
	return stayed
}

func (s *step) bools(cursors []cursor, data []byte) (stayed int) {
	for i := range cursors {
		c := &cursors[i]
		start := int(c.at) + s.length
		if c.steps != s.number || !s.beginsAt(data, int(c.at)) || boolLength(data, start) == 0 {
			stayed++
			continue
		}
		end := start + boolLength(data, start)
		*c = cursor{uint32(end), c.steps + 1}
		s.note(i, token{column.SpanOf(start, end), boolToken})
	}
	return stayed
}

// note stores an event's token, if the member is wanted.
func (s *step) note(event int, t token) {
	if at := event * s.stride; uint(at) < uint(len(s.tokens)) {
		s.tokens[at] = t
	}
}
