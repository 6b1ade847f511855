package gcp

import (
	"context"
	"fmt"
	"time"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/mullion/mullion/transforms/record"
)

// MaxPublishBytes is the most data that one message may hold. It is a little
// under Pub/Sub's 10 MB for a request, which leaves room for names and attributes.
const MaxPublishBytes = 9_990_000

const (
	maxPublishCount = 1000
	messageFraming  = 5
	checkTimeout    = 15 * time.Second
)

// Publisher sends messages to one topic.
type Publisher struct {
	client *pubsub.TopicAdminClient
	topic  string
}

// NewPublisher returns a publisher for projects/P/topics/T. It outlives ctx.
func NewPublisher(ctx context.Context, topic string) (*Publisher, error) {
	options, err := GRPC(PubSubHost)
	if err != nil {
		return nil, err
	}
	client, err := pubsub.NewTopicAdminClient(context.WithoutCancel(ctx), options...)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to Pub/Sub: %w", err)
	}
	return &Publisher{client, topic}, nil
}

// Check fails if the topic is missing or Pub/Sub does not answer. A role that may publish but not look passes.
func (p *Publisher) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	_, err := p.client.GetTopic(ctx, &pubsubpb.GetTopicRequest{Topic: p.topic})
	if status.Code(err) == codes.PermissionDenied {
		return nil
	}
	return p.explain(err)
}

// Publish sends the data and attributes of messages, in order and at least once.
// It waits for as long as the service is down.
func (p *Publisher) Publish(ctx context.Context, messages []record.Message) error {
	for _, request := range PublishRequests(p.topic, messages) {
		err := Retry(ctx, p.topic, TransientInPubSub, func() error {
			_, err := p.client.Publish(ctx, request, NoRetry)
			return err
		})
		if err != nil {
			return p.explain(err)
		}
	}
	return nil
}

// Close releases the connection.
func (p *Publisher) Close() error { return p.client.Close() }

// PublishRequests packs messages, in order, into requests within Pub/Sub's limits.
func PublishRequests(topic string, messages []record.Message) (requests []*pubsubpb.PublishRequest) {
	var last *pubsubpb.PublishRequest
	var total int
	for _, m := range messages {
		message := &pubsubpb.PubsubMessage{Data: m.Data, Attributes: m.Attributes}
		size := proto.Size(message) + messageFraming
		if last == nil || len(last.Messages) == maxPublishCount || total+size > MaxPublishBytes {
			last = &pubsubpb.PublishRequest{Topic: topic}
			total = 0
			requests = append(requests, last)
		}
		last.Messages = append(last.Messages, message)
		total += size
	}
	return requests
}

func (p *Publisher) explain(err error) error {
	switch status.Code(err) {
	case codes.OK:
		return nil
	case codes.NotFound:
		return fmt.Errorf("the topic %[1]s does not exist; create it with `gcloud pubsub topics create %[1]s`", p.topic)
	case codes.PermissionDenied:
		return fmt.Errorf("permission denied to publish to %s (%s); grant roles/pubsub.publisher on the topic",
			p.topic, Reason(err))
	case codes.Unknown:
		return fmt.Errorf("cannot publish to %s: %w", p.topic, err)
	}
	return fmt.Errorf("cannot publish to %s: %s", p.topic, Reason(err))
}
