package subscription

import (
	"context"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/mullion/mullion/internal/gcp"
)

const giveBackTimeout = 700 * time.Millisecond

// keepLeases extends each lease once a third of it has passed, which leaves time for a retry.
func (c *Client) keepLeases() {
	length := c.leaseLength()
	ticker := time.NewTicker(length / 10)
	defer ticker.Stop()
	for {
		select {
		case <-c.life.Done():
			return
		case <-ticker.C:
		}
		due := c.held.renew(time.Now(), length/3)
		if len(due) == 0 {
			continue
		}
		// Each round runs alone, so that a slow call does not hold up the leases that fall due after it.
		c.working.Go(func() {
			ctx, cancel := context.WithTimeout(c.life, length*2/3)
			defer cancel()
			c.setDeadline(ctx, due, length)
		})
	}
}

// giveBack ends every lease now.
func (c *Client) giveBack() {
	ctx, cancel := context.WithTimeout(context.Background(), giveBackTimeout)
	defer cancel()
	c.setDeadline(ctx, c.held.removeAll(), 0)
}

// setDeadline tries until ctx ends. It reports no failure, since the worst that follows one is a redelivery.
func (c *Client) setDeadline(ctx context.Context, groups [][]string, deadline time.Duration) {
	_ = inRequests(ctx, groups, func(ids []string) error {
		request := &pubsubpb.ModifyAckDeadlineRequest{
			Subscription: c.name, AckIds: ids, AckDeadlineSeconds: int32(deadline / time.Second),
		}
		return gcp.Retry(ctx, c.name, worthResending, func() error {
			return c.api.ModifyAckDeadline(ctx, request, gcp.NoRetry)
		})
	})
}
