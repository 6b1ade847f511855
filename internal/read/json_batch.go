package read

import (
	"errors"
	"fmt"

	"github.com/mullion/mullion/internal/column"
)

// A record that is an array, or several objects in a row, holds several events. Once a batch is seen to have
// such a record, it is scanned again a record at a time, and its events are numbered as they are found.

var errNotObject = errors.New("not a JSON object, in { }, as an event must be")

// mayHoldSeveral reports whether a record that is not one object, and whose scan stopped at end, could be several.
func (s *jsonScanner) mayHoldSeveral(record column.Span, end int) bool {
	if end >= 0 {
		return s.data[end] == '{' || s.data[end] == '['
	}
	return s.data[s.skipSpace(int(record.Start))] == '['
}

// numberAsFound forgets the events so far. From here on, addEvent makes each.
func (r *Reader) numberAsFound() {
	for i := range r.tables {
		r.tables[i].reset(0)
	}
	r.faults = r.faults[:0]
	r.json.expectsSeveral = false
}

func (r *Reader) addEvent(record, number int) (event int) {
	r.events.scanned = append(r.events.scanned, scannedEvent{int32(record), int32(number)})
	return r.top.addRow()
}

// scanRecord adds the events of a record. If it is not JSON throughout, it is one event that is malformed.
func (r *Reader) scanRecord(record int, text column.Span) {
	s := &r.json
	s.begin(r)
	s.end = int(text.End)
	scan := recordScan{Reader: r, record: record, first: r.top.rows}
	faults := len(r.faults)
	start := s.skipSpace(int(text.Start))
	isArray := s.data[start] == '['
	err := scan.values(start)
	switch {
	case err != nil:
		r.top.truncate(scan.first)
		r.events.scanned = r.events.scanned[:scan.first]
		r.faults = r.faults[:faults]
		event := r.addEvent(record, 0)
		r.top.setText(text)
		r.fail(event, err)
	case scan.count() == 1 && !isArray:
		r.events.scanned[scan.first].number = 0
	default:
		s.expectsSeveral = true
	}
}

// recordScan is the scan of one record, whose first event has a number.
type recordScan struct {
	*Reader
	record, first int
}

func (r *recordScan) count() int { return r.top.rows - r.first }

// values reads objects and arrays, up to the end of the record.
func (r *recordScan) values(start int) error {
	s := &r.json
	for {
		before := r.count()
		end := invalid
		switch s.data[start] {
		case '{':
			end = r.event(start)
		case '[':
			end = r.array(start)
		}
		if end < 0 {
			return r.explain(start, end, before)
		}
		start = s.skipSpace(end)
		if start == s.end {
			return nil
		}
	}
}

func (r *recordScan) explain(start, end, eventsBefore int) error {
	if end == tooMany {
		return fmt.Errorf("it holds more events than the limit of %d; send fewer at once", MaxItems)
	}
	err := explain(r.data[start:r.json.end], end)
	if eventsBefore > 0 {
		return fmt.Errorf("what follows item %d is %w", eventsBefore, err)
	}
	return err
}

func (r *recordScan) array(i int) int {
	s := &r.json
	if next := s.skipSpace(i + 1); s.data[next] == ']' {
		return next + 1
	}
	for {
		i = r.event(s.skipSpace(i + 1))
		if i < 0 {
			return i
		}
		i = s.skipSpace(i)
		if s.data[i] != ',' {
			return s.endOfArray(i)
		}
	}
}

// event reads any value, which is malformed unless it is an object.
func (r *recordScan) event(start int) (end int) {
	s := &r.json
	if r.count() == MaxItems {
		return tooMany
	}
	event := r.addEvent(r.record, r.count()+1)
	s.tokens = r.top.row(event)
	if s.data[start] == '{' {
		end = s.nested(start, s.shapes.top, 0)
	} else {
		end = s.value(start, s.shapes.anywhere, 0)
		r.fail(event, errNotObject)
	}
	if end >= 0 {
		r.top.setText(column.SpanOf(start, end))
		r.survey.sample(r.data[start:end])
	}
	return end
}
