package subscription

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/mullion/mullion/internal/gcp"
)

const adminTimeout = 15 * time.Second

var notInID = regexp.MustCompile(`[^\w.-]`)

// For returns the subscription through which a job reads a topic.
func For(topic gcp.Name, job string) string {
	id := notInID.ReplaceAllString(job+"-"+topic.ID, "-")
	return fmt.Sprintf("projects/%s/subscriptions/mullion-%s", topic.Project, id)
}

// TopicOf returns the topic that feeds a subscription, or a topic itself.
func TopicOf(ctx context.Context, input string) (string, error) {
	name, err := gcp.ParseName(input)
	if err != nil || name.IsTopic {
		return input, err
	}
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	settings, err := settingsOf(ctx, input)
	return settings.GetTopic(), err
}

// settingsOf looks at a subscription over a connection of its own.
func settingsOf(ctx context.Context, name string) (*pubsubpb.Subscription, error) {
	c, err := connect(ctx, name)
	if err != nil {
		return nil, err
	}
	settings, err := c.look(ctx)
	if err != nil {
		err = c.explain(err)
	}
	return settings, errors.Join(err, c.Close())
}

// Open checks a subscription or, for a topic, finds or makes one that outlives the run and never expires.
func Open(ctx context.Context, input, job string) (*Client, error) {
	parsed, err := gcp.ParseName(input)
	if err != nil {
		return nil, err
	}
	name, topic := input, ""
	if parsed.IsTopic {
		name, topic = For(parsed, job), input
	}
	c, err := connect(ctx, name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	if err := c.prepare(ctx, topic); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// prepare reads the settings. A topic, if not empty, says that the subscription is Mullion's own.
func (c *Client) prepare(ctx context.Context, topic string) error {
	settings, err := c.look(ctx)
	if topic != "" && status.Code(err) == codes.NotFound {
		return c.create(ctx, topic)
	}
	if status.Code(err) == codes.PermissionDenied { // A subscriber's role may pull but not look.
		return nil
	}
	if err != nil {
		return c.explain(err)
	}
	c.settings = settings
	if topic != "" && expiry(settings) == defaultExpiry { // Any other expiry is one that somebody chose.
		c.clearExpiry(ctx)
	}
	return checkPullable(settings)
}

func (c *Client) look(ctx context.Context) (*pubsubpb.Subscription, error) {
	return c.api.GetSubscription(ctx, &pubsubpb.GetSubscriptionRequest{Subscription: c.name}, gcp.NoRetry)
}

func (c *Client) create(ctx context.Context, topic string) error {
	settings, err := c.api.CreateSubscription(ctx, &pubsubpb.Subscription{
		Name:               c.name,
		Topic:              topic,
		AckDeadlineSeconds: int32(shortestDeadline / time.Second),
		ExpirationPolicy:   new(pubsubpb.ExpirationPolicy), // An empty policy never expires, and an absent one does.
	})
	c.created = err == nil
	if status.Code(err) == codes.AlreadyExists { // Another run got there first.
		settings, err = c.look(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot subscribe to the topic %s: %s; check that it exists, "+
			"and that you have roles/pubsub.editor", topic, gcp.Reason(err))
	}
	c.settings = settings
	return nil
}

// clearExpiry leaves a failure for Warnings to report.
func (c *Client) clearExpiry(ctx context.Context) {
	updated, err := c.api.UpdateSubscription(ctx, &pubsubpb.UpdateSubscriptionRequest{
		Subscription: &pubsubpb.Subscription{Name: c.name, ExpirationPolicy: new(pubsubpb.ExpirationPolicy)},
		UpdateMask:   &fieldmaskpb.FieldMask{Paths: []string{"expiration_policy"}},
	}, gcp.NoRetry)
	if err == nil {
		c.settings = updated
	}
}
