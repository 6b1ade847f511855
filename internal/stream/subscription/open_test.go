package subscription

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/mullion/mullion/internal/fake/emulate"
)

func wantExpiry(t *testing.T, services *emulate.Services, name string, want time.Duration) {
	t.Helper()
	settings, err := services.Subscription(name)
	must(t, err)
	if got := expiry(settings); got != want {
		t.Errorf("%s expires after %v, want %v", name, got, want)
	}
}

func TestATopicGetsALastingSubscription(t *testing.T) {
	eachBroker(t, func(t *testing.T, services *emulate.Services) {
		must(t, services.CreateTopic(testTopic))
		c := open(t, testTopic)
		if c.Name() != ownName || !c.Created() || c.Warnings() != nil {
			t.Errorf("got %s, created %t, with warnings %q", c.Name(), c.Created(), c.Warnings())
		}
		wantExpiry(t, services, ownName, 0)
		if open(t, testTopic).Created() {
			t.Error("made the subscription twice")
		}
		must(t, services.DeleteSubscription(ownName))
		if !open(t, testTopic).Created() {
			t.Error("did not say that the subscription was made anew")
		}
	})
}

func TestOpenJoinsARunThatMadeTheSubscriptionFirst(t *testing.T) {
	services := startServices(t, emulate.Options{Lean: true})
	must(t, services.CreateSubscription(ownName, testTopic, 0))
	services.Inject(emulate.Faults{FailNext: map[string]emulate.Failure{
		"GetSubscription": {Code: codes.NotFound, Calls: 1},
	}})
	if open(t, testTopic).Created() {
		t.Error("claimed another run's subscription")
	}
}

func TestOpenClearsOnlyTheDefaultExpiryOfItsOwnSubscription(t *testing.T) {
	eachBroker(t, func(t *testing.T, services *emulate.Services) {
		must(t, services.CreateSubscriptionWith(&pubsubpb.Subscription{Name: ownName, Topic: testTopic}))
		open(t, ownName)
		wantExpiry(t, services, ownName, defaultExpiry)

		services.Inject(failing("UpdateSubscription", codes.PermissionDenied))
		if got := open(t, testTopic).Warnings(); len(got) != 1 {
			t.Errorf("got warnings %q, want one of the expiry", got)
		}
		services.Inject(emulate.Faults{})
		if got := open(t, testTopic).Warnings(); got != nil {
			t.Errorf("got warnings %q", got)
		}
		wantExpiry(t, services, ownName, 0)

		must(t, services.DeleteSubscription(ownName))
		chosen := &pubsubpb.ExpirationPolicy{Ttl: durationpb.New(10 * day)}
		settings := &pubsubpb.Subscription{Name: ownName, Topic: testTopic, ExpirationPolicy: chosen}
		must(t, services.CreateSubscriptionWith(settings))
		open(t, testTopic)
		wantExpiry(t, services, ownName, 10*day)
	})
}

func TestOpenExplainsWhatIsMissing(t *testing.T) {
	startServices(t, emulate.Options{Lean: true})
	for input, phrase := range map[string]string{
		testName: "does not exist", testTopic: "cannot subscribe to the topic", "s": "not a Pub/Sub name",
	} {
		_, err := Open(t.Context(), input, "job")
		mustFail(t, err, phrase)
	}
}

func TestOpenRefusesWhatCannotBePulled(t *testing.T) {
	for phrase, settings := range map[string]*pubsubpb.Subscription{
		"detached":      {Detached: true},
		"pushes":        {PushConfig: &pubsubpb.PushConfig{PushEndpoint: "http://127.0.0.1:1/"}},
		"BigQuery":      {BigqueryConfig: &pubsubpb.BigQueryConfig{Table: "p.d.t"}},
		"Cloud Storage": {CloudStorageConfig: &pubsubpb.CloudStorageConfig{Bucket: "b"}},
		"Bigtable":      {BigtableConfig: &pubsubpb.BigtableConfig{Table: "t"}},
	} {
		t.Run(phrase, func(t *testing.T) {
			withBacklog(t, settings, 0)
			_, err := Open(t.Context(), testName, "job")
			mustFail(t, err, phrase)
			if got := DataflowWarnings(t.Context(), testName); !slices.Equal(got, []string{err.Error()}) {
				t.Errorf("got warnings %q, want the error", got)
			}
		})
	}
}

func TestWarnings(t *testing.T) {
	never := new(pubsubpb.ExpirationPolicy)
	deadLetter := &pubsubpb.DeadLetterPolicy{DeadLetterTopic: testTopic + "-dead"}
	for phrase, settings := range map[string]*pubsubpb.Subscription{
		"expires after 31 days":      {},
		"--clear-dead-letter-policy": {ExpirationPolicy: never, DeadLetterPolicy: deadLetter},
		"by up to 10 minutes":        {ExpirationPolicy: never, RetryPolicy: new(pubsubpb.RetryPolicy)},
		"without ordering":           {ExpirationPolicy: never, EnableMessageOrdering: true},
		"exactly-once":               {ExpirationPolicy: never, EnableExactlyOnceDelivery: true},
		"for only 1 hour":            {ExpirationPolicy: never, MessageRetentionDuration: durationpb.New(time.Hour)},
	} {
		t.Run(phrase, func(t *testing.T) {
			withBacklog(t, settings, 0)
			for _, got := range [][]string{open(t, testName).Warnings(), DataflowWarnings(t.Context(), testName)} {
				if len(got) != 1 || !strings.Contains(got[0], phrase) {
					t.Errorf("got warnings %q, want one", got)
				}
			}
		})
	}
}

func TestAPlainSubscription(t *testing.T) {
	eachBroker(t, func(t *testing.T, services *emulate.Services) {
		must(t, services.CreateSubscription(testName, testTopic, time.Second))
		c := open(t, testName)
		if got := append(c.Warnings(), DataflowWarnings(t.Context(), testName)...); len(got) > 0 {
			t.Errorf("got warnings %q", got)
		}
		if got := c.AckDeadline(); got != time.Second {
			t.Errorf("got a deadline of %v, want 1s", got)
		}
		for _, input := range []string{testName, testTopic} {
			if got, err := TopicOf(t.Context(), input); got != testTopic || err != nil {
				t.Errorf("the topic of %s is %q, with error %v", input, got, err)
			}
		}
	})
}

func TestAckDeadlineIncludesTheBackoff(t *testing.T) {
	policy := &pubsubpb.RetryPolicy{MaximumBackoff: durationpb.New(time.Minute)}
	withBacklog(t, &pubsubpb.Subscription{AckDeadlineSeconds: 20, RetryPolicy: policy}, 0)
	if got := open(t, testName).AckDeadline(); got != 80*time.Second {
		t.Errorf("got %v, want 1m20s", got)
	}
}

func TestASubscriberNeedNotLook(t *testing.T) {
	services := withBacklog(t, longLeases(), 5)
	services.Inject(failing("GetSubscription", codes.PermissionDenied))
	c := open(t, testName)
	ackAll(t, services, c, take(t, c.Start(t.Context()), 5))
	if c.AckDeadline() != assumedDeadline || c.Warnings() != nil || DataflowWarnings(t.Context(), testName) != nil {
		t.Errorf("got a deadline of %v, or a warning", c.AckDeadline())
	}
}
