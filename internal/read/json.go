package read

import (
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/numeral"
)

// This scanner exists because a job's time goes here. A fuzz test holds it to encoding/json.

// The scanning functions return the position after what they read, or one of these.
const (
	invalid = numeral.NotJSON
	tooDeep = -2
	tooMany = -3
)

// jsonScanner checks JSON, and notes where the wanted values are.
type jsonScanner struct {
	reader   *Reader
	shapes   shapes
	lockstep lockstep
	// expectsSeveral says that the last batch had a record with several events.
	expectsSeveral bool
	// data is padded. The text being scanned ends at end, where there is a control character.
	data []byte
	end  int
	// tokens is the row of the event, or of the item, being scanned.
	tokens []token
}

func (s *jsonScanner) begin(r *Reader) {
	s.reader = r
	s.data = r.data
}

func (r *Reader) scanJSON(records []column.Span) {
	if !r.json.expectsSeveral && r.scanSingleEvents(records) {
		return
	}
	r.numberAsFound()
	for record, text := range records {
		r.scanRecord(record, text)
	}
}

// scanSingleEvents gives up at a record that may hold several.
func (r *Reader) scanSingleEvents(events []column.Span) (ok bool) {
	s := &r.json
	s.begin(r)
	s.lockstep.advance(r, events)
	for event, span := range events {
		c := s.lockstep.cursors[event]
		end, last, stop := int(c.at), s.lockstep.run[c.steps], atClose
		if !last.closes {
			end, last, stop = followGuesses(r.data, end, last, r.top.row(event))
		}
		if stop == atClose && end == int(span.End) && !r.survey.wantsSample() {
			continue
		}
		s.tokens = r.top.row(event)
		s.end = int(span.End)
		end = s.restOfEvent(end, last, stop)
		switch {
		case end == s.end:
			r.survey.sample(r.data[span.Start:span.End])
		case s.mayHoldSeveral(span, end):
			return false
		default:
			r.fail(event, explain(r.data[span.Start:span.End], end))
		}
	}
	if len(r.tables) > 1 {
		r.top.texts = append(r.top.texts, events...)
	}
	return true
}

// explain says what is wrong with some JSON whose scan stopped at end.
func explain(text []byte, end int) error {
	if end == tooDeep {
		return ErrTooDeep
	}
	err := json.Unmarshal(text, new(json.RawMessage))
	switch {
	case err == nil:
		return errNotObject
	case !beginsNested(column.View(text)) && (isBinary(text) || !utf8.Valid(text)):
		return fmt.Errorf("not valid JSON: %w; if it is Avro or Protobuf, give its schema as format", err)
	}
	return fmt.Errorf("not valid JSON: %w", err)
}

// restOfEvent reads one object and the space around it, from where followGuesses stopped.
func (s *jsonScanner) restOfEvent(i int, last *member, stop stop) int {
	top := s.shapes.top
	if last == &top.start {
		i = s.skipSpace(i)
		if s.data[i] != '{' {
			return invalid
		}
	}
	i = s.members(i, top, last, stop, 1)
	if i < 0 {
		return i
	}
	return s.skipSpace(i)
}

// members reads the rest of an object, from where followGuesses stopped. It deals with whatever that cannot.
func (s *jsonScanner) members(i int, at *shape, last *member, stop stop, depth int) int {
	for stop != atClose {
		if stop == atValue {
			i = s.value(i, last.shape, depth)
			if i < 0 {
				return i
			}
		} else {
			next := s.parseLead(i, at, last == &at.start)
			if next == nil {
				return invalid
			}
			if next != &at.unremembered && last != &at.unremembered {
				last.next = next
				last.others.add(next)
			}
			i += next.length
			last = next
			stop = next.stop()
			continue
		}
		i, last, stop = followGuesses(s.data, i, last, s.tokens)
	}
	return i
}

// value reads any value.
func (s *jsonScanner) value(start int, at *shape, depth int) int {
	data := s.data
	start = s.skipSpace(start)
	var end int
	var kind tokenKind
	switch first := data[start]; {
	case first == '"':
		return s.text(start, at)
	case first == '{' || first == '[':
		end, kind = s.nested(start, at, depth), nestedToken
	case boolLength(data, start) > 0:
		end, kind = start+boolLength(data, start), boolToken
	case beginsNull(data, start):
		end, kind = start+len("null"), nullToken
	default:
		end, kind = numeral.ScanJSON(data, start), numberToken
	}
	if end >= 0 && at.slot >= 0 {
		s.tokens[at.slot] = token{column.SpanOf(start, end), kind}
	}
	return end
}

