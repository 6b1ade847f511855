package emulate

import (
	"context"
	"strconv"
	"sync"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// leanBroker serves unary pulls only, and forgets a message once it is acked.
type leanBroker struct {
	pubsubpb.UnimplementedPublisherServer
	pubsubpb.UnimplementedSubscriberServer
	faults *injector

	mu            sync.Mutex
	topics        map[string][]*queue
	subscriptions map[string]*queue
	lastID        int64
}

func newLeanBroker(faults *injector) *leanBroker {
	// Ids start from the clock so that a job that outlives one server does not take the next one's for repeats.
	return &leanBroker{
		faults:        faults,
		topics:        map[string][]*queue{},
		subscriptions: map[string]*queue{},
		lastID:        time.Now().UnixMicro(),
	}
}

func notFound(name string) error { return status.Errorf(codes.NotFound, "Not found: %s", name) }

func exists(name string) error { return status.Errorf(codes.AlreadyExists, "Already exists: %s", name) }

func (b *leanBroker) CreateTopic(_ context.Context, topic *pubsubpb.Topic) (*pubsubpb.Topic, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, ok := b.topics[topic.Name]; ok {
		return nil, exists(topic.Name)
	}
	b.topics[topic.Name] = nil
	return topic, nil
}

func (b *leanBroker) GetTopic(_ context.Context, request *pubsubpb.GetTopicRequest) (*pubsubpb.Topic, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, ok := b.topics[request.Topic]; !ok {
		return nil, notFound(request.Topic)
	}
	return &pubsubpb.Topic{Name: request.Topic}, nil
}

// withQueue calls use with the lock held, if the subscription exists.
func (b *leanBroker) withQueue(subscription string, use func(*queue)) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	q := b.subscriptions[subscription]
	if q == nil {
		return notFound(subscription)
	}
	use(q)
	return nil
}

func (b *leanBroker) Publish(_ context.Context, request *pubsubpb.PublishRequest) (*pubsubpb.PublishResponse, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, ok := b.topics[request.Topic]; !ok {
		return nil, notFound(request.Topic)
	}
	return &pubsubpb.PublishResponse{MessageIds: b.enqueue(request.Topic, request.Messages)}, nil
}

// enqueue stamps messages and gives them to a topic's subscriptions. The caller holds the lock.
func (b *leanBroker) enqueue(topic string, messages []*pubsubpb.PubsubMessage) (ids []string) {
	queues := b.topics[topic]
	now := timestamppb.Now()
	ids = make([]string, len(messages))
	for i, message := range messages {
		b.lastID++
		ids[i] = strconv.FormatInt(b.lastID, 10)
		message.MessageId = ids[i]
		message.PublishTime = now
		for _, q := range queues {
			q.add(message)
		}
	}
	return ids
}

func (b *leanBroker) Pull(_ context.Context, request *pubsubpb.PullRequest) (*pubsubpb.PullResponse, error) {
	faults, shuffle := b.faults.draw()
	if !faults.Shuffle {
		shuffle = nil
	}
	response := new(pubsubpb.PullResponse)
	return response, b.withQueue(request.Subscription, func(q *queue) {
		response.ReceivedMessages = q.pull(int(request.MaxMessages), shuffle)
	})
}

func (b *leanBroker) Acknowledge(_ context.Context, request *pubsubpb.AcknowledgeRequest) (*emptypb.Empty, error) {
	faults, random := b.faults.draw()
	return b.withMessages(request.Subscription, request.AckIds, func(q *queue, ids []string) {
		for _, id := range ids {
			message := q.ack(id)
			if message != nil && random.Float64() < faults.Repeat {
				q.add(message)
			}
		}
	})
}

func (b *leanBroker) ModifyAckDeadline(
	_ context.Context, request *pubsubpb.ModifyAckDeadlineRequest,
) (*emptypb.Empty, error) {
	return b.withMessages(request.Subscription, request.AckIds, func(q *queue, ids []string) {
		q.extend(ids, time.Duration(request.AckDeadlineSeconds)*time.Second)
	})
}

// withMessages calls use with the message ids behind ack ids, and fails afterwards if it had to leave any out.
func (b *leanBroker) withMessages(
	subscription string, ackIDs []string, use func(q *queue, ids []string),
) (*emptypb.Empty, error) {
	var expired []string
	err := b.withQueue(subscription, func(q *queue) {
		var ids []string
		ids, expired = q.resolve(ackIDs)
		use(q, ids)
	})
	if len(expired) > 0 {
		return nil, expiredAckIDs(expired)
	}
	return new(emptypb.Empty), err
}

func (b *leanBroker) redeliveries(subscription string) (count int) {
	_ = b.withQueue(subscription, func(q *queue) { count = q.redeliveries }) // A missing one has none.
	return count
}

func (b *leanBroker) backlog(subscription string) (unacked int) {
	_ = b.withQueue(subscription, func(q *queue) { unacked = len(q.unacked) }) // A missing one has none.
	return unacked
}

func (b *leanBroker) Close() error { return nil }
