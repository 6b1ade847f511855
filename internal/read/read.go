// Package read turns events into typed columns of the few fields that a job uses.
// It touches the rest of an event only to check that it is well formed.
//
// Reading has two steps. Scan notes where each event has each field, as a token. Column then converts
// one field's tokens, for only the events that are still wanted.
package read

import (
	"fmt"
	"slices"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// The limits of one event.
const (
	MaxEventBytes = 10 << 20
	MaxNesting    = 100
)

// Events is a batch of events of one format: a Chunk of a file, Messages or Structs.
type Events interface {
	Len() int
	// Payload returns an event as it came. It lasts as long as the batch.
	Payload(event int) []byte
	// scan fills in the reader's tokens, and reports the events that are malformed.
	scan(r *Reader)
}

// Field is a path in an event and the type that it is read as.
type Field struct {
	// Path is names joined by dots, with [n] for an item of an array.
	Path string
	Kind record.Kind
	// Clock reads a Timestamp.
	Clock Clock
}

// Fault says why an event of a batch cannot be read.
type Fault struct {
	Event int32
	Err   error
}

type tokenKind uint8

const (
	absentToken tokenKind = iota
	nullToken
	asciiToken // A JSON string that needs no more checking.
	stringToken
	cellToken
	numberToken
	boolToken
	nestedToken
	escapedStringToken // A JSON string with a backslash in it.
	escapedCellToken   // A CSV cell with a doubled quote in it.
	typedToken         // A value that needs no parsing. Its Start is its place in Reader.typed.
)

// token is a value as the event spelt it, without any quotes.
type token struct {
	column.Span
	kind tokenKind
}

// Reader reads one batch at a time. It is for one goroutine.
type Reader struct {
	fields  []Field
	columns []column.Column
	// paths holds each path once, and pathOf finds it for a field.
	paths  []string
	pathOf []int
	// jobMark and fileMark are the decimal mark that the job gave and the one that the file uses, or zero.
	jobMark, fileMark byte

	// tokens holds a token for each path of the first event, then of the second, and so on.
	tokens []token
	// data is the padded buffer that tokens point into. Unescaped text is added to it.
	data   []byte
	typed  []record.Value
	faults []Fault

	json   jsonScanner
	csv    csvScanner
	survey surveyor

	// The rest is memory for one conversion.
	spans   []column.Span
	numbers []shortNumber
	scratch []byte
}

// NewReader returns a reader of some fields. mark is the decimal mark of numbers in text, or zero if unknown.
func NewReader(fields []Field, mark byte) *Reader {
	r := &Reader{fields: slices.Clone(fields), columns: make([]column.Column, len(fields)), jobMark: mark}
	for _, field := range fields {
		if !slices.Contains(r.paths, field.Path) {
			r.paths = append(r.paths, field.Path)
		}
		r.pathOf = append(r.pathOf, slices.Index(r.paths, field.Path))
	}
	r.survey.found = make([]bool, len(r.paths))
	return r
}

// Scan begins to read a batch, and returns its malformed events, in order. The list lasts until the next call on r.
func (r *Reader) Scan(events Events) []Fault {
	r.tokens = column.Resize(r.tokens, events.Len()*len(r.paths))
	clear(r.tokens)
	r.faults = r.faults[:0]
	r.fileMark = 0
	events.scan(r)
	r.survey.noteTokens(r.tokens)
	return r.faults
}

// WellFormed returns the numbers of a batch's events, but for those that Scan found faults in.
func WellFormed(events int, faults []Fault) []int32 {
	isMalformed := make([]bool, events)
	for _, fault := range faults {
		isMalformed[fault.Event] = true
	}
	return column.Except(nil, isMalformed)
}

func (r *Reader) tokensOf(event int) []token {
	return r.tokens[event*len(r.paths) : (event+1)*len(r.paths)]
}

func (r *Reader) fail(event int, err error) { r.faults = append(r.faults, Fault{int32(event), err}) }

func fieldError(path string, err error) error { return fmt.Errorf("field %q: %w", path, err) }

// quote shortens a value for a message.
func quote(text string) string { return fmt.Sprintf("%.60q", text) }
