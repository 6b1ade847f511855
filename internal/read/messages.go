package read

import "github.com/mullion/mullion/internal/column"

// Messages is a batch of events, each one JSON object. The zero value is empty.
type Messages struct {
	data   []byte
	events []column.Span
}

// Add copies an event into the batch.
func (m *Messages) Add(event []byte) {
	start := len(m.data)
	m.data = append(m.data, event...)
	m.events = append(m.events, column.SpanOf(start, len(m.data)))
	m.data = append(m.data, 0) // JSON has no place for a zero, so a scan stops here at the latest.
}

// Reset empties the batch.
func (m *Messages) Reset() {
	m.data = m.data[:0]
	m.events = m.events[:0]
}

// Len returns the number of events.
func (m *Messages) Len() int { return len(m.events) }

// Bytes returns their size.
func (m *Messages) Bytes() int { return len(m.data) }

// Payload returns an event as it came.
func (m *Messages) Payload(event int) []byte {
	return m.data[m.events[event].Start:m.events[event].End]
}

func (m *Messages) scan(r *Reader) {
	r.data = column.Pad(m.data)
	m.data = r.data[:len(m.data)] // The next batch then has room for its padding.
	r.scanJSON(m.events)
}
