package emulate

import (
	"slices"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/googleapis/gax-go/v2/apierror"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
)

func setDeadline(t *testing.T, conn *grpc.ClientConn, ids []string, seconds int32) error {
	request := &pubsubpb.ModifyAckDeadlineRequest{Subscription: subscription, AckIds: ids, AckDeadlineSeconds: seconds}
	_, err := pubsubpb.NewSubscriberClient(conn).ModifyAckDeadline(t.Context(), request)
	return err
}

func pullNow(t *testing.T, conn *grpc.ClientConn) (ids []string) {
	t.Helper()
	request := &pubsubpb.PullRequest{Subscription: subscription, MaxMessages: maxMessages, ReturnImmediately: true}
	response, err := pubsubpb.NewSubscriberClient(conn).Pull(t.Context(), request)
	must(t, err)
	for _, received := range response.ReceivedMessages {
		ids = append(ids, received.AckId)
	}
	return ids
}

func wantCode(t *testing.T, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestEmptyPullsHideABacklog(t *testing.T) {
	eachBroker(t, 0, func(t *testing.T, s *Services, conn *grpc.ClientConn) {
		must(t, s.Publish(topic, numbered(3, 0)))
		s.Inject(Faults{EmptyPulls: true})
		if ids := pullNow(t, conn); len(ids) != 0 {
			t.Errorf("got %d messages, want none", len(ids))
		}
		s.Inject(Faults{})
		if ids := pullNow(t, conn); len(ids) != 3 {
			t.Errorf("got %d messages after the fault, want 3", len(ids))
		}
	})
}

func TestFailNextPasses(t *testing.T) {
	eachBroker(t, 0, func(t *testing.T, s *Services, conn *grpc.ClientConn) {
		s.Inject(Faults{FailNext: map[string]Failure{"Acknowledge": {Code: codes.Unknown, Calls: 2}}})
		for _, want := range []codes.Code{codes.Unknown, codes.Unknown, codes.OK} {
			wantCode(t, ack(t, conn, []string{"1"}), want)
		}
		if got := s.Calls("Acknowledge"); got != 3 {
			t.Errorf("counted %d calls, want 3", got)
		}
	})
}

func TestLongAckIDs(t *testing.T) {
	eachBroker(t, 0, func(t *testing.T, s *Services, conn *grpc.ClientConn) {
		s.Inject(Faults{AckIDBytes: 270})
		must(t, s.Publish(topic, numbered(1, 0)))
		ids := pullNow(t, conn)
		wantCode(t, ack(t, conn, slices.Repeat(ids, 2000)), codes.InvalidArgument)
		wantCode(t, setDeadline(t, conn, slices.Repeat(ids, 2000), 10), codes.InvalidArgument)
		wantCode(t, setDeadline(t, conn, ids, 601), codes.InvalidArgument)

		must(t, setDeadline(t, conn, ids, 0))
		must(t, ack(t, conn, pullNow(t, conn)))
		if left, again := s.Backlog(subscription), s.Redeliveries(subscription); left != 0 || again != 1 {
			t.Errorf("%d messages are left and %d came again, want 0 and 1", left, again)
		}
	})
}

func TestSubscriptionsKeepTheirSettings(t *testing.T) {
	eachBroker(t, 0, func(t *testing.T, s *Services, conn *grpc.ClientConn) {
		const name = subscription + "2"
		client := pubsubpb.NewSubscriberClient(conn)
		settings := &pubsubpb.Subscription{Name: name, Topic: topic, EnableMessageOrdering: true}
		_, err := client.CreateSubscription(t.Context(), settings)
		must(t, err)
		got, err := s.Subscription(name)
		must(t, err)
		ttl := got.ExpirationPolicy.Ttl.AsDuration()
		if !got.EnableMessageOrdering || got.AckDeadlineSeconds != 10 || ttl != expiry {
			t.Errorf("got %v, want ordering and the defaults", got)
		}

		got, err = client.UpdateSubscription(t.Context(), &pubsubpb.UpdateSubscriptionRequest{
			Subscription: &pubsubpb.Subscription{Name: name, ExpirationPolicy: new(pubsubpb.ExpirationPolicy)},
			UpdateMask:   &fieldmaskpb.FieldMask{Paths: []string{"expiration_policy"}},
		})
		must(t, err)
		if !got.EnableMessageOrdering || got.ExpirationPolicy.Ttl != nil {
			t.Errorf("got %v, want ordering and no expiry", got)
		}

		must(t, s.DeleteSubscription(name))
		_, err = s.Subscription(name)
		wantCode(t, err, codes.NotFound)
	})
}

func TestExactlyOnceRefusesExpiredAckIDs(t *testing.T) {
	s, conn := start(t, Options{Lean: true})
	settings := &pubsubpb.Subscription{Name: subscription, Topic: topic, EnableExactlyOnceDelivery: true}
	must(t, s.CreateSubscriptionWith(settings))
	must(t, s.Publish(topic, numbered(2, 0)))
	ids := pullNow(t, conn)
	must(t, setDeadline(t, conn, ids[:1], 0))

	err := ack(t, conn, ids)
	wantCode(t, err, codes.InvalidArgument)
	failure, _ := apierror.FromError(err)
	if got := failure.Metadata(); len(got) != 1 || got[ids[0]] != "PERMANENT_FAILURE_INVALID_ACK_ID" {
		t.Errorf("refused %v, want only %s", got, ids[0])
	}

	again := pullNow(t, conn)
	wantCode(t, setDeadline(t, conn, ids[:1], 10), codes.InvalidArgument)
	must(t, ack(t, conn, again))
	if left := s.Backlog(subscription); left != 0 {
		t.Errorf("%d messages are left", left)
	}
}

func TestDeadLetterPolicyTakesMessagesAway(t *testing.T) {
	eachBroker(t, 0, func(t *testing.T, s *Services, conn *grpc.ClientConn) {
		must(t, s.DeleteSubscription(subscription))
		policy := &pubsubpb.DeadLetterPolicy{DeadLetterTopic: topic + "-dead"}
		settings := &pubsubpb.Subscription{Name: subscription, Topic: topic, DeadLetterPolicy: policy}
		must(t, s.CreateSubscriptionWith(settings))
		must(t, s.CreateSubscription(subscription+"-dead", policy.DeadLetterTopic, 0))
		must(t, s.Publish(topic, numbered(1, 0)))
		for range deliveryAttempts {
			must(t, setDeadline(t, conn, pullNow(t, conn), 0))
		}
		if ids := pullNow(t, conn); len(ids) != 0 {
			t.Error("the message came a sixth time")
		}
		request := &pubsubpb.PullRequest{Subscription: subscription + "-dead", MaxMessages: 9}
		dead, err := pubsubpb.NewSubscriberClient(conn).Pull(t.Context(), request)
		must(t, err)
		if got := len(dead.ReceivedMessages); got != 1 {
			t.Errorf("the dead-letter topic has %d messages, want 1", got)
		}
	})
}
