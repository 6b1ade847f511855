package emulate

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
)

// retention is how long Pub/Sub keeps a backlog by default.
const retention = 7 * 24 * time.Hour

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
func (b *googleBroker) Publish(ctx context.Context, request *pubsubpb.PublishRequest) (*pubsubpb.PublishResponse, error) {
	if _, err := b.GetTopic(ctx, &pubsubpb.GetTopicRequest{Topic: request.Topic}); err != nil {
		return nil, err
	}
	return b.GServer.Publish(ctx, request)
}

func (b *googleBroker) subscribe(name, topic string, ackDeadline time.Duration) error {
	seconds := int32(math.Ceil(ackDeadline.Seconds()))
	_, err := b.CreateSubscription(context.Background(), &pubsubpb.Subscription{Name: name, Topic: topic, AckDeadlineSeconds: seconds})
	return err
}

// CreateSubscription supplies the default deadline, which pstest lacks.
func (b *googleBroker) CreateSubscription(ctx context.Context, request *pubsubpb.Subscription) (*pubsubpb.Subscription, error) {
	if request.AckDeadlineSeconds == 0 {
		request.AckDeadlineSeconds = minAckSeconds
	}
	return b.GServer.CreateSubscription(ctx, request)
}

func (b *googleBroker) backlog(subscription string) (unacked int) {
	found, err := b.GetSubscription(context.Background(), &pubsubpb.GetSubscriptionRequest{Subscription: subscription})
	if err != nil {
		return 0
	}
	for _, message := range b.server.Messages() {
		if message.Topic == found.Topic && message.Acks == 0 {
			unacked++
		}
	}
	return unacked
}

func (b *googleBroker) Close() error { return b.server.Close() }
