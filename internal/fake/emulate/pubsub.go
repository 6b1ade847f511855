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
	// subscribe is CreateSubscription with a deadline that need not be whole seconds.
	subscribe(settings *pubsubpb.Subscription, ackDeadline time.Duration) error
	backlog(subscription string) int
	redeliveries(subscription string) int
}

// pubsubFront adds Pub/Sub's limits, schemas and long polls to a broker.
type pubsubFront struct {
	broker  broker
	schemas *schemaService
	faults  *injector
	// arrived is closed and replaced by each publish.
	arrived atomic.Pointer[chan struct{}]
	// padded says that some ack id has been padded. Until then, acks are spared a look at each id.
	padded atomic.Bool
}

func newPubSub(lean bool, faults *injector) *pubsubFront {
	front := &pubsubFront{faults: faults, schemas: newSchemaService()}
	front.arrived.Store(new(make(chan struct{})))
	if lean {
		front.broker = newLeanBroker(faults)
	} else {
		front.broker = newGoogleBroker()
	}
	return front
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

func (s *Services) intercept(
	ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler,
) (any, error) {
	if err := s.faults.failure(path.Base(info.FullMethod)); err != nil {
		return nil, err
	}
	switch r := request.(type) {
	case *pubsubpb.Topic:
		return s.pubsub.createTopic(ctx, r)
	case *pubsubpb.GetTopicRequest:
		return s.pubsub.getTopic(ctx, r)
	case *pubsubpb.UpdateTopicRequest:
		return s.pubsub.updateTopic(ctx, r)
	case *pubsubpb.PublishRequest:
		return s.pubsub.publish(ctx, r)
	case *pubsubpb.PullRequest:
		return s.pubsub.pull(ctx, r)
	case *pubsubpb.AcknowledgeRequest:
		if err := checkAckRequest(r.AckIds, proto.Size(r)); err != nil {
			return nil, err
		}
		s.pubsub.unpadAckIDs(r.AckIds)
	case *pubsubpb.ModifyAckDeadlineRequest:
		if err := checkAckRequest(r.AckIds, proto.Size(r)); err != nil {
			return nil, err
		}
		if r.AckDeadlineSeconds < 0 || r.AckDeadlineSeconds > maxAckSeconds {
			return nil, invalid("the new deadline must be from 0 to %d seconds", maxAckSeconds)
		}
		s.pubsub.unpadAckIDs(r.AckIds)
	case *pubsubpb.Subscription:
		if seconds := r.AckDeadlineSeconds; seconds != 0 && (seconds < minAckSeconds || seconds > maxAckSeconds) {
			return nil, invalid("the ack deadline must be from %d to %d seconds", minAckSeconds, maxAckSeconds)
		}
		fillDefaults(r)
	}
	return next(ctx, request)
}

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

func (p *pubsubFront) publish(
	ctx context.Context, request *pubsubpb.PublishRequest,
) (*pubsubpb.PublishResponse, error) {
	if n := len(request.Messages); n == 0 || n > maxMessages || proto.Size(request) > maxMessageBytes {
		return nil, invalid("a request must hold from 1 to %d messages, and at most %d bytes",
			maxMessages, maxMessageBytes)
	}
	for _, message := range request.Messages {
		if err := checkMessage(message); err != nil {
			return nil, err
		}
	}
	if err := p.schemas.stamp(request); err != nil {
		return nil, err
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
			return invalid("an attribute needs a key of 1 to %d bytes, and a value of at most %d",
				maxAttributeKey, maxAttributeValue)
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
		response, err := p.pullOnce(ctx, once)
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

func (p *pubsubFront) pullOnce(ctx context.Context, request *pubsubpb.PullRequest) (*pubsubpb.PullResponse, error) {
	faults := p.faults.current()
	if faults.EmptyPulls {
		_, err := p.broker.GetSubscription(ctx, &pubsubpb.GetSubscriptionRequest{Subscription: request.Subscription})
		return new(pubsubpb.PullResponse), err
	}
	response, err := p.broker.Pull(ctx, request)
	p.schemas.showDeletions(response.GetReceivedMessages())
	if err == nil && faults.AckIDBytes > 0 {
		p.padAckIDs(response.ReceivedMessages, faults.AckIDBytes)
	}
	return response, err
}
