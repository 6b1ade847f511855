package fold

import (
	"reflect"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// queue gathers the events that come one at a time into a batch. A folder is given either messages or structs.
type queue struct {
	messages  read.Messages
	structs   read.Structs
	envelopes []envelope
}

// envelope is what is known of a queued event besides its payload.
type envelope struct {
	// id is empty, and published zero, unless the event is from Pub/Sub.
	id         string
	published  int64
	attributes map[string]string
	// stamp is the event's time if the job names none.
	stamp int64
	// expired is what Folder.Expired was when the event came.
	expired int64
}

// QueueMessage takes a JSON event. stamp is its time if the job names none.
func (f *Folder) QueueMessage(m *record.Message, stamp int64) {
	f.queue.messages.Add(m.Data)
	f.queue.envelopes = append(f.queue.envelopes, envelope{
		id: m.ID, published: m.Published, attributes: m.Attributes, stamp: stamp, expired: f.Expired,
	})
}

// QueueStruct takes an event that is a Go struct. stamp is its time if the job names none.
func (f *Folder) QueueStruct(event reflect.Value, stamp int64) {
	f.queue.structs.Add(event)
	f.queue.envelopes = append(f.queue.envelopes, envelope{stamp: stamp, expired: f.Expired})
}

// QueueIsFull reports whether a longer queue would be no faster to fold.
func (f *Folder) QueueIsFull() bool {
	const mostEvents, mostBytes = 1024, 256 << 10
	return len(f.queue.envelopes) >= mostEvents || f.queue.messages.Bytes() >= mostBytes
}

// FoldQueue folds the queued events, and returns what each tells a watermark. That lasts until the next call.
func (f *Folder) FoldQueue() []Seen {
	q := &f.queue
	if len(q.envelopes) == 0 {
		return nil
	}
	var source read.Events = &q.messages
	if q.structs.Len() > 0 {
		source = &q.structs
	}
	f.batch.begin(source, len(f.plan.Fields))
	f.batch.envelopes = q.envelopes
	f.batch.trackSeen()
	f.fold(nil)
	q.messages.Reset()
	q.structs.Reset()
	clear(q.envelopes)
	q.envelopes = q.envelopes[:0]
	return f.batch.seen
}

func (e *envelope) origin() string {
	if e.id != "" {
		return "message " + e.id
	}
	return "element at " + instant(e.stamp)
}
