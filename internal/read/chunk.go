package read

import (
	"bytes"
	"fmt"

	"github.com/mullion/mullion/internal/column"
)

// Chunk is a Batch of whole lines or rows from a file of text.
type Chunk struct {
	file string
	// line is the number of the first line. It is zero in a file that pays no heed to lines.
	line        int
	linesBefore func() int
	// value is the number of the first value, if they were cut out of such a file, or out of one long line.
	value int
	// dialect is nil for JSON, which has an event a line.
	dialect *dialect
	// isFirst says that no rows of the file come before these.
	isFirst bool
	// data has room for padding.
	data []byte

	// Splitting waits until the events are needed, so that it is not done under the caller's lock on the file.
	isSplit bool
	events  []column.Span
	// counted is how much of data Origin has counted the lines of, and lines their number.
	counted, lines int
}

// Len returns the number of events.
func (c *Chunk) Len() int {
	if !c.isSplit {
		c.splitLines()
	}
	return len(c.events)
}

// Bytes returns their size.
func (c *Chunk) Bytes() int { return len(c.data) }

// Payload returns an event as the file has it, or its start if it is too large.
func (c *Chunk) Payload(event int) []byte {
	span := c.events[event]
	return c.data[span.Start:min(span.End, span.Start+MaxEventBytes)]
}

// Name returns that of the file.
func (c *Chunk) Name() string { return c.file }

// Origin names the place of an event.
func (c *Chunk) Origin(event int) string {
	start := int(c.events[event].Start)
	if start < c.counted {
		c.counted, c.lines = 0, 0
	}
	c.lines += bytes.Count(c.data[c.counted:start], []byte("\n"))
	c.counted = start
	return c.origin(c.lines)
}

// origin names the place that comes after so many lines of data.
func (c *Chunk) origin(lines int) string {
	first := c.line
	if c.linesBefore != nil {
		first += c.linesBefore()
	}
	switch {
	case c.line == 0:
		return fmt.Sprintf("%s:event %d", c.file, c.value+lines)
	case c.value > 0:
		return fmt.Sprintf("%s:%d, item %d", c.file, first, c.value+lines)
	}
	return fmt.Sprintf("%s:%d", c.file, first+lines)
}

func (c *Chunk) splitLines() (lines int) {
	c.isSplit = true
	for start := 0; start < len(c.data); lines++ {
		rest := c.data[start:]
		length := bytes.IndexByte(rest, '\n')
		if length < 0 {
			length = len(rest)
		}
		if c.dialect == nil && column.Byte(rest, 0) == '{' && column.Byte(rest, length-1) == '}' { // Nothing to trim.
			c.events = append(c.events, column.SpanOf(start, start+length))
		} else {
			c.addEvent(start, start+length)
		}
		start += length + 1
	}
	return lines
}

// splitRows is splitLines for CSV with quotes, which may hold newlines. It returns the length of the whole rows.
func (c *Chunk) splitRows(atEOF bool) (length int) {
	c.isSplit = true
	cutter := rowCutter{dialect: c.dialect, data: c.data, atEOF: atEOF}
	for length < len(c.data) {
		end := cutter.rowEnd(length)
		if end == unfinished {
			return length
		}
		c.addEvent(length, end)
		length = end + 1
	}
	return len(c.data)
}

// addEvent adds a line or row, unless there is nothing in it.
func (c *Chunk) addEvent(start, end int) {
	data := c.data
	if end > start && data[end-1] == '\r' {
		end--
	}
	if end-start >= len(byteOrderMark) && string(data[start:start+len(byteOrderMark)]) == byteOrderMark {
		start += len(byteOrderMark) // Joined files each bring one.
	}
	visible := start
	for visible < end && isSpace(data[visible]) {
		visible++
	}
	if visible == end || c.dialect != nil && !c.dialect.isEvent(data[start:end]) {
		return
	}
	c.events = append(c.events, column.SpanOf(start, end))
}

// Scan implements Records.
func (c *Chunk) Scan(w *Writer) {
	r := w.reader
	w.borrow(c.data)
	if c.dialect == nil {
		r.scanJSON(c.events)
	} else {
		r.scanCSV(c)
	}
	w.unpad()
	if len(c.data) > MaxEventBytes {
		c.refuseLargeEvents(r)
	}
}

// refuseLargeEvents gives an event that is too large that fault, ahead of any other.
func (c *Chunk) refuseLargeEvents(r *Reader) {
	others := r.faults
	r.faults = nil
	for event := range r.Len() {
		text := r.top.text(event)
		if text.Len() == 0 {
			text = c.events[r.Record(int32(event))]
		}
		if text.Len() > MaxEventBytes {
			r.fail(event, fmt.Errorf("%w; only its start is kept", ErrTooLarge))
		}
	}
	r.faults = append(r.faults, others...)
}