func (s *jsonScanner) text(start int, at *shape) int {
	end, kind := scanString(s.data, start)
	if end >= 0 && at.slot >= 0 {
		s.tokens[at.slot] = token{column.SpanOf(start+1, end-1), kind}
	}
	return end
}

func (s *jsonScanner) nested(i int, at *shape, depth int) int {
	switch {
	case depth == MaxNesting:
		return tooDeep
	case s.data[i] == '{':
		i, last, stop := followGuesses(s.data, i, &at.start, s.tokens)
		return s.members(i, at, last, stop, depth+1)
	case at.list == nil:
		return s.array(i, at, depth+1)
	}
	end := s.list(i, at, depth+1)
	if end >= 0 && at.hasWantedItems {
		return s.array(i, at, depth+1)
	}
	return end
}

// list reads the array whose bracket is at i, and gives each item a row of its own.
func (s *jsonScanner) list(i int, at *shape, depth int) int {
	outer := s.tokens
	rows := &outer[at.list.listSlot]
	*rows = token{kind: listToken}
	if next := s.skipSpace(i + 1); s.data[next] == ']' {
		return next + 1
	}
	items := &s.reader.tables[at.list.items.table]
	itemShape := s.shapes.wanted[at.list.items.number]
	for first := items.rows; items.rows-first < MaxItems; {
		start := s.skipSpace(i + 1)
		s.tokens = items.row(items.addRow())
		end := s.value(start, itemShape, depth)
		s.tokens = outer
		if end < 0 {
			return end
		}
		items.setText(column.SpanOf(start, end))
		i = s.skipSpace(end)
		if s.data[i] == ']' {
			rows.Span = column.SpanOf(first, items.rows)
			return i + 1
		}
		if s.data[i] != ',' {
			return invalid
		}
	}
	*rows = s.reader.broken(fieldError(at.list.path, errManyItems))
	return s.restOfArray(i, s.shapes.anywhere, depth)
}

// array reads the array whose bracket is at i.
func (s *jsonScanner) array(i int, at *shape, depth int) int {
	if next := s.skipSpace(i + 1); s.data[next] == ']' {
		return next + 1
	}
	return s.restOfArray(i, at, depth)
}

// restOfArray reads from the bracket or comma before an item.
func (s *jsonScanner) restOfArray(i int, at *shape, depth int) int {
	others := s.shapes.itemsOf(at)
	for index := 0; ; index++ {
		item := others
		if at.hasWantedItems {
			if wanted := at.wanted["["+strconv.Itoa(index)+"]"]; wanted != nil {
				item = wanted
			}
		}
		i = s.value(i+1, item, depth)
		if i < 0 {
			return i
		}
		i = s.skipSpace(i)
		if s.data[i] != ',' {
			return s.endOfArray(i)
		}
	}
}

// endOfArray reads what follows an item where no comma does.
func (s *jsonScanner) endOfArray(i int) int {
	if s.data[i] != ']' {
		return invalid
	}
	return i + 1
}

// parseLead reads from the start of an object, or the end of a value in it, to the next value or the object's end.
func (s *jsonScanner) parseLead(start int, at *shape, isFirst bool) *member {
	data := s.data
	mark := s.skipSpace(start)
	if !isFirst && data[mark] == '}' {
		return s.shapes.learnEnd(at, data[start:mark+1])
	}
	if !isFirst && data[mark] != ',' {
		return nil
	}
	open := s.skipSpace(mark + 1)
	if isFirst && data[open] == '}' {
		return s.shapes.learnEnd(at, data[start:open+1])
	}
	if data[open] != '"' {
		return nil
	}
	end, kind := scanString(data, open)
	if end < 0 {
		return nil
	}
	colon := s.skipSpace(end)
	if data[colon] != ':' {
		return nil
	}
	name := data[open+1 : end-1]
	if kind == escapedStringToken {
		name = appendUnescaped(nil, name)
	}
	return s.shapes.learnMember(at, data[start:s.skipSpace(colon+1)], name)
}

func (s *jsonScanner) skipSpace(i int) int {
	for s.data[i] <= ' ' && i < s.end && isSpace(s.data[i]) {
		i++
	}
	return i
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }
