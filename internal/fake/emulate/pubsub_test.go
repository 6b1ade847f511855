package emulate

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/transforms/record"
)

const (
	topic        = "projects/p/topics/t"
	subscription = "projects/p/subscriptions/s"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t testing.TB, options Options) (*Services, *grpc.ClientConn) {
	t.Helper()
	t.Setenv("GCE_METADATA_HOST", "127.0.0.1:1")
	s, err := Start(options)
	must(t, err)
	t.Cleanup(s.Close)
	t.Setenv(gcp.PubSubHost, s.rpcAddr)
	conn, err := grpc.NewClient(s.rpcAddr,
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxTransport)))
	must(t, err)
	t.Cleanup(func() { must(t, conn.Close()) })
	return s, conn
}

func eachBroker(t *testing.T, ackDeadline time.Duration, test func(*testing.T, *Services, *grpc.ClientConn)) {
	for name, lean := range map[string]bool{"pstest": false, "lean": true} {
		t.Run(name, func(t *testing.T) {
			s, conn := start(t, Options{Lean: lean})
			for range 2 {
				must(t, s.CreateSubscription(subscription, topic, ackDeadline))
			}
			test(t, s, conn)
		})
	}
}

func numbered(n, padding int) (messages []record.Message) {
	for i := range n {
		messages = append(messages, record.Message{Data: fmt.Appendf(nil, "%06d%s", i, strings.Repeat(" ", padding))})
	}
	return messages
}

func pull(t testing.TB, conn *grpc.ClientConn) (data, ids []string, err error) {
	request := &pubsubpb.PullRequest{Subscription: subscription, MaxMessages: 5000}
	response, err := pubsubpb.NewSubscriberClient(conn).Pull(t.Context(), request)
	for _, received := range response.GetReceivedMessages() {
		data = append(data, string(received.Message.Data))
		ids = append(ids, received.AckId)
	}
	return data, ids, err
}

func ack(t testing.TB, conn *grpc.ClientConn, ids []string) error {
	request := &pubsubpb.AcknowledgeRequest{Subscription: subscription, AckIds: ids}
	_, err := pubsubpb.NewSubscriberClient(conn).Acknowledge(t.Context(), request)
	return err
}

func drain(t *testing.T, s *Services, conn *grpc.ClientConn) (all []string) {
	t.Helper()
	for s.Backlog(subscription) > 0 {
		data, ids, err := pull(t, conn)
		must(t, err)
		if len(ids) > maxMessages {
			t.Errorf("one pull gave %d messages", len(ids))
		}
		must(t, ack(t, conn, ids))
		all = append(all, data...)
	}
	return all
}

func TestPublisherPacksLargeRequests(t *testing.T) {
	eachBroker(t, 0, func(t *testing.T, s *Services, conn *grpc.ClientConn) {
		publisher, err := gcp.NewPublisher(t.Context(), topic)
		must(t, err)
		messages := slices.Concat(numbered(2500, 0), numbered(3, 4<<20), numbered(1, gcp.MaxPublishBytes-6))
		must(t, publisher.Publish(t.Context(), messages))
		must(t, publisher.Close())
		if got := len(drain(t, s, conn)); got != len(messages) {
			t.Errorf("got %d messages, want %d", got, len(messages))
		}
	})
}

func TestPublisherRetriesUnknown(t *testing.T) {
	eachBroker(t, 0, func(t *testing.T, s *Services, _ *grpc.ClientConn) {
		s.Inject(Faults{FailNext: map[string]Failure{"Publish": {Code: codes.Unknown, Calls: 2}}})
		publisher, err := gcp.NewPublisher(t.Context(), topic)
		must(t, err)
		must(t, publisher.Publish(t.Context(), numbered(3, 0)))
		must(t, publisher.Close())
		if got := s.Backlog(subscription); got != 3 {
			t.Errorf("published %d messages, want 3", got)
		}
	})
}

func TestUnackedMessagesComeBack(t *testing.T) {
	eachBroker(t, 300*time.Millisecond, func(t *testing.T, s *Services, conn *grpc.ClientConn) {
		must(t, s.Publish(topic, numbered(2, 0)))
		first, ids, err := pull(t, conn)
		must(t, err)
		must(t, ack(t, conn, ids[:1]))
		if again := drain(t, s, conn); !slices.Equal(again, first[1:]) {
			t.Errorf("got %q again, want %q", again, first[1:])
		}
	})
}

func TestLongPollWaitsForAMessage(t *testing.T) {
	eachBroker(t, 0, func(t *testing.T, s *Services, conn *grpc.ClientConn) {
		defer time.AfterFunc(20*time.Millisecond, func() { _ = s.Publish(topic, numbered(1, 0)) }).Stop()
		if data, _, err := pull(t, conn); len(data) != 1 {
			t.Errorf("got %q and error %v, want one message", data, err)
		}
	})
}

