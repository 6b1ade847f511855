package emulate

import (
	"cmp"
	"context"
	"math"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
)

// Pub/Sub's defaults for a subscription.
const (
	retention        = 7 * 24 * time.Hour
	expiry           = 31 * 24 * time.Hour
	deliveryAttempts = 5
)

// CreateSubscription makes a subscription that never expires, and its topic, unless they exist.
// The deadline may be shorter than Pub/Sub allows; zero is the default of 10 s.
func (s *Services) CreateSubscription(name, topic string, ackDeadline time.Duration) error {
	return s.subscribe(&pubsubpb.Subscription{
		Name:               name,
		Topic:              topic,
		AckDeadlineSeconds: int32(math.Ceil(ackDeadline.Seconds())),
		ExpirationPolicy:   new(pubsubpb.ExpirationPolicy),
	}, ackDeadline)
}

// CreateSubscriptionWith makes a subscription, its topic and any dead-letter topic, unless they exist.
// What settings leave out gets Pub/Sub's default. The deadline and the attempts may be below Pub/Sub's limits.
func (s *Services) CreateSubscriptionWith(settings *pubsubpb.Subscription) error {
	if policy := settings.DeadLetterPolicy; policy != nil {
		if err := s.CreateTopic(policy.DeadLetterTopic); err != nil {
			return err
		}
	}
	return s.subscribe(proto.CloneOf(settings), time.Duration(settings.AckDeadlineSeconds)*time.Second)
}

func (s *Services) subscribe(settings *pubsubpb.Subscription, ackDeadline time.Duration) error {
	if err := s.CreateTopic(settings.Topic); err != nil {
		return err
	}
	fillDefaults(settings)
	return unlessExists(s.pubsub.broker.subscribe(settings, cmp.Or(ackDeadline, minAckSeconds*time.Second)))
}

// fillDefaults does what Pub/Sub does to a new subscription, and pstest does not.
func fillDefaults(settings *pubsubpb.Subscription) {
	settings.State = pubsubpb.Subscription_ACTIVE
	settings.AckDeadlineSeconds = cmp.Or(settings.AckDeadlineSeconds, minAckSeconds)
	if settings.MessageRetentionDuration == nil {
		settings.MessageRetentionDuration = durationpb.New(retention)
	}
	if settings.ExpirationPolicy == nil {
		settings.ExpirationPolicy = &pubsubpb.ExpirationPolicy{Ttl: durationpb.New(expiry)}
	}
	if policy := settings.DeadLetterPolicy; policy != nil {
		policy.MaxDeliveryAttempts = cmp.Or(policy.MaxDeliveryAttempts, deliveryAttempts)
	}
}

// Subscription returns a subscription's settings.
func (s *Services) Subscription(name string) (*pubsubpb.Subscription, error) {
	return s.pubsub.broker.GetSubscription(context.Background(), &pubsubpb.GetSubscriptionRequest{Subscription: name})
}

// DeleteSubscription removes a subscription and its backlog, as its expiry would.
func (s *Services) DeleteSubscription(name string) error {
	request := &pubsubpb.DeleteSubscriptionRequest{Subscription: name}
	_, err := s.pubsub.broker.DeleteSubscription(context.Background(), request)
	return err
}

// Backlog returns the number of messages that a subscription has yet to ack.
// Without Options.Lean it counts those of its topic that no subscription has acked.
func (s *Services) Backlog(subscription string) int { return s.pubsub.broker.backlog(subscription) }

// Redeliveries returns how often a subscription has delivered a message again because its lease ended.
// Without Options.Lean it counts every delivery but the first to any subscription of the topic.
func (s *Services) Redeliveries(subscription string) int {
	return s.pubsub.broker.redeliveries(subscription)
}
