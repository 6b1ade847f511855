package draft

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mullion/mullion/internal/read"
)

// envelope is a known way to wrap a message.
type envelope struct {
	payload string
	// what says what such a record is. It is empty where that is a guess.
	what string
	// sign is the start of a path that it has, and names holds all that it may have at its top.
	sign, names string
}

const messageNames = "data attributes message_id messageId publish_time publishTime ordering_key orderingKey " +
	"subscription_name"

const rejectNames = "cause reason origin payload payload_base64 payload_bytes part parts time " +
	"aggregations message_id item publish_time attributes"

var envelopes = []envelope{
	{"message.data", "a Pub/Sub push body", "message.data", "message subscription deliveryAttempt ackId ack_id"},
	{"payload", "a reject of Mullion's", "cause", rejectNames},
	{"data", "a Pub/Sub message", "message", messageNames},
	{"data", "a Pub/Sub message", "publish", messageNames},
	{"data", "", "data", "data attributes"},
}

// findEnvelope returns the zero envelope if the records are the events.
func findEnvelope(records *outline) envelope {
	for _, e := range envelopes {
		if e.fits(records) {
			return e
		}
	}
	return envelope{}
}

// fits allows no other field around the payload, since a job with a payload cannot see it.
func (e envelope) fits(records *outline) bool {
	paths := records.allPaths()
	if e.what == "" {
		paths = records.paths // A list on its own is for unnest.
	}
	isOther := func(name string) bool { return !isAmong(name, e.names) }
	isPayload := func(path string) bool { return path == e.payload || strings.HasPrefix(path, e.payload+".") }
	isSign := func(path string) bool { return strings.HasPrefix(path, e.sign) }
	return slices.ContainsFunc(paths, isSign) && slices.ContainsFunc(paths, isPayload) &&
		!slices.ContainsFunc(records.names(), isOther)
}

// attributeNames returns those of the attributes beside a payload, but for Pub/Sub's own.
func attributeNames(records *outline, payload string) (names []string) {
	prefix := payload[:strings.LastIndexByte(payload, '.')+1] + "attributes."
	for _, path := range records.paths {
		name, isAttribute := strings.CutPrefix(path, prefix)
		if isAttribute && !strings.Contains(name, ".") && !strings.HasPrefix(name, "googclient_") {
			names = append(names, name)
		}
	}
	return names
}

// open returns a sample of the messages that are inside this one's records.
func (s *Sample) open(payload string) (*Sample, error) {
	attributes := attributeNames(&s.outline, payload)
	opener := read.NewEnvelopes(payload, attributes, nil).NewOpener()
	inner := &Sample{}
	var firstErr error
	var texts, binaries int
	for _, batch := range s.batches {
		var messages read.Messages
		for opened := range opener.Open(batch) {
			switch {
			case opened.Err != nil:
				firstErr = cmp.Or(firstErr, opened.Err)
			case isBinary(opened.Data):
				binaries++
			default:
				texts++
				inner.outline.addRecord(opened.Data)
				messages.Add(read.Message{
					Data: opened.Data, Attributes: opened.Attributes, Published: opened.Published,
				})
			}
		}
		inner.batches = append(inner.batches, &messages)
	}
	switch {
	case binaries > texts:
		return nil, fmt.Errorf("the payloads in %q are binary, and show no fields without their schema; "+
			"write a job with payload: %[1]s, "+
			"and add format: {avro: FILE.avsc} or format: {protobuf: FILE, message: NAME}", payload)
	case texts == 0 && firstErr != nil:
		return nil, fmt.Errorf("found no payloads; of the first record: %w", firstErr)
	}
	for _, name := range attributes {
		inner.outline.paths = append(inner.outline.paths, read.AttributesName+"."+name)
	}
	inner.outline.paths = append(inner.outline.paths, read.PublishedName)
	return inner, nil
}

// isBinary reports whether a payload can be no JSON, however malformed. Short binary ones are often valid UTF-8.
func isBinary(payload []byte) bool {
	text := strings.TrimSpace(string(payload))
	if strings.HasPrefix(text, `{"`) {
		return false
	}
	isControl := func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }
	return !utf8.ValidString(text) || strings.ContainsFunc(text, isControl)
}
