package subscription

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/transforms/record"
)

const (
	testTopic = "projects/p/topics/t"
	testName  = "projects/p/subscriptions/s"
	// ownName is the subscription through which the job "job" reads testTopic.
	ownName = "projects/p/subscriptions/mullion-job-t"
	// hung is how long a test waits for what should come at once.
	hung = time.Minute
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustFail(t testing.TB, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got error %v, want one with %q", err, phrase)
	}
}

func startServices(t testing.TB, options emulate.Options) *emulate.Services {
	t.Helper()
	t.Setenv("GCE_METADATA_HOST", "127.0.0.1:1")
	services, err := emulate.Start(options)
	must(t, err)
	t.Cleanup(services.Close)
	for _, setting := range services.Env() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	return services
}

func eachBroker(t *testing.T, test func(*testing.T, *emulate.Services)) {
	for name, lean := range map[string]bool{"pstest": false, "lean": true} {
		t.Run(name, func(t *testing.T) { test(t, startServices(t, emulate.Options{Lean: lean})) })
	}
}

// withBacklog starts the lean stand-in with testName made from settings, and n messages waiting.
func withBacklog(t testing.TB, settings *pubsubpb.Subscription, n int) *emulate.Services {
	t.Helper()
	services := startServices(t, emulate.Options{Lean: true})
	settings.Name, settings.Topic = testName, testTopic
	must(t, services.CreateSubscriptionWith(settings))
	must(t, services.Publish(testTopic, numbered(n)))
	return services
}

// longLeases returns settings under which no lease ends, or is extended, within a test.
func longLeases() *pubsubpb.Subscription { return &pubsubpb.Subscription{AckDeadlineSeconds: 600} }

func numbered(n int) (messages []record.Message) {
	for i := range n {
		messages = append(messages, record.Message{Data: fmt.Appendf(nil, "%0100d", i)})
	}
	return messages
}

func failing(method string, code codes.Code) emulate.Faults {
	return emulate.Faults{Fail: map[string]codes.Code{method: code}}
}

func open(t testing.TB, input string) *Client {
	t.Helper()
	c, err := Open(t.Context(), input, "job")
	must(t, err)
	t.Cleanup(func() { _ = c.Close() }) // Some tests have closed it.
	return c
}

// next returns the first pull that wanted accepts.
func next(t testing.TB, pulls <-chan Pull, wanted func(Pull) bool) Pull {
	t.Helper()
	giveUp := time.After(hung)
	for {
		select {
		case pull := <-pulls:
			if wanted(pull) {
				return pull
			}
			must(t, pull.Err)
		case <-giveUp:
			t.Fatal("the pull did not come")
		}
	}
}

func hasMessages(pull Pull) bool { return len(pull.Messages) > 0 }

// take reads at least n messages, and returns their leases.
func take(t testing.TB, pulls <-chan Pull, n int) (leases []Lease) {
	t.Helper()
	for n > 0 {
		pull := next(t, pulls, hasMessages)
		leases = append(leases, pull.Lease)
		n -= len(pull.Messages)
	}
	return leases
}

// ackAll acks leases, and wants the backlog to be empty afterwards.
func ackAll(t testing.TB, services *emulate.Services, c *Client, leases []Lease) {
	t.Helper()
	refused, err := c.Ack(t.Context(), leases)()
	must(t, err)
	if left := services.Backlog(c.Name()); refused || left != 0 {
		t.Fatalf("%d messages are left, and refused is %t", left, refused)
	}
}

func until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	giveUp := time.After(hung)
	for poll := time.Tick(5 * time.Millisecond); !holds(); {
		select {
		case <-poll:
		case <-giveUp:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
