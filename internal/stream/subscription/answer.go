package subscription

import (
	"errors"
	"strings"
	"time"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// answer is a PullResponse. The generated type makes six allocations for each message, which would take
// longer than all the rest of a job's work on it. This one points into a single copy of the response.
//
// It is also the gRPC codec for the call that fills it in.
type answer struct {
	encoding.CodecV2
	messages []record.Message
	ackIDs   []string
}

func newAnswer() *answer { return &answer{CodecV2: encoding.GetCodecV2(proto.Name)} }

// The numbers of the fields in use, from google/pubsub/v1/pubsub.proto.
const (
	receivedMessagesField                                      = 1
	ackIDField, messageField                                   = 1, 2
	dataField, attributesField, messageIDField, publishedField = 1, 2, 3, 4
	// These are the fields of any map's entry, and of a Timestamp.
	keyField, valueField     = 1, 2
	secondsField, nanosField = 1, 2
)

// Unmarshal fills in the answer, and leaves the generated response empty.
func (a *answer) Unmarshal(data mem.BufferSlice, _ any) error { return a.decode(data.Materialize()) }

func (a *answer) decode(response []byte) error {
	var err error
	count := 0
	for f := (wireFields{rest: response, err: &err}); f.next(); {
		count++
	}
	a.messages = make([]record.Message, 0, count)
	a.ackIDs = make([]string, 0, count)
	for f := (wireFields{rest: response, err: &err}); f.next(); {
		if f.isBytes(receivedMessagesField) {
			a.addReceived(f.inside())
		}
	}
	copyTogether(a.ackIDs) // They are kept long after the messages.
	return err
}

func (a *answer) addReceived(f wireFields) {
	var ackID string
	var m record.Message
	for f.next() {
		if f.isBytes(ackIDField) {
			ackID = column.View(f.bytes)
		} else if f.isBytes(messageField) {
			decodeMessage(&m, f.inside())
		}
	}
	a.messages = append(a.messages, m)
	a.ackIDs = append(a.ackIDs, ackID)
}

func decodeMessage(m *record.Message, f wireFields) {
	for f.next() {
		switch {
		case f.isBytes(dataField):
			m.Data = f.bytes[:len(f.bytes):len(f.bytes)]
		case f.isBytes(messageIDField):
			m.ID = column.View(f.bytes)
		case f.isBytes(publishedField):
			m.Published = decodeMillis(f.inside())
		case f.isBytes(attributesField):
			decodeAttribute(m, f.inside())
		}
	}
}

func decodeAttribute(m *record.Message, f wireFields) {
	var key, value string
	for f.next() {
		if f.isBytes(keyField) {
			key = column.View(f.bytes)
		} else if f.isBytes(valueField) {
			value = column.View(f.bytes)
		}
	}
	if m.Attributes == nil {
		m.Attributes = map[string]string{}
	}
	m.Attributes[key] = value
}

func decodeMillis(f wireFields) int64 {
	var seconds, nanos int64
	for f.next() {
		if f.isVarint(secondsField) {
			seconds = int64(f.varint)
		} else if f.isVarint(nanosField) {
			nanos = int64(int32(f.varint))
		}
	}
	return time.Unix(seconds, nanos).UnixMilli()
}

// copyTogether replaces some texts by copies, in one allocation.
func copyTogether(texts []string) {
	joined := strings.Clone(strings.Join(texts, ""))
	for i, text := range texts {
		texts[i] = joined[:len(text)]
		joined = joined[len(text):]
	}
}

// wireFields goes through the fields of one Protobuf message. If that is malformed, it stops and sets *err.
type wireFields struct {
	rest []byte
	err  *error

	number protowire.Number
	kind   protowire.Type
	bytes  []byte
	varint uint64
}

func (f *wireFields) next() bool {
	if len(f.rest) == 0 {
		return false
	}
	var tagLength, length int
	f.number, f.kind, tagLength = protowire.ConsumeTag(f.rest)
	value := f.rest[max(tagLength, 0):]
	switch {
	case tagLength < 0:
		length = tagLength
	case f.kind == protowire.BytesType:
		f.bytes, length = protowire.ConsumeBytes(value)
	case f.kind == protowire.VarintType:
		f.varint, length = protowire.ConsumeVarint(value)
	default:
		length = protowire.ConsumeFieldValue(f.number, f.kind, value)
	}
	if length < 0 {
		*f.err = errors.Join(errors.New("the answer to a pull is malformed"), protowire.ParseError(length))
		return false
	}
	f.rest = value[length:]
	return true
}

func (f *wireFields) isBytes(number protowire.Number) bool {
	return f.number == number && f.kind == protowire.BytesType
}

func (f *wireFields) isVarint(number protowire.Number) bool {
	return f.number == number && f.kind == protowire.VarintType
}

func (f *wireFields) inside() wireFields { return wireFields{rest: f.bytes, err: f.err} }
