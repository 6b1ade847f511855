package emulate

import (
	"context"
	"io"
	"path"
	"sync/atomic"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/transforms/record"
)

// Pub/Sub's limits.
const (
	maxMessages       = 1000
	maxMessageBytes   = 10_000_000
	maxAttributes     = 100
	maxAttributeKey   = 256
	maxAttributeValue = 1024
	maxAckBytes       = 512 << 10
	minAckSeconds     = 10
	maxAckSeconds     = 600
)

const (
	longPoll = 2 * time.Second
	// leaseCheck is how often a waiting pull looks for messages whose deadline has passed.
	leaseCheck = 100 * time.Millisecond
)

// broker keeps the messages. Its Pull need not wait, and it need not know the limits.
type broker interface {
	pubsubpb.PublisherServer
	pubsubpb.SubscriberServer
	io.Closer
	subscribe(name, topic string, ackDeadline time.Duration) error
	backlog(subscription string) int
}

// pubsubFront adds Pub/Sub's limits and long polls to a broker.
type pubsubFront struct {
	broker broker
	// arrived is closed and replaced by each publish.
	arrived atomic.Pointer[chan struct{}]
}

func newPubSub(lean bool, faults *injector) *pubsubFront {
	front := new(pubsubFront)
	front.arrived.Store(new(make(chan struct{})))
	if lean {
		front.broker = newLeanBroker(faults)
	} else {
		front.broker = newGoogleBroker()
	}
	return front
}

// CreateTopic makes the topic projects/P/topics/T, unless it exists.
func (s *Services) CreateTopic(name string) error {
	_, err := s.pubsub.broker.CreateTopic(context.Background(), &pubsubpb.Topic{Name: name})
	return unlessExists(err)
}

// CreateSubscription makes a subscription and its topic, unless they exist.
// The deadline may be shorter than Pub/Sub allows; zero is the default of 10 s.
func (s *Services) CreateSubscription(name, topic string, ackDeadline time.Duration) error {
	if err := s.CreateTopic(topic); err != nil {
		return err
	}
	return unlessExists(s.pubsub.broker.subscribe(name, topic, ackDeadline))
}

func unlessExists(err error) error {
	if status.Code(err) == codes.AlreadyExists {
		return nil
	}
	return err
}

// Publish adds any number of messages to a topic, with no client and no fault.
// The service assigns their ids and publish times.
func (s *Services) Publish(topic string, messages []record.Message) error {
	for _, request := range gcp.PublishRequests(topic, messages) {
		if _, err := s.pubsub.publish(context.Background(), request); err != nil {
			return err
		}
	}
	return nil
}

// Backlog returns the number of messages that a subscription has yet to ack.
// Without Options.Lean it counts those of its topic that no subscription has acked.
func (s *Services) Backlog(subscription string) int { return s.pubsub.broker.backlog(subscription) }

func (s *Services) intercept(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	if err := s.faults.failure(path.Base(info.FullMethod)); err != nil {
		return nil, err
	}
	switch r := request.(type) {
	case *pubsubpb.PublishRequest:
		return s.pubsub.publish(ctx, r)
	case *pubsubpb.PullRequest:
		return s.pubsub.pull(ctx, r)
	case *pubsubpb.AcknowledgeRequest:
		if len(r.AckIds) == 0 || proto.Size(r) > maxAckBytes {
			return nil, invalid("an acknowledgement needs at least one id, and at most %d bytes", maxAckBytes)
		}
	case *pubsubpb.Subscription:
		if seconds := r.AckDeadlineSeconds; seconds != 0 && (seconds < minAckSeconds || seconds > maxAckSeconds) {
			return nil, invalid("the ack deadline must be from %d to %d seconds", minAckSeconds, maxAckSeconds)
		}
	}
	return next(ctx, request)
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

func (p *pubsubFront) publish(ctx context.Context, request *pubsubpb.PublishRequest) (*pubsubpb.PublishResponse, error) {
	if n := len(request.Messages); n == 0 || n > maxMessages || proto.Size(request) > maxMessageBytes {
		return nil, invalid("a request must hold from 1 to %d messages, and at most %d bytes", maxMessages, maxMessageBytes)
	}
	for _, message := range request.Messages {
		if err := checkMessage(message); err != nil {
			return nil, err
		}
	}
	response, err := p.broker.Publish(ctx, request)
	close(*p.arrived.Swap(new(make(chan struct{}))))
	return response, err
}

func checkMessage(message *pubsubpb.PubsubMessage) error {
	if n := len(message.Attributes); n > maxAttributes || n+len(message.Data) == 0 {
		return invalid("a message needs data or an attribute, and at most %d attributes", maxAttributes)
	}
	for key, value := range message.Attributes {
		if key == "" || len(key) > maxAttributeKey || len(value) > maxAttributeValue {
			return invalid("an attribute needs a key of 1 to %d bytes, and a value of at most %d", maxAttributeKey, maxAttributeValue)
		}
	}
	return nil
}

//nolint:staticcheck // ReturnImmediately is deprecated, but the service honours it.
func (p *pubsubFront) pull(ctx context.Context, request *pubsubpb.PullRequest) (*pubsubpb.PullResponse, error) {
	if request.MaxMessages <= 0 {
		return nil, invalid("max_messages must be positive")
	}
	once := &pubsubpb.PullRequest{
		Subscription: request.Subscription, MaxMessages: min(request.MaxMessages, maxMessages), ReturnImmediately: true,
	}
	for giveUp := time.Now().Add(longPoll); ; {
		arrived := *p.arrived.Load()
		response, err := p.broker.Pull(ctx, once)
		if err != nil || len(response.ReceivedMessages) > 0 || request.ReturnImmediately || time.Now().After(giveUp) {
			return response, err
		}
		select {
		case <-arrived:
		case <-time.After(leaseCheck):
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		}
	}
}
