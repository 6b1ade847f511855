package read

import (
	"math"
	"strconv"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/timeformat"
)

// Writer takes the values of a typed format, in any order. A row is the number of a
// record or, for a place in a list's items, what AddItem returned. What is not set is absent.
type Writer struct {
	reader *Reader
	clock  timeformat.Clock
	// own is memory for the reader's data, where the records bring none.
	own []byte
	// isOwn says that the reader's data is in that memory, and hasNumbers that some token is a binary number or time.
	isOwn, hasNumbers bool
}

// begin leaves the reader's data without its padding, so that texts can be appended.
func (w *Writer) begin() {
	w.reader.data = w.own[:0]
	w.isOwn = true
	w.hasNumbers = false
}

// borrow makes some records' own bytes the reader's data, and pads it. Before text is set, it needs unpad.
func (w *Writer) borrow(data []byte) {
	w.reader.data = column.Pad(data)
	w.isOwn = false
}

func (w *Writer) unpad() { w.reader.data = w.reader.data[:len(w.reader.data)-column.Padding] }

func (w *Writer) end() {
	w.reader.data = column.Pad(w.reader.data)
	if w.isOwn {
		w.own = w.reader.data
	}
}

// Top returns the place of a record itself. It is the same for all readers of a query.
func (w *Writer) Top() *Place { return w.reader.query.top }

// Fail says that a record is malformed.
func (w *Writer) Fail(record int, err error) { w.reader.fail(record, err) }

// Names takes the paths that a schema has, to suggest one for a field that no event has.
func (w *Writer) Names(paths []string) { w.reader.survey.noteNames(paths) }

// ItemNames is Names for the paths within an item of the list at a place.
func (w *Writer) ItemNames(p *Place, paths []string) {
	for list, place := range w.reader.query.listPlaces {
		if place != p {
			continue
		}
		named := make([]string, len(paths))
		for i, path := range paths {
			named[i] = list.Name + "." + path
		}
		w.Names(named)
	}
}

// Has says that a schema has a place, although no event may have a value there.
func (w *Writer) Has(p *Place) { w.reader.survey.found[p.number] = true }

func (w *Writer) set(p *Place, row int, t token) { *w.reader.tables[p.table].at(row, p.slot) = t }

func (w *Writer) setWord(p *Place, row int, word uint64, kind tokenKind) {
	w.hasNumbers = true
	w.set(p, row, wordToken(word, kind))
}

func (w *Writer) setText(p *Place, row int, text string, kind tokenKind) {
	r := w.reader
	start := len(r.data)
	r.data = append(r.data, text...)
	w.set(p, row, token{column.SpanOf(start, len(r.data)), kind})
}

// Null sets a NULL.
func (w *Writer) Null(p *Place, row int) { w.set(p, row, token{kind: nullToken}) }

// Broken sets a value that cannot be read. It rejects the event only if the job comes to need it.
func (w *Writer) Broken(p *Place, row int, err error) {
	w.reader.breakAll(p, row, w.reader.broken(err))
}

// Int sets an integer.
func (w *Writer) Int(p *Place, row int, n int64) { w.setWord(p, row, uint64(n), intToken) }

// Uint sets an unsigned integer.
func (w *Writer) Uint(p *Place, row int, n uint64) {
	if n > math.MaxInt64 {
		w.Number(p, row, strconv.FormatUint(n, 10))
	} else {
		w.Int(p, row, int64(n))
	}
}

// Float sets a float. NaN and the infinities are NULL.
func (w *Writer) Float(p *Place, row int, x float64) {
	if math.Abs(x) <= math.MaxFloat64 {
		w.setWord(p, row, math.Float64bits(x+0), floatToken) // Adding zero turns -0 into 0.
	} else {
		w.Null(p, row)
	}
}

// Float32 sets a float of 32 bits, as Widen gives it.
func (w *Writer) Float32(p *Place, row int, x float32) { w.Float(p, row, Widen(x)) }

// Number sets a number that is spelt as in JSON, such as a decimal.
func (w *Writer) Number(p *Place, row int, text string) { w.setText(p, row, text, numberToken) }

// Bool sets a flag.
func (w *Writer) Bool(p *Place, row int, flag bool) {
	w.setText(p, row, strconv.FormatBool(flag), boolToken)
}

// Text sets a copy of some text. If that holds JSON, paths read on through it.
func (w *Writer) Text(p *Place, row int, text string) { w.setText(p, row, text, stringToken) }

// Bytes sets a copy of some bytes. They read as text if they are UTF-8, and otherwise as their base64.
func (w *Writer) Bytes(p *Place, row int, data []byte) {
	w.setText(p, row, column.View(data), bytesToken)
}

// Time sets an instant: milliseconds since the epoch, and the nanoseconds past those.
func (w *Writer) Time(p *Place, row int, millis int64, nanos int32) {
	const nanosInMilli = int64(time.Millisecond)
	const farthest = math.MaxInt64/nanosInMilli - 1
	if nanos == 0 || millis > farthest || millis < -farthest {
		w.setWord(p, row, uint64(millis), millisToken)
	} else {
		w.setWord(p, row, uint64(millis*nanosInMilli+int64(nanos)), nanosToken)
	}
}

// LocalTime is Time for what a clock showed, in the job's time.zone.
func (w *Writer) LocalTime(p *Place, row int, millis int64, nanos int32) {
	w.Time(p, row, w.clock.FromLocal(millis), nanos)
}

// JSON sets any value, and all that is read below it.
func (w *Writer) JSON(p *Place, row int, text []byte) {
	r := w.reader
	r.data = column.Pad(r.data)
	r.scanValue(p, row, r.addText(column.View(text), nestedToken).Span)
	w.unpad()
}

// List sets a list with no items yet. It is for a place that has Items and does not need JSON.
func (w *Writer) List(p *Place, row int) {
	first := w.reader.tables[p.items.table].rows
	*w.reader.tables[p.table].at(row, p.listSlot) = token{column.SpanOf(first, first), listToken}
	w.Has(p)
}

// AddItem adds an item to the list that was last set at a place, and returns its row.
// Past MaxItems, the list is broken and ok is false.
func (w *Writer) AddItem(p *Place, row int) (item int, ok bool) { return w.AddItems(p, row, 1) }

// AddItems is AddItem for several, whose rows follow that of the first.
func (w *Writer) AddItems(p *Place, row, count int) (first int, ok bool) {
	list := w.reader.tables[p.table].at(row, p.listSlot)
	if list.kind == listToken && list.Len()+count > MaxItems {
		*list = w.reader.broken(fieldError(p.path, errManyItems))
	}
	if list.kind != listToken {
		return 0, false
	}
	list.End += uint32(count)
	return w.reader.tables[p.items.table].addRows(count), true
}
