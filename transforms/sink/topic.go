package sink

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"strconv"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/internal/localio/output"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	beam.RegisterDoFn(&topicFn{})
}

// Topic publishes each row of batches, a PCollection<record.Batch> in the global window, to
// projects/P/topics/T as JSON, at least once. The attribute row_id is the same for every revision of
// a window and key, and version is its _events. Of two with one version, that with the greater written,
// a time in microseconds, stands. It returns each batch once it is published, with any row too large
// for a message added to its rejects.
func Topic(
	s beam.Scope, topic string, schema record.Schema, batches beam.PCollection, partial ...PartialRows,
) beam.PCollection {
	fn := &topicFn{Topic: topic, Schema: schema, Partial: cmp.Or(partial...)}
	return beam.ParDo(s.Scope("Topic"), fn, batches)
}

// PartialRows says what [Topic] does with the rows of open windows. A subscriber may act on
// a message at once, as an alert does, and nothing can take it back.
type PartialRows int

// The choices. The default is PublishPartial.
const (
	PublishPartial PartialRows = iota
	// SkipPartial leaves them to the rows that will replace them. One that nothing will replace is rejected.
	SkipPartial
	// RejectPartial adds them to the batch's rejects.
	RejectPartial
)

const partialReason = "the row may lack events, as in a drain, after a loss of state or when its aggregation is new, " +
	"and a topic gets partial rows only with early"

// TopicRejects publishes the rejects of batches as JSON, at least once, with the attributes
// cause, part and parts. It returns each batch once it is published.
func TopicRejects(s beam.Scope, topic string, batches beam.PCollection) beam.PCollection {
	return beam.ParDo(s.Scope("TopicRejects"), &topicFn{Topic: topic, Rejects: true}, batches)
}

// CheckTopic fails if the topic is missing. It passes for a role that may only publish, which cannot tell.
func CheckTopic(ctx context.Context, topic string) error {
	publisher, err := gcp.NewPublisher(ctx, topic)
	if err != nil {
		return err
	}
	defer publisher.Close()
	return publisher.Check(ctx)
}

type topicFn struct {
	Topic   string
	Schema  record.Schema
	Partial PartialRows
	Rejects bool

	held      heldBatches
	publisher *gcp.Publisher
}

func (fn *topicFn) Setup(ctx context.Context) (err error) {
	fn.publisher, err = gcp.NewPublisher(ctx, fn.Topic)
	return err
}

func (fn *topicFn) ProcessElement(ctx context.Context, at beam.EventTime, batch record.Batch, emit emitBatch) error {
	isFull := fn.held.hold(at, batch)
	if !isFull {
		return nil
	}
	return fn.FinishBundle(ctx, emit)
}

func (fn *topicFn) FinishBundle(ctx context.Context, emit emitBatch) error {
	return fn.held.release(ctx, watched(fn.Topic, fn.write), emit)
}

func (fn *topicFn) Teardown() error {
	if fn.publisher == nil {
		return nil
	}
	return fn.publisher.Close()
}

func (fn *topicFn) write(ctx context.Context, batches []record.Batch) error {
	refused := map[int]string{}
	messages := fn.rowMessages(batches, refused)
	if fn.Rejects {
		messages = rejectMessages(batches)
	}
	var pending []record.Message
	size := 0
	for message := range messages {
		pending = append(pending, message)
		size += batchOverhead + len(message.Data)
		if size >= heldBytes {
			if err := fn.publisher.Publish(ctx, pending); err != nil {
				return err
			}
			pending = nil
			size = 0
		}
	}
	refuseRows(batches, fn.Schema, fn.Topic, refused)
	return fn.publisher.Publish(ctx, pending)
}

// rowMessages yields a message for each row, or adds to refused why it cannot.
func (fn *topicFn) rowMessages(batches []record.Batch, refused map[int]string) iter.Seq[record.Message] {
	schema := fn.Schema
	return func(yield func(record.Message) bool) {
		encode := schema.JSONEncoder()
		number := -1
		var id, data []byte
		for _, batch := range batches {
			isClosed := string(batch.Receipt) == output.ClosedReceipt
			for row := range schema.Rows(batch.Rows) {
				number++
				if row.Partial && fn.Partial != PublishPartial {
					if fn.Partial == RejectPartial || isClosed {
						refused[number] = partialReason
					}
					continue
				}
				id = schema.AppendID(id[:0], row)
				data = encode(data[:0], row)
				if len(data) > gcp.MaxPublishBytes {
					refused[number] = fmt.Sprintf("the row has %d bytes, and Pub/Sub takes %d; shorten its text",
						len(data), gcp.MaxPublishBytes)
					continue
				}
				digest := sha256.Sum256(id) // A key may be longer than an attribute.
				attributes := map[string]string{
					"row_id":  hex.EncodeToString(digest[:16]),
					"version": strconv.FormatInt(row.Events, 10),
					"written": strconv.FormatInt(nextWriteTime(), 10),
				}
				if !yield(record.Message{Data: bytes.Clone(data), Attributes: attributes}) {
					return
				}
			}
		}
	}
}

func rejectMessages(batches []record.Batch) iter.Seq[record.Message] {
	return func(yield func(record.Message) bool) {
		for _, batch := range batches {
			for _, reject := range batch.Rejects {
				parts := splitReject(reject)
				for i, part := range parts {
					attributes := map[string]string{
						"cause": part.Cause, "part": strconv.Itoa(i + 1), "parts": strconv.Itoa(len(parts)),
					}
					if !yield(record.Message{Data: part.AppendJSON(nil), Attributes: attributes}) {
						return
					}
				}
			}
		}
	}
}
