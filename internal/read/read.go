// Package read turns events into typed columns of the few fields that a job uses.
// It touches the rest of an event only to check that it is well formed.
//
// Reading has two steps. Scan notes where each event has each field, as a token. Column then converts
// one field's tokens, for only the events that are still wanted. Between the two, Items makes events of lists.
package read

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/numeral"
	"github.com/mullion/mullion/internal/read/timeformat"
)

// The limits of one event.
const (
	MaxEventBytes = 10 << 20
	MaxNesting    = 100
	// MaxItems bounds the events in one record, the items of a list, and the events that unnest makes of one.
	MaxItems = 100_000
)

// The faults of an event that passes those limits.
var (
	ErrTooLarge = fmt.Errorf("the event is larger than the limit of %d MB", MaxEventBytes>>20)
	ErrTooDeep  = fmt.Errorf("nested deeper than the limit of %d levels", MaxNesting)
)

// MaxSchemaBytes bounds a schema, and MaxUnpackedBytes a block or a page of a binary file once it is unpacked.
const (
	MaxSchemaBytes   = 1 << 20
	MaxUnpackedBytes = 256 << 20
)

// Records is a batch of lines, rows, messages or structs. Each holds one event, except that JSON may hold several.
type Records interface {
	Len() int
	// Payload returns a record as it came or, if it has no bytes of its own, as JSON. It lasts as long as the batch.
	Payload(record int) []byte
	// Scan gives w the values that are wanted, and reports the records that are malformed.
	Scan(w *Writer)
}

// Batch is some records of a file or a table.
type Batch interface {
	Records
	// Name returns that of the file or the table.
	Name() string
	// Origin names the place of a record.
	Origin(record int) string
	// Bytes returns about how large the records are.
	Bytes() int
}

// Source hands out the batches of a file, or of part of one. Calls must not overlap.
type Source interface {
	// Next returns io.EOF after the last batch. spare is nil, or any batch whose memory may be used again.
	Next(spare Batch) (Batch, error)
}

// Fault says why an event cannot be read.
type Fault struct {
	Event int32
	Err   error
}

// Reader reads one batch at a time. It is for one goroutine.
type Reader struct {
	query *Query
	// fields is a copy of the query's, since a clock remembers.
	fields  []Field
	columns []column.Column
	// wholeColumns has an entry for each field, which twins share.
	wholeColumns []*wholeColumn
	// columnMark is the decimal mark of the CSV column being converted, or zero.
	columnMark byte
	// looseRows holds the events that are rows of CSV away from their files, each of which has its own mark.
	looseRows map[int32]*csvScanner

	records Records
	// tables holds the tokens of the events, which are top, and then those of the items of each list.
	tables []table
	top    *table
	// data is the padded buffer that tokens point into. Unescaped text is added to it.
	data []byte
	// errors holds what broken tokens stand for.
	errors []error
	faults []Fault
	events eventList
	// err outlasts its batch.
	err error

	writer Writer
	json   jsonScanner
	csv    *csvScanner
	survey surveyor
	// lookahead may be nil. evidence is its last answer.
	lookahead  *Lookahead
	evidence   *timeformat.Evidence
	evidenceOf fileField

	// The rest is memory for one conversion.
	rows    []int32
	copies  []token
	spans   []column.Span
	numbers []numeral.Short
	scratch []byte
}

// NewReader returns a reader of what a query asks for.
func NewReader(q *Query) *Reader {
	r := &Reader{query: q, fields: slices.Clone(q.Fields), columns: make([]column.Column, len(q.Fields))}
	for _, width := range q.widths {
		r.tables = append(r.tables, table{width: width})
	}
	r.top = &r.tables[0]
	r.wholeColumns = shareColumns(q.Fields)
	for i := range r.fields {
		r.fields[i].Clock = r.fields[i].Clock.Fresh()
	}
	r.writer = Writer{reader: r, clock: q.Clock.Fresh()}
	r.survey = newSurveyor(q)
	return r
}

// Scan begins to read a batch, and returns its malformed events, in order. The list lasts until the next call on r.
func (r *Reader) Scan(records Records) []Fault {
	r.records = records
	for i := range r.tables {
		r.tables[i].reset(0)
	}
	r.top.reset(records.Len())
	r.events.reset()
	r.forgetWholeColumns()
	r.errors = r.errors[:0]
	r.faults = r.faults[:0]
	r.looseRows = nil
	r.json.shapes.prepare(r.query, records.Len())

	r.survey.begin(records)
	r.writer.begin()
	records.Scan(&r.writer)
	r.writer.end()

	r.readEmbeddedJSON()
	r.blankNulls()
	r.survey.noteTokens(r)
	slices.SortStableFunc(r.faults, func(a, b Fault) int { return cmp.Compare(a.Event, b.Event) })
	r.faults = slices.CompactFunc(r.faults, func(a, b Fault) bool { return a.Event == b.Event })
	return r.faults
}

// WellFormed returns the numbers of a batch's events, but for those that Scan found faults in.
func (r *Reader) WellFormed(faults []Fault) []int32 {
	isMalformed := make([]bool, r.Len())
	for _, fault := range faults {
		isMalformed[fault.Event] = true
	}
	return column.Except(nil, isMalformed)
}

func (r *Reader) fail(event int, err error) { r.faults = append(r.faults, Fault{int32(event), err}) }

func fieldError(path string, err error) error { return fmt.Errorf("field %q: %w", path, err) }