func TestPubSubRefusals(t *testing.T) {
	eachBroker(t, 0, func(t *testing.T, s *Services, conn *grpc.ClientConn) {
		publish := func(messages ...*pubsubpb.PubsubMessage) error {
			request := &pubsubpb.PublishRequest{Topic: topic, Messages: messages}
			_, err := pubsubpb.NewPublisherClient(conn).Publish(t.Context(), request)
			return err
		}
		_, shortDeadline := pubsubpb.NewSubscriberClient(conn).CreateSubscription(t.Context(),
			&pubsubpb.Subscription{Name: subscription + "2", Topic: topic, AckDeadlineSeconds: 5})
		for name, err := range map[string]error{
			"no message":       publish(),
			"an empty message": publish(&pubsubpb.PubsubMessage{}),
			"1,001 messages":   publish(slices.Repeat([]*pubsubpb.PubsubMessage{{Data: []byte("x")}}, 1001)...),
			"11 MB":            publish(&pubsubpb.PubsubMessage{Data: make([]byte, 11<<20)}),
			"a long attribute": publish(&pubsubpb.PubsubMessage{
				Attributes: map[string]string{"a": strings.Repeat("x", 1025)},
			}),
			"a large ack":      ack(t, conn, slices.Repeat([]string{"0123456789"}, 50_000)),
			"a short deadline": shortDeadline,
		} {
			if status.Code(err) != codes.InvalidArgument {
				t.Errorf("%s: got %v, want InvalidArgument", name, err)
			}
		}
		if err := s.Publish(topic+"2", numbered(1, 0)); status.Code(err) != codes.NotFound {
			t.Errorf("a missing topic: got %v, want NotFound", err)
		}
		s.Inject(Faults{Fail: map[string]codes.Code{"Pull": codes.PermissionDenied}})
		if _, _, err := pull(t, conn); status.Code(err) != codes.PermissionDenied {
			t.Errorf("a denied pull: got %v", err)
		}
	})
}

func TestPstestKeepsABacklog(t *testing.T) {
	s, conn := start(t, Options{})
	var elapsed atomic.Int64
	s.pubsub.broker.(*googleBroker).now = func() time.Time { return time.Unix(1_750_000_000+elapsed.Load(), 0) }
	must(t, s.CreateSubscription(subscription, topic, 0))
	must(t, s.Publish(topic, numbered(3, 0)))
	elapsed.Store(24 * 60 * 60)

	request := &pubsubpb.PullRequest{Subscription: subscription, MaxMessages: 9}
	response, err := pubsubpb.NewSubscriberClient(conn).Pull(t.Context(), request)
	must(t, err)
	if got := len(response.ReceivedMessages); got != 3 {
		t.Errorf("a day later %d messages are left, want 3", got)
	}
	for _, received := range response.ReceivedMessages {
		if got := received.Message.PublishTime.Seconds; got != 1_750_000_000 {
			t.Errorf("published at %d, want 1750000000", got)
		}
	}
}

func TestLeanDeliveryFaults(t *testing.T) {
	s, conn := start(t, Options{Lean: true})
	must(t, s.CreateSubscription(subscription, topic, 0))
	must(t, s.Publish(topic, numbered(3000, 0)))
	if got := drain(t, s, conn); len(got) != 3000 || !slices.IsSorted(got) {
		t.Errorf("with no fault, got %d messages or another order", len(got))
	}

	s.Inject(Faults{Shuffle: true, Repeat: 0.2})
	must(t, s.Publish(topic, numbered(3000, 0)))
	got := drain(t, s, conn)
	distinct := len(slices.Compact(slices.Sorted(slices.Values(got))))
	if distinct != 3000 || len(got) == 3000 || slices.IsSorted(got[:100]) {
		t.Errorf("got %d deliveries of %d messages, want 3000 shuffled and some repeated", len(got), distinct)
	}
}

// BenchmarkLean counts the client's work too, since it shares the process.
func BenchmarkLean(b *testing.B) {
	const backlog, clients = 200_000, 4
	s, conn := start(b, Options{Lean: true})
	must(b, s.CreateSubscription(subscription, topic, 0))
	messages := numbered(backlog, 94)
	for b.Loop() {
		b.StopTimer()
		must(b, s.Publish(topic, messages))
		b.StartTimer()
		var group errgroup.Group
		group.SetLimit(clients)
		for range backlog / maxMessages {
			group.Go(func() error {
				_, ids, err := pull(b, conn)
				if err != nil {
					return err
				}
				return ack(b, conn, ids)
			})
		}
		must(b, group.Wait())
	}
	b.ReportMetric(float64(b.N*backlog)/b.Elapsed().Seconds(), "messages/s")
}
