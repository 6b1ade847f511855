package console

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/transforms/record"
)

// Of each of the last mostEnds times at which windows ended, the rowsPerEnd rows with most events are kept.
// The earliest go sooner if that makes more than mostRows.
const mostEnds, rowsPerEnd, mostRows = 120, 8, 400

// row is a record.Row as the page takes it. It is never changed.
type row struct {
	// Start and End are nil for the global window.
	Start *int64 `json:"start"`
	End   *int64 `json:"end"`
	// Cells has the text of each key and measure, or nil for NULL.
	Cells   []*string `json:"cells"`
	Events  int64     `json:"events"`
	Partial bool      `json:"partial"`
	Deleted bool      `json:"deleted"`

	// id is a hash of the window and key.
	id uint64
}

func newRow(from *record.Row, id uint64) *row {
	const mostCellBytes = 120
	r := &row{Events: from.Events, Partial: from.Partial, Deleted: from.Deleted, id: id}
	if from.End != record.Forever {
		r.Start, r.End = new(from.Start), new(from.End)
	}
	r.Cells = make([]*string, len(from.Values))
	for i, value := range from.Values {
		if !value.IsNull() {
			r.Cells[i] = new(excerpt(value.String(), mostCellBytes))
		}
	}
	return r
}

// latestRows is the busiest rows of the latest windows, each in its last version.
type latestRows struct {
	schema record.Schema
	// ends are in order.
	ends  []rowsOfEnd
	count int
	id    []byte
}

// rowsOfEnd has the rows that end at one time, the busiest first.
type rowsOfEnd struct {
	end  int64
	rows []*row
}

func (l *latestRows) idOf(r *record.Row) uint64 {
	l.id = l.schema.AppendID(l.id[:0], r)
	return xxh3.Hash(l.id)
}

func (l *latestRows) findEnd(end int64) (at int, found bool) {
	return slices.BinarySearchFunc(l.ends, end, func(e rowsOfEnd, end int64) int { return cmp.Compare(e.end, end) })
}

// find returns the version of a row that is kept, or nil.
func (l *latestRows) find(end int64, id uint64) *row {
	at, found := l.findEnd(end)
	if !found {
		return nil
	}
	for _, kept := range l.ends[at].rows {
		if kept.id == id {
			return kept
		}
	}
	return nil
}

func (l *latestRows) add(encoded []byte) {
	for r := range l.schema.Rows(encoded) {
		if l.mayKeep(r) {
			l.put(r)
		}
	}
}

// mayKeep is quick, since most rows of a busy job are only looked at.
func (l *latestRows) mayKeep(r *record.Row) bool {
	isFull := len(l.ends) >= mostEnds || l.count > mostRows-rowsPerEnd
	if isFull && r.End < l.ends[0].end {
		return false
	}
	at, found := l.findEnd(r.End)
	if !found {
		return !r.Deleted
	}
	rivals := l.ends[at].rows
	if len(rivals) < rowsPerEnd || r.Events > rivals[rowsPerEnd-1].Events {
		return true
	}
	mayReplace := r.Deleted || r.Events == rivals[rowsPerEnd-1].Events
	return mayReplace && l.find(r.End, l.idOf(r)) != nil
}

func (l *latestRows) put(r *record.Row) {
	at, found := l.findEnd(r.End)
	if !found {
		l.ends = slices.Insert(l.ends, at, rowsOfEnd{end: r.End})
	}
	id := l.idOf(r)
	e := &l.ends[at]
	l.count -= len(e.rows)
	e.rows = slices.DeleteFunc(e.rows, func(kept *row) bool { return kept.id == id })
	if !r.Deleted {
		e.rows = append(e.rows, newRow(r, id))
		slices.SortStableFunc(e.rows, func(a, b *row) int { return cmp.Compare(b.Events, a.Events) })
		e.rows = slices.Delete(e.rows, min(len(e.rows), rowsPerEnd), len(e.rows))
	}
	l.count += len(e.rows)
	if len(e.rows) == 0 {
		l.ends = slices.Delete(l.ends, at, at+1)
	}
	for len(l.ends) > mostEnds || l.count > mostRows {
		l.count -= len(l.ends[0].rows)
		l.ends = slices.Delete(l.ends, 0, 1)
	}
}

type rowsView struct {
	Columns []columnView `json:"columns"`
	// Latest has the last window first.
	Latest []*row `json:"latest"`
}

type columnView struct {
	Name     string `json:"name"`
	IsKey    bool   `json:"is_key"`
	IsNumber bool   `json:"is_number"`
}

func (l *latestRows) view() (view rowsView) {
	for _, e := range slices.Backward(l.ends) {
		view.Latest = append(view.Latest, e.rows...)
	}
	for i, column := range l.schema.Columns() {
		isKey := i < len(l.schema.Keys)
		isUndeclared := column.Kind == record.Any && !isKey
		isNumber := column.Kind.Numeric() || isUndeclared && areMostlyNumbers(view.Latest, i)
		view.Columns = append(view.Columns, columnView{term.Message(column.Name), isKey, isNumber})
	}
	return view
}

func areMostlyNumbers(rows []*row, column int) bool {
	var numbers, texts int
	for _, r := range rows {
		if r.Cells[column] == nil {
			continue
		}
		if _, err := strconv.ParseFloat(*r.Cells[column], 64); err == nil {
			numbers++
		} else {
			texts++
		}
	}
	return numbers >= texts
}
