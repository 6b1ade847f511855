package subscription

import (
	"context"
	"errors"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/transforms/record"
)

func hasFailed(pull Pull) bool { return pull.Err != nil }

func TestAPromptAckCostsOneCall(t *testing.T) {
	eachBroker(t, func(t *testing.T, services *emulate.Services) {
		must(t, services.CreateSubscription(testName, testTopic, 10*time.Minute))
		sent := record.Message{Data: []byte("x"), Attributes: map[string]string{"a": "b"}}
		must(t, services.Publish(testTopic, []record.Message{sent}))
		c := open(t, testName)
		pull := next(t, c.Start(t.Context()), hasMessages)
		if m := pull.Messages[0]; string(m.Data) != "x" || m.Attributes["a"] != "b" || m.ID == "" || m.Published == 0 {
			t.Errorf("got %+v", m)
		}
		ackAll(t, services, c, []Lease{0, pull.Lease})
		ackAll(t, services, c, []Lease{pull.Lease})
		must(t, c.Close())
		if got := services.Calls("Acknowledge") + services.Calls("ModifyAckDeadline"); got != 1 {
			t.Errorf("made %d calls, want 1", got)
		}
	})
}

func TestTheProbeReportsAnEmptyAnswer(t *testing.T) {
	services := withBacklog(t, longLeases(), 5)
	services.Inject(emulate.Faults{EmptyPulls: true})
	c := open(t, testName)
	pulls := c.Start(t.Context())
	if pull := <-pulls; hasMessages(pull) || pull.Lease != 0 || pull.Interrupted || pull.Err != nil {
		t.Errorf("got %+v, want the zero Pull", pull)
	}
	services.Inject(emulate.Faults{})
	ackAll(t, services, c, take(t, pulls, 5))
}

func TestUnknownIsRetried(t *testing.T) {
	services := withBacklog(t, longLeases(), 5)
	services.Inject(failing("Pull", codes.Unknown))
	c := open(t, testName)
	pulls := c.Start(t.Context())
	next(t, pulls, func(pull Pull) bool { return pull.Interrupted })
	twice := emulate.Failure{Code: codes.Unknown, Calls: 2}
	services.Inject(emulate.Faults{FailNext: map[string]emulate.Failure{"Acknowledge": twice}})
	ackAll(t, services, c, take(t, pulls, 5))
}

func TestLastingFailuresAreExplained(t *testing.T) {
	services := withBacklog(t, longLeases(), 5)
	c := open(t, testName)
	pulls := c.Start(t.Context())
	leases := take(t, pulls, 5)

	services.Inject(failing("Acknowledge", codes.PermissionDenied))
	_, err := c.Ack(t.Context(), leases)()
	mustFail(t, err, "roles/pubsub.subscriber")
	services.Inject(failing("Acknowledge", codes.InvalidArgument))
	_, err = c.Ack(t.Context(), leases)()
	mustFail(t, err, "InvalidArgument on Acknowledge")

	services.Inject(failing("Pull", codes.PermissionDenied))
	mustFail(t, next(t, open(t, testName).Start(t.Context()), hasFailed).Err, "roles/pubsub.subscriber")

	services.Inject(emulate.Faults{})
	c = open(t, testName)
	must(t, services.DeleteSubscription(testName))
	mustFail(t, next(t, c.Start(t.Context()), hasFailed).Err, "does not exist")
}

func TestRequestsStayWithinTheLimits(t *testing.T) {
	for _, test := range []struct{ idBytes, calls int }{{idBytes: 270, calls: 3}, {idBytes: 996, calls: 6}} {
		services := withBacklog(t, longLeases(), 3000)
		services.Inject(emulate.Faults{AckIDBytes: test.idBytes})
		c := open(t, testName)
		ackAll(t, services, c, take(t, c.Start(t.Context()), 3000))
		if got := services.Calls("Acknowledge"); got != test.calls {
			t.Errorf("ids of %d bytes took %d calls, want %d", test.idBytes, got, test.calls)
		}
	}
}

// The backlog is more than the channel and the pullers hold, and nothing reads it for over two deadlines.
func TestASlowReaderCausesNoRedelivery(t *testing.T) {
	const backlog, heldPulls, rounds = 20_000, 2 * pullers, 6
	services := withBacklog(t, &pubsubpb.Subscription{AckDeadlineSeconds: 1, EnableExactlyOnceDelivery: true}, backlog)
	services.Inject(emulate.Faults{FailNext: map[string]emulate.Failure{
		"ModifyAckDeadline": {Code: codes.Unavailable, Calls: 3},
	}})
	c := open(t, testName)
	pulls := c.Start(t.Context())
	until(t, "the leases are extended", func() bool { return services.Calls("ModifyAckDeadline") > heldPulls*rounds })
	ackAll(t, services, c, take(t, pulls, backlog))
	if got := services.Redeliveries(testName); got != 0 {
		t.Errorf("%d messages came again", got)
	}
}

