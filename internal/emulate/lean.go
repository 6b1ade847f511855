package emulate

import (
	"cmp"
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
		faults: faults, topics: map[string][]*queue{}, subscriptions: map[string]*queue{}, lastID: time.Now().UnixMicro(),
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

func (b *leanBroker) subscribe(name, topic string, ackDeadline time.Duration) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, ok := b.topics[topic]; !ok {
		return notFound(topic)
	}
	if b.subscriptions[name] != nil {
		return exists(name)
	}
	q := &queue{topic: topic, ackDeadline: cmp.Or(ackDeadline, minAckSeconds*time.Second), unacked: map[string]*delivery{}}
	b.subscriptions[name], b.topics[topic] = q, append(b.topics[topic], q)
	return nil
}

func (b *leanBroker) CreateSubscription(ctx context.Context, request *pubsubpb.Subscription) (*pubsubpb.Subscription, error) {
	if err := b.subscribe(request.Name, request.Topic, time.Duration(request.AckDeadlineSeconds)*time.Second); err != nil {
		return nil, err
	}
	return b.GetSubscription(ctx, &pubsubpb.GetSubscriptionRequest{Subscription: request.Name})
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

func (b *leanBroker) GetSubscription(_ context.Context, request *pubsubpb.GetSubscriptionRequest) (*pubsubpb.Subscription, error) {
	found := &pubsubpb.Subscription{Name: request.Subscription, State: pubsubpb.Subscription_ACTIVE}
	return found, b.withQueue(request.Subscription, func(q *queue) {
		found.Topic, found.AckDeadlineSeconds = q.topic, int32(max(1, q.ackDeadline/time.Second))
	})
}

func (b *leanBroker) Publish(_ context.Context, request *pubsubpb.PublishRequest) (*pubsubpb.PublishResponse, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	queues, ok := b.topics[request.Topic]
	if !ok {
		return nil, notFound(request.Topic)
	}
	ids, now := make([]string, len(request.Messages)), timestamppb.Now()
	for i, message := range request.Messages {
		b.lastID++
		ids[i] = strconv.FormatInt(b.lastID, 10)
		message.MessageId, message.PublishTime = ids[i], now
		for _, q := range queues {
			q.add(message)
		}
	}
	return &pubsubpb.PublishResponse{MessageIds: ids}, nil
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
	return new(emptypb.Empty), b.withQueue(request.Subscription, func(q *queue) {
		for _, id := range request.AckIds {
			if message := q.ack(id); message != nil && random.Float64() < faults.Repeat {
				q.add(message)
			}
		}
	})
}

func (b *leanBroker) ModifyAckDeadline(_ context.Context, request *pubsubpb.ModifyAckDeadlineRequest) (*emptypb.Empty, error) {
	return new(emptypb.Empty), b.withQueue(request.Subscription, func(q *queue) {
		q.extend(request.AckIds, time.Duration(request.AckDeadlineSeconds)*time.Second)
	})
}

func (b *leanBroker) backlog(subscription string) (unacked int) {
	_ = b.withQueue(subscription, func(q *queue) { unacked = len(q.unacked) }) // A missing one has none.
	return unacked
}

func (b *leanBroker) Close() error { return nil }
