package subscription

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/googleapis/gax-go/v2/apierror"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mullion/mullion/internal/gcp"
)

const (
	requestIDs = 1000
	// requestBytes leaves room for the subscription's name within Pub/Sub's 512 KB.
	requestBytes   = 500_000
	idFraming      = 4
	requestsAtOnce = 8
)

// Ack starts to ack leases in the background, and tries for as long as Pub/Sub is down. wait returns once that
// has ended. refused says that the service would not take some ids, so that those messages will come again.
// After an error the leases are still held.
func (c *Client) Ack(ctx context.Context, leases []Lease) (wait func() (refused bool, err error)) {
	leases = slices.Clone(leases) // The caller may reuse its slice.
	var refused bool
	var err error
	done := make(chan struct{})
	c.working.Go(func() {
		defer close(done)
		refused, err = c.ack(ctx, leases)
	})
	return func() (bool, error) {
		<-done
		return refused, err
	}
}

func (c *Client) ack(ctx context.Context, leases []Lease) (bool, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()

	var refused atomic.Bool
	err := inRequests(ctx, c.held.ids(leases), func(ids []string) error {
		request := &pubsubpb.AcknowledgeRequest{Subscription: c.name, AckIds: ids}
		err := gcp.Retry(ctx, c.name, worthResending, func() error {
			return c.api.Acknowledge(ctx, request, gcp.NoRetry)
		})
		if refusedIDs(err) {
			refused.Store(true)
			return nil
		}
		return err
	})
	if err != nil {
		return refused.Load(), c.explain(err)
	}
	c.held.remove(leases)
	return refused.Load(), nil
}

// inRequests calls send with all the ack ids, a request's worth at a time, and returns the first failure.
func inRequests(ctx context.Context, groups [][]string, send func(ids []string) error) error {
	var calls errgroup.Group
	calls.SetLimit(requestsAtOnce)
	rest := slices.Concat(groups...)
	for len(rest) > 0 {
		ids := rest[:fitting(rest)]
		rest = rest[len(ids):]
		calls.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return send(ids)
		})
	}
	return calls.Wait()
}

// fitting returns how many of ids go into one request. It is at least one.
func fitting(ids []string) int {
	bytes := 0
	for n, id := range ids {
		bytes += len(id) + idFraming
		if n == requestIDs || (n > 0 && bytes > requestBytes) {
			return n
		}
	}
	return len(ids)
}

// worthResending is the retry rule for a request that holds ack ids.
func worthResending(err error) bool {
	return gcp.TransientInPubSub(err) || anyIDFailed(err, "TRANSIENT_")
}

// refusedIDs recognises an exactly-once subscription's answer to ids whose lease has ended.
func refusedIDs(err error) bool {
	if status.Code(err) != codes.InvalidArgument {
		return false
	}
	return anyIDFailed(err, "PERMANENT_") || strings.Contains(err.Error(), "acknowledgement ids have expired")
}

// anyIDFailed looks among the causes that an exactly-once subscription gives for each id that it did not take.
func anyIDFailed(err error, prefix string) bool {
	failure, ok := apierror.FromError(err)
	if !ok {
		return false
	}
	for _, cause := range failure.Metadata() {
		if strings.HasPrefix(cause, prefix) {
			return true
		}
	}
	return false
}