func TestLeasesAreKeptWhileAnAckIsRetried(t *testing.T) {
	eachBroker(t, func(t *testing.T, services *emulate.Services) {
		must(t, services.CreateSubscription(testName, testTopic, time.Second))
		must(t, services.Publish(testTopic, numbered(1)))
		services.Inject(failing("Acknowledge", codes.Unavailable))
		c := open(t, testName)
		wait := c.Ack(t.Context(), take(t, c.Start(t.Context()), 1))
		until(t, "a deadline has passed", func() bool { return services.Calls("ModifyAckDeadline") >= 4 })
		services.Inject(emulate.Faults{})
		_, err := wait()
		must(t, err)
		if got := services.Redeliveries(testName); got != 0 {
			t.Errorf("the message came %d more times", got)
		}
	})
}

func TestARefusedAckIsNoError(t *testing.T) {
	services := withBacklog(t, &pubsubpb.Subscription{AckDeadlineSeconds: 1, EnableExactlyOnceDelivery: true}, 5)
	services.Inject(failing("ModifyAckDeadline", codes.PermissionDenied))
	c := open(t, testName)
	pulls := c.Start(t.Context())
	expired := take(t, pulls, 5)
	again := take(t, pulls, 5)
	services.Inject(emulate.Faults{})
	if refused, err := c.Ack(t.Context(), expired)(); !refused || err != nil {
		t.Errorf("got refused %t and error %v, want only refused", refused, err)
	}
	ackAll(t, services, c, again)
}

func TestOnlyAPassingFailureOfAnIDIsResent(t *testing.T) {
	causes := map[string]bool{"TRANSIENT_FAILURE_UNORDERED_ACK_ID": true, "PERMANENT_FAILURE_INVALID_ACK_ID": false}
	for cause, want := range causes {
		info := &errdetails.ErrorInfo{Metadata: map[string]string{"id": cause}}
		failure, err := status.New(codes.InvalidArgument, "").WithDetails(info)
		must(t, err)
		if worthResending(failure.Err()) != want || refusedIDs(failure.Err()) == want {
			t.Errorf("%s: want resending to be %t, and refusal the opposite", cause, want)
		}
	}
}

func TestCloseGivesBackWhatIsNotAcked(t *testing.T) {
	const backlog = 2 * pullers * pullMessages
	services := withBacklog(t, longLeases(), backlog+pullMessages)
	c := open(t, testName)
	pulls := c.Start(t.Context())
	_, err := c.Ack(t.Context(), take(t, pulls, pullMessages))()
	must(t, err)
	until(t, "every puller is blocked", func() bool {
		return len(c.held.renew(time.Now(), 0)) == 2*pullers && len(pulls) == pullers
	})
	c.StopPulling()
	take(t, pulls, pullers*pullMessages)
	must(t, c.Close())

	c = open(t, testName)
	ackAll(t, services, c, take(t, c.Start(t.Context()), backlog))
	if got := services.Redeliveries(testName); got != backlog {
		t.Errorf("%d messages came again, want %d", got, backlog)
	}
}

func TestCloseEndsAnAckWhilePubSubIsDown(t *testing.T) {
	services := withBacklog(t, longLeases(), 5)
	c := open(t, testName)
	leases := take(t, c.Start(t.Context()), 5)
	services.Close()
	wait := c.Ack(t.Context(), leases)
	must(t, c.Close())
	if _, err := wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v, want a cancellation", err)
	}
}

// BenchmarkPullAndAck counts the stand-in's work too, since it shares the process.
func BenchmarkPullAndAck(b *testing.B) {
	const backlog, step = 400_000, 50_000
	services := withBacklog(b, longLeases(), 0)
	messages := numbered(backlog)
	for b.Loop() {
		b.StopTimer()
		must(b, services.Publish(testTopic, messages))
		c := open(b, testName)
		b.StartTimer()
		pulls := c.Start(b.Context())
		var waits []func() (bool, error)
		for range backlog / step {
			waits = append(waits, c.Ack(b.Context(), take(b, pulls, step)))
		}
		for _, wait := range waits {
			_, err := wait()
			must(b, err)
		}
		must(b, c.Close())
	}
	b.ReportMetric(float64(b.N*backlog)/b.Elapsed().Seconds(), "messages/s")
}
