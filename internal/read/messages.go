package read

import (
	"github.com/mullion/mullion/internal/column"
)

// The names under which an event sees its message's attributes and publish time.
const (
	AttributesName = "_attributes"
	PublishedName  = "_published"
)

// Decoder reads the messages of one binary schema. It need not be safe for several goroutines.
type Decoder interface {
	// Decode gives w the values of a message, as a row.
	Decode(w *Writer, row int, data []byte) error
}

// Refusal is the Decoder of a message that is known to be malformed.
type Refusal struct{ Err error }

// Decode returns the error.
func (r Refusal) Decode(*Writer, int, []byte) error { return r.Err }

// Message is a payload, and what came with it.
type Message struct {
	Data []byte
	// Decoder is nil for JSON.
	Decoder    Decoder
	Attributes map[string]string
	// Published is in milliseconds since the epoch, or zero if unknown.
	Published int64
	// PublishedErr, if set, is the fault of an event that needs its publish time.
	PublishedErr error
}

// Messages is a batch of messages. The zero value is empty.
type Messages struct {
	// File names the file or table that they were in, if any.
	File string

	data  []byte
	spans []column.Span
	// messages have no Data.
	messages  []Message
	hasBinary bool
}

// Add copies a message's payload into the batch.
func (m *Messages) Add(message Message) {
	start := len(m.data)
	m.data = append(m.data, message.Data...)
	m.spans = append(m.spans, column.SpanOf(start, len(m.data)))
	m.data = append(m.data, 0) // JSON has no place for a zero, so a scan stops here at the latest.
	message.Data = nil
	m.messages = append(m.messages, message)
	m.hasBinary = m.hasBinary || message.Decoder != nil
}

// Reset empties the batch.
func (m *Messages) Reset() {
	clear(m.messages)
	*m = Messages{data: m.data[:0], spans: m.spans[:0], messages: m.messages[:0]}
}

// Len returns the number of messages.
func (m *Messages) Len() int { return len(m.spans) }

// Bytes returns their size.
func (m *Messages) Bytes() int { return len(m.data) }

// Payload returns a message as it came.
func (m *Messages) Payload(record int) []byte {
	return m.data[m.spans[record].Start:m.spans[record].End]
}

// Scan implements Records.
func (m *Messages) Scan(w *Writer) {
	r := w.reader
	w.borrow(m.data)
	if m.hasBinary {
		w.unpad()
		m.decode(w)
	} else {
		r.scanJSON(m.spans)
		w.unpad()
	}
	m.setAttributes(w)
	m.setPublished(w)
	m.data = column.Pad(r.data)[:len(m.data)] // The next batch then has room for all that was added.
}

func (m *Messages) decode(w *Writer) {
	if m.decodeTogether(w) {
		return
	}
	r := w.reader
	r.numberAsFound()
	for record := range m.messages {
		decoder := m.messages[record].Decoder
		if decoder == nil {
			r.data = column.Pad(r.data)
			r.scanRecord(record, m.spans[record])
			w.unpad()
			continue
		}
		event := r.addEvent(record, 0)
		if err := decoder.Decode(w, event, m.Payload(record)); err != nil {
			r.fail(event, err)
		}
	}
}

func (m *Messages) setAttributes(w *Writer) {
	r := w.reader
	attributes := w.Top().Child(AttributesName)
	if attributes == nil {
		return
	}
	for name, place := range attributes.Children() {
		for event := range r.Len() {
			if value, found := m.messages[r.Record(int32(event))].Attributes[name]; found {
				w.Text(place, event, value)
			}
		}
	}
}

func (m *Messages) setPublished(w *Writer) {
	r := w.reader
	place := w.Top().Child(PublishedName)
	for event := 0; place != nil && event < r.Len(); event++ {
		message := &m.messages[r.Record(int32(event))]
		if message.Published != 0 {
			w.Time(place, event, message.Published, 0)
		} else if message.PublishedErr != nil {
			w.Broken(place, event, message.PublishedErr)
		}
	}
}
