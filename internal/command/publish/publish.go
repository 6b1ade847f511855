// Package publish makes, of the events in files, the messages that a job would read.
package publish

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// Encode turns an event in plain JSON into the payload that a schema asks for.
type Encode func(event []byte) ([]byte, error)

// Maker makes a message of each event. It is for one goroutine.
type Maker struct {
	query *read.Query
	// encode is nil for plain JSON, and opener unless the job has a payload.
	encode     Encode
	opener     *read.Opener
	attributes *attributeReader
	// sent holds the ids of archived messages, since an archive may have one twice.
	sent map[string]bool
}

// NewMaker takes the plans of a job, which were compiled together. encode may be nil.
func NewMaker(plans []*engine.Plan, encode Encode) *Maker {
	plan := plans[0]
	m := &Maker{query: plan.Query, encode: encode, attributes: newAttributeReader(plans), sent: map[string]bool{}}
	if plan.Envelopes != nil {
		m.opener = plan.Envelopes.NewOpener()
	}
	return m
}

// Messages returns those of a batch that was read with the plan's FileQuery.
func (m *Maker) Messages(batch read.Batch) ([]record.Message, error) {
	if m.opener != nil {
		return m.fromEnvelopes(batch)
	}
	return m.fromEvents(read.AsJSON(batch, m.query), batch.Origin)
}

// fromEvents sends an event that is malformed as it is, to be rejected by the job, unless it has to be encoded.
func (m *Maker) fromEvents(records [][]byte, origin func(record int) string) (messages []record.Message, err error) {
	var lines read.Messages
	for _, line := range records {
		lines.Add(read.Message{Data: line})
	}
	reader := m.attributes.reader
	isMalformed := map[int32]bool{}
	for _, fault := range reader.Scan(&lines) {
		isMalformed[fault.Event] = true
	}
	for event := range int32(reader.Len()) {
		message := record.Message{Data: reader.Payload(event)}
		if !isMalformed[event] {
			message.Attributes = m.attributes.of(event)
		}
		if m.encode != nil {
			message.Data, err = m.encode(WithoutMetadata(message.Data))
		}
		if err != nil {
			place := origin(reader.Record(event)) + reader.Position(event)
			return nil, fmt.Errorf("%s does not fit the schema: %w", place, err)
		}
		messages = append(messages, message)
	}
	return messages, nil
}

// fromEnvelopes gives each message its first payload, and those of its attributes that the job reads.
func (m *Maker) fromEnvelopes(batch read.Batch) (messages []record.Message, err error) {
	isReserved := func(name, _ string) bool { return strings.HasPrefix(name, "goog") } // Only Pub/Sub may set these.
	for opened := range m.opener.Open(batch) {
		origin := func(int) string {
			return batch.Origin(m.opener.Record(opened.Event)) + m.opener.Position(opened.Event)
		}
		switch {
		case opened.IsJSON:
			made, err := m.fromEvents([][]byte{opened.Data}, origin)
			if err != nil {
				return nil, err
			}
			maps.DeleteFunc(opened.Attributes, isReserved)
			for i := 0; i < len(made) && len(opened.Attributes) > 0; i++ { // A reject keeps its message's.
				made[i].Attributes = opened.Attributes
			}
			messages = append(messages, made...)
		case opened.Rejected != nil && opened.Decoder != nil:
			return nil, fmt.Errorf("%s: it is a row of CSV; put it in a file under its header, and publish that",
				origin(0))
		case opened.Err != nil:
			return nil, fmt.Errorf("%s: %w", origin(0), opened.Err)
		case len(opened.Data) == 0:
			return nil, fmt.Errorf("%s: its payload is empty; take it out of the file", origin(0))
		case opened.ID == "" || !m.sent[opened.ID]:
			m.sent[strings.Clone(opened.ID)] = true
			maps.DeleteFunc(opened.Attributes, isReserved)
			messages = append(messages, record.Message{Data: bytes.Clone(opened.Data), Attributes: opened.Attributes})
		}
	}
	return messages, nil
}

// WithoutMetadata returns an event without the members that stand for its message's attributes and publish time.
func WithoutMetadata(event []byte) []byte {
	var members map[string]json.RawMessage
	if !bytes.Contains(event, []byte(`"_`)) || json.Unmarshal(event, &members) != nil {
		return event
	}
	delete(members, read.AttributesName)
	delete(members, read.PublishedName)
	rest, _ := json.Marshal(members) // They were just read as JSON.
	return rest
}
