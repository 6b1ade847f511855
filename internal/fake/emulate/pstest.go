package emulate

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
)

var allowShortDeadlines = sync.OnceFunc(func() { pstest.SetMinAckDeadline(time.Second) })

// googleBroker is Google's pstest.
//
// pstest drops a message 10 minutes after its publish time, and has no setting for that.
// So its clock runs a week behind, except for the readings that become publish times.
type googleBroker struct {
	*pstest.GServer
	server *pstest.Server
	now    func() time.Time
	// stamps is the number of coming clock readings that are publish times.
	stamps atomic.Int64
}

func newGoogleBroker() *googleBroker {
	allowShortDeadlines()
	b := &googleBroker{now: time.Now}
	b.server = pstest.NewServerWithAddress("127.0.0.1:0", pstest.ServerReactorOption{FuncName: "Publish", Reactor: b})
	b.GServer = &b.server.GServer
	b.server.SetTimeNowFunc(b.clock)
	return b
}

// React runs under pstest's lock, just before it reads the clock once for each message.
func (b *googleBroker) React(request any) (handled bool, response any, err error) {
	b.stamps.Store(int64(len(request.(*pubsubpb.PublishRequest).Messages)))
	return false, nil, nil
}

func (b *googleBroker) clock() time.Time {
	if b.stamps.Add(-1) >= 0 {
		return b.now()
	}
	return b.now().Add(-retention)
}

// Publish looks for the topic first, since a failed publish would leave its stamps unused.
func (b *googleBroker) Publish(
	ctx context.Context, request *pubsubpb.PublishRequest,
) (*pubsubpb.PublishResponse, error) {
	if _, err := b.GetTopic(ctx, &pubsubpb.GetTopicRequest{Topic: request.Topic}); err != nil {
		return nil, err
	}
	return b.GServer.Publish(ctx, request)
}

func (b *googleBroker) subscribe(settings *pubsubpb.Subscription, _ time.Duration) error {
	_, err := b.CreateSubscription(context.Background(), settings)
	return err
}

// messages returns all that were ever published to a subscription's topic.
func (b *googleBroker) messages(subscription string) []*pstest.Message {
	found, err := b.GetSubscription(context.Background(), &pubsubpb.GetSubscriptionRequest{Subscription: subscription})
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(b.server.Messages(), func(m *pstest.Message) bool { return m.Topic != found.Topic })
}

func (b *googleBroker) backlog(subscription string) (unacked int) {
	for _, message := range b.messages(subscription) {
		if message.Acks == 0 {
			unacked++
		}
	}
	return unacked
}

func (b *googleBroker) redeliveries(subscription string) (count int) {
	for _, message := range b.messages(subscription) {
		count += max(0, message.Deliveries-1)
	}
	return count
}

func (b *googleBroker) Close() error { return b.server.Close() }
