package intake

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/googleapis/gax-go/v2"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mullion/mullion/internal/fold"
	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/transforms/record"
)

const (
	// pullers unary pulls wait at once. A streaming pull would hide whether a backlog has ended.
	pullers      = 8
	pullMessages = 1000
	// acksPerCall keeps a request under the service's 512 kB.
	acksPerCall = 2000
	// probeEvery is how often a pull that does not wait shows that silence is not a broken link.
	probeEvery   = time.Second
	adminTimeout = 15 * time.Second
)

// noRetry lets this package see every failure, since each may have lost messages in transit.
var noRetry = gax.WithRetry(func() gax.Retryer { return nil })

// Message converts a message from the service.
func Message(m *pubsubpb.PubsubMessage) record.Message {
	return record.Message{ID: m.GetMessageId(), Data: m.GetData(), Attributes: m.GetAttributes(), Published: m.GetPublishTime().AsTime().UnixMilli()}
}

// pulled is the answer to one pull.
type pulled struct {
	messages []*pubsubpb.ReceivedMessage
	// err is a failure that trying again will not mend, and stumbled one that it may.
	err      error
	stumbled bool
}

func (p pulled) unpack() (messages []record.Message, ids []fold.ID, ackIDs []string) {
	n := len(p.messages)
	messages, ackIDs = make([]record.Message, n), make([]string, n)
	for i, received := range p.messages {
		messages[i], ackIDs[i] = Message(received.GetMessage()), received.GetAckId()
	}
	return messages, messageIDs(messages), ackIDs
}

type subscription struct {
	name   string
	client *pubsub.SubscriptionAdminClient
	// lease is how long a message that was pulled and not acked takes to come again.
	lease   time.Duration
	pulls   chan pulled
	stop    context.CancelFunc
	pulling sync.WaitGroup
}

var notInID = regexp.MustCompile(`[^\w.-]`)

// SubscriptionFor returns the subscription through which a job reads a topic.
func SubscriptionFor(topic gcp.Name, job string) string {
	return fmt.Sprintf("projects/%s/subscriptions/mullion-%s", topic.Project, notInID.ReplaceAllString(job+"-"+topic.ID, "-"))
}

func connect(ctx context.Context, name string) (*subscription, error) {
	options, err := gcp.GRPC(gcp.PubSubHost)
	if err != nil {
		return nil, err
	}
	s := &subscription{name: name, lease: time.Minute, pulls: make(chan pulled, pullers), stop: func() {}}
	if s.client, err = pubsub.NewSubscriptionAdminClient(context.WithoutCancel(ctx), options...); err != nil {
		return nil, fmt.Errorf("cannot connect to Pub/Sub: %w", err)
	}
	return s, nil
}

// TopicOf returns the topic that feeds a subscription, or a topic itself.
func TopicOf(ctx context.Context, input string) (string, error) {
	if name, err := gcp.ParseName(input); err != nil || name.IsTopic {
		return input, err
	}
	s, err := connect(ctx, input)
	if err != nil {
		return "", err
	}
	found, err := s.client.GetSubscription(ctx, &pubsubpb.GetSubscriptionRequest{Subscription: input}, noRetry, gax.WithTimeout(adminTimeout))
	if err != nil {
		err = s.explain(err)
	}
	return found.GetTopic(), errors.Join(err, s.close())
}

// subscribe checks a subscription or, for a topic, makes one that outlives the run.
func subscribe(ctx context.Context, input, job string) (*subscription, error) {
	name, err := gcp.ParseName(input)
	if err != nil {
		return nil, err
	}
	s, err := connect(ctx, input)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	if name.IsTopic {
		s.name = SubscriptionFor(name, job)
	}
	found, err := s.client.GetSubscription(ctx, &pubsubpb.GetSubscriptionRequest{Subscription: s.name}, noRetry)
	if name.IsTopic && status.Code(err) == codes.NotFound {
		if found, err = s.client.CreateSubscription(ctx, &pubsubpb.Subscription{Name: s.name, Topic: input, AckDeadlineSeconds: 10}); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot subscribe to the topic %s: %s; check that it exists, and that you have roles/pubsub.editor", input, gcp.Reason(err)), s.close())
		}
	}
	if err == nil {
		s.lease = time.Duration(found.GetAckDeadlineSeconds()) * time.Second
	} else if status.Code(err) != codes.PermissionDenied { // A subscriber's role may pull but not look.
		return nil, errors.Join(s.explain(err), s.close())
	}
	return s, nil
}

func (s *subscription) explain(err error) error {
	switch status.Code(err) {
	case codes.NotFound:
		return fmt.Errorf("the subscription %s does not exist; check the name, or create it with `gcloud pubsub subscriptions create`", s.name)
	case codes.PermissionDenied:
		return fmt.Errorf("permission denied on the subscription %s; grant roles/pubsub.subscriber (%s)", s.name, gcp.Reason(err))
	}
	return fmt.Errorf("cannot read the subscription %s: %s", s.name, gcp.Reason(err))
}

// start pulls into s.pulls, as fast as that is emptied, until stopPulling.
func (s *subscription) start(ctx context.Context) {
	ctx, s.stop = context.WithCancel(ctx)
	for i := range pullers {
		s.pulling.Go(func() { s.pull(ctx, i == 0) })
	}
}

func (s *subscription) pull(ctx context.Context, probe bool) {
	request := &pubsubpb.PullRequest{Subscription: s.name, MaxMessages: pullMessages, ReturnImmediately: probe}
	send := func(p pulled) {
		select {
		case s.pulls <- p:
		case <-ctx.Done():
		}
	}
	for ctx.Err() == nil {
		var answer *pubsubpb.PullResponse
		err := gcp.Retry(ctx, s.name, gcp.Transient, func() (err error) {
			answer, err = s.client.Pull(ctx, request, noRetry, gax.WithTimeout(2*time.Minute))
			if status.Code(err) == codes.DeadlineExceeded && !probe { // Nothing came.
				return nil
			} else if gcp.Transient(err) && ctx.Err() == nil {
				send(pulled{stumbled: true})
			}
			return err
		})
		switch {
		case ctx.Err() != nil:
		case err != nil:
			send(pulled{err: s.explain(err)})
			return
		case len(answer.GetReceivedMessages()) > 0:
			send(pulled{messages: answer.GetReceivedMessages()})
		case probe:
			send(pulled{})
			_ = gax.Sleep(ctx, probeEvery) // The loop sees the cancellation.
		}
	}
}

func (s *subscription) stopPulling() {
	s.stop()
	s.pulling.Wait()
}

func (s *subscription) ack(ctx context.Context, ackIDs []string) error {
	var calls errgroup.Group
	calls.SetLimit(pullers)
	for ids := range slices.Chunk(ackIDs, acksPerCall) {
		calls.Go(func() error {
			return gcp.Retry(ctx, s.name, gcp.Transient, func() error {
				return s.client.Acknowledge(ctx, &pubsubpb.AcknowledgeRequest{Subscription: s.name, AckIds: ids}, noRetry)
			})
		})
	}
	if err := calls.Wait(); err != nil {
		return s.explain(err)
	}
	return nil
}

func (s *subscription) close() error {
	s.stopPulling()
	return s.client.Close()
}
