package stream

import (
	"encoding/binary"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/varint"
	"github.com/mullion/mullion/transforms/record"
)

// These types are a stored form: gob matches fields by name, and leaves zero those that an older file lacks.
type (
	rawStep struct {
		// Messages is only read. Packed holds the messages of a newer step end to end, which is several times faster.
		Messages []rawMessage
		Packed   []byte
		// Stored is the time of day at which it was written, in milliseconds.
		Stored int64
	}
	rawCheckpoint struct {
		Trimmed int64
		// These are the fields of a History. A checkpoint that has no Run has none of them.
		Run          string
		Cut, Settled int64
		Excess       int64
		// Judged is the last step whose messages the pipeline had had at its last receipt.
		Judged int64
	}
	rawMessage struct {
		ID         string
		Data       []byte
		Attributes map[string]string
		Published  int64
	}
)

func (s *rawStep) add(m *record.Message) {
	packed := binary.AppendVarint(s.Packed, m.Published)
	packed = appendSized(packed, m.ID)
	packed = appendSized(packed, m.Data)
	packed = binary.AppendUvarint(packed, uint64(len(m.Attributes)))
	for key, value := range m.Attributes {
		packed = appendSized(packed, key)
		packed = appendSized(packed, value)
	}
	s.Packed = packed
}

func appendSized[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func (s *rawStep) isEmpty() bool { return len(s.Messages) == 0 && len(s.Packed) == 0 }

// take removes the first messages, and returns them. They point into the step.
func (s *rawStep) take(most int) []record.Message {
	messages := make([]record.Message, 0, most)
	for len(s.Messages) > 0 && len(messages) < most {
		messages = append(messages, record.Message(s.Messages[0]))
		s.Messages = s.Messages[1:]
	}
	for len(s.Packed) > 0 && len(messages) < most {
		messages = append(messages, s.takeMessage())
	}
	return messages
}

func (s *rawStep) takeMessage() (m record.Message) {
	m.Published = varint.Signed(s.takeNumber())
	m.ID = column.View(s.takeSized())
	m.Data = s.takeSized()
	count := s.takeNumber()
	if count > 0 {
		m.Attributes = make(map[string]string, count)
	}
	for range count {
		key := column.View(s.takeSized())
		m.Attributes[key] = column.View(s.takeSized())
	}
	return m
}

func (s *rawStep) takeNumber() uint64 {
	n, next := varint.Read(s.Packed, 0)
	s.Packed = s.Packed[next:]
	return n
}

func (s *rawStep) takeSized() []byte {
	size := s.takeNumber()
	text := s.Packed[:size:size]
	s.Packed = s.Packed[size:]
	return text
}
