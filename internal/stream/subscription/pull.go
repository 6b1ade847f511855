package subscription

import (
	"context"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/transforms/record"
)

const (
	// pullers unary pulls wait at once. A streaming pull would never answer that it has nothing.
	pullers      = 8
	pullMessages = 1000
	pullTimeout  = 2 * time.Minute
	// probeEvery is how often a pull that does not wait shows that silence is not a broken link.
	probeEvery = time.Second
)

// Pull is the answer to one pull. The zero Pull is the probe's empty answer,
// which shows that Pub/Sub is there, and not that the backlog is empty.
type Pull struct {
	Messages []record.Message
	Lease    Lease
	// Interrupted says that a pull failed in a way that is retried, so messages may be lost in transit.
	Interrupted bool
	// Err is a failure that trying again will not mend, in plain words.
	Err error
}

// Message converts a message from the service.
func Message(m *pubsubpb.PubsubMessage) record.Message {
	return record.Message{
		ID:         m.GetMessageId(),
		Data:       m.GetData(),
		Attributes: m.GetAttributes(),
		Published:  m.GetPublishTime().AsTime().UnixMilli(),
	}
}

// Start pulls as fast as the channel is emptied, until StopPulling or the end of ctx. Call it once.
// The channel is never closed. Every lease is extended until it is acked, or until Close.
func (c *Client) Start(ctx context.Context) <-chan Pull {
	ctx, c.cancelPulls = context.WithCancel(ctx)
	answers, pulls := make(chan Pull), make(chan Pull, pullers)
	for i := range pullers {
		p := &puller{client: c, pulls: answers, probe: i == 0}
		c.pulling.Go(func() { p.run(ctx) })
	}
	c.pulling.Go(func() { readAhead(ctx, answers, pulls) })
	c.working.Go(c.keepLeases)
	return pulls
}

// StopPulling returns once the pullers have ended. What is in the channel can still be read.
func (c *Client) StopPulling() {
	c.cancelPulls()
	c.pulling.Wait()
}

type puller struct {
	client *Client
	pulls  chan<- Pull
	// probe says that this puller does not wait for messages.
	probe bool
}

func (p *puller) run(ctx context.Context) {
	for ctx.Err() == nil {
		received, err := p.pull(ctx)
		switch {
		case err == nil && len(received.messages) > 0:
			p.send(ctx, p.client.hold(received))
		case ctx.Err() != nil:
			return
		case err != nil:
			p.send(ctx, Pull{Err: p.client.explain(err)})
			return
		case p.probe:
			p.send(ctx, Pull{})
			_ = gax.Sleep(ctx, probeEvery) // The loop sees the cancellation.
		}
	}
}

// pull tries until it has an answer, and reports each interruption on the way.
func (p *puller) pull(ctx context.Context) (received *answer, err error) {
	c := p.client
	request := &pubsubpb.PullRequest{Subscription: c.name, MaxMessages: pullMessages, ReturnImmediately: p.probe}
	err = gcp.Retry(ctx, c.name, gcp.TransientInPubSub, func() error {
		received = newAnswer()
		codec := gax.WithGRPCOptions(grpc.ForceCodecV2(received))
		_, err := c.api.Pull(ctx, request, gcp.NoRetry, gax.WithTimeout(pullTimeout), codec)
		if status.Code(err) == codes.DeadlineExceeded && !p.probe { // Nothing came.
			received = newAnswer()
			return nil
		}
		if gcp.TransientInPubSub(err) && ctx.Err() == nil {
			p.send(ctx, Pull{Interrupted: true})
		}
		return err
	})
	return received, err
}

func (p *puller) send(ctx context.Context, pull Pull) {
	select {
	case p.pulls <- pull:
	case <-ctx.Done():
	}
}

// hold begins to keep an answer's lease.
func (c *Client) hold(a *answer) Pull {
	return Pull{Messages: a.messages, Lease: c.held.add(a.ackIDs, time.Now())}
}
