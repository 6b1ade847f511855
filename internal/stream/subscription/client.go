// Package subscription is the client of one Pub/Sub subscription. It pulls messages,
// keeps their leases alive for as long as the caller holds them, and acks them.
package subscription

import (
	"context"
	"fmt"
	"sync"
	"time"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mullion/mullion/internal/gcp"
)

const (
	// shortestDeadline is both the least ack deadline that Pub/Sub allows, and its default.
	shortestDeadline = 10 * time.Second
	// assumedDeadline stands in for that of a subscription at which the caller may not look.
	assumedDeadline = time.Minute
	defaultBackoff  = 10 * time.Minute
)

// Client reads one subscription. Start, StopPulling and Close take turns, and Ack may run beside any but Close.
type Client struct {
	name    string
	api     *pubsub.SubscriptionAdminClient
	created bool
	// settings is nil if the caller may pull but not look.
	settings *pubsubpb.Subscription
	held     leaseTable

	pulling     sync.WaitGroup
	cancelPulls context.CancelFunc
	// working counts the extensions and acks in the background, which end with life.
	working sync.WaitGroup
	life    context.Context
	endLife context.CancelFunc
}

func connect(ctx context.Context, name string) (*Client, error) {
	options, err := gcp.GRPC(gcp.PubSubHost)
	if err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	api, err := pubsub.NewSubscriptionAdminClient(ctx, options...)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to Pub/Sub: %w", err)
	}
	c := &Client{name: name, api: api, cancelPulls: func() {}}
	c.life, c.endLife = context.WithCancel(ctx)
	return c, nil
}

// Name returns projects/P/subscriptions/S.
func (c *Client) Name() string { return c.name }

// Created reports whether Open had to make the subscription.
func (c *Client) Created() bool { return c.created }

// AckDeadline returns the longest that a message held by this process takes to come again after a crash.
// If the caller may not look at the subscription, it is a guess of one minute.
func (c *Client) AckDeadline() time.Duration {
	if c.settings == nil {
		return assumedDeadline
	}
	return c.leaseLength() + longestBackoff(c.settings)
}

// leaseLength is how long a new lease surely lasts. An extension asks for no more, so it never delays a recovery.
func (c *Client) leaseLength() time.Duration {
	seconds := c.settings.GetAckDeadlineSeconds()
	if seconds <= 0 {
		return shortestDeadline
	}
	return time.Duration(seconds) * time.Second
}

func longestBackoff(settings *pubsubpb.Subscription) time.Duration {
	switch policy := settings.GetRetryPolicy(); {
	case policy == nil:
		return 0
	case policy.MaximumBackoff == nil:
		return defaultBackoff
	default:
		return policy.MaximumBackoff.AsDuration()
	}
}

// Close stops pulling, abandons acks that have not finished, and gives back every message
// that is not acked, so that the next reader need not wait for it. It takes under a second.
func (c *Client) Close() error {
	c.StopPulling()
	c.endLife()
	c.working.Wait()
	c.giveBack()
	return c.api.Close()
}

func (c *Client) explain(err error) error {
	switch status.Code(err) {
	case codes.NotFound:
		return fmt.Errorf("the subscription %s does not exist; check the name, "+
			"or create it with `gcloud pubsub subscriptions create`", c.name)
	case codes.PermissionDenied:
		return fmt.Errorf("permission denied on the subscription %s; grant roles/pubsub.subscriber (%s)",
			c.name, gcp.Reason(err))
	case codes.Unknown: // Most likely a context's error, which callers look for.
		return fmt.Errorf("cannot read the subscription %s: %w", c.name, err)
	}
	return fmt.Errorf("cannot read the subscription %s: %s", c.name, gcp.Reason(err))
}
