package cli_test

import (
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/transforms/record"
)

// resubscribe replaces the rig's subscription with one that has these settings.
func (r *rig) resubscribe(settings *pubsubpb.Subscription) {
	settings.Name, settings.Topic = subscription, topic
	r.check(r.DeleteSubscription(subscription))
	r.check(r.CreateSubscriptionWith(settings))
}

func eventAt(key string, at time.Time) oracle.Event {
	return oracle.Event{Time: at.UnixMilli(), Key: record.StringValue(key), X: record.FloatValue(1)}
}

// feedUntilEnded publishes an event a second for as long as the process runs, and returns them.
func (p *process) feedUntilEnded(key string) (events []oracle.Event) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	p.until("the job ends by itself", func() bool {
		select {
		case now := <-ticker.C:
			events = append(events, eventAt(key, now))
			p.sendEvents(events[len(events)-1:])
		default:
		}
		return p.ended()
	})
	return events
}

func TestDirectRunEndsOnABusySubscription(t *testing.T) {
	r := newRig(t, viewJob+fixed5)
	var before []oracle.Event
	for age := range 60 {
		before = append(before, eventAt("before", time.Now().Add(-time.Duration(age)*time.Second)))
	}
	r.sendEvents(before)
	p := r.start("--runner", "direct")
	during := p.feedUntilEnded("during")
	p.ends(0, noneLate)
	isDuring := func(row record.Row) bool { return row.Values[0].Text() == "during" }
	r.wantRows(oracleRows(fiveSeconds, before), slices.DeleteFunc(r.view(), isDuring))

	p = r.started()
	p.catchUp()
	p.stop(noneLate)
	r.wantRows(oracleRows(fiveSeconds, slices.Concat(before, during)), r.view())
}

func TestDeniedAckNamesTheRole(t *testing.T) {
	r := newRig(t, viewJob+fixed5+"wait: 1h\n")
	r.Inject(emulate.Faults{Fail: map[string]codes.Code{"Acknowledge": codes.PermissionDenied}})
	p := r.start("--runner", "prism")
	r.sendAt("a@1") // With nothing after it, so that no later step has to notice.
	p.ends(1, subscription, "roles/pubsub.subscriber")
	p.wantUnsaid("nil pointer")
}

func TestSlowSinkCausesNoRedelivery(t *testing.T) {
	r := newRig(t, streamJob+hourly)
	r.resubscribe(&pubsubpb.Subscription{AckDeadlineSeconds: 3})
	r.Inject(emulate.Faults{Down: true})
	p := r.started()
	r.sendAt(firstHours)
	p.runsUntil("it tries to write", func() bool { return r.Calls("AppendRows") > 0 })
	r.sendAt(nextHours)
	p.untilSaid("still trying") // This comes only after longer than the ack deadline.
	if got := r.Backlog(subscription); got != 2 {
		t.Fatalf("%d messages wait for the sink, want 2", got)
	}
	r.Inject(emulate.Faults{})
	p.catchUp()
	if got := r.Redeliveries(subscription); got != 0 {
		t.Errorf("%d redeliveries", got)
	}
	p.stop("5 read = 5 counted")
	r.wantOracle(hours, bothHours)
}

func unknownOnce(method string) map[string]emulate.Failure {
	return map[string]emulate.Failure{method: {Code: codes.Unknown, Calls: 1}}
}

// readsAll runs minutely over a backlog, which must be counted once and acked.
func (r *rig) readsAll(events []oracle.Event) *process {
	r.Helper()
	r.sendEvents(events)
	p := r.start()
	p.catchUp()
	p.stop()
	r.wantOracle(minutes, events)
	if got := r.Redeliveries(subscription); got != 0 {
		r.Errorf("%d redeliveries", got)
	}
	return p
}

func TestUnknownFromASubscriptionIsRetried(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"Pull", "Acknowledge"} {
		t.Run(method, func(t *testing.T) {
			r := newRig(t, minutely)
			r.resubscribe(&pubsubpb.Subscription{})
			r.Inject(emulate.Faults{FailNext: unknownOnce(method)})
			r.readsAll(someEvents(100))
		})
	}
}

// A thousand such ids are more than one request may hold.
func TestLongAckIDs(t *testing.T) {
	r := newRig(t, minutely)
	r.resubscribe(&pubsubpb.Subscription{})
	r.Inject(emulate.Faults{AckIDBytes: 600})
	r.readsAll(someEvents(3000))
}

func TestExactlyOnceSubscription(t *testing.T) {
	r := newRig(t, minutely)
	r.resubscribe(&pubsubpb.Subscription{EnableExactlyOnceDelivery: true})
	r.readsAll(someEvents(2000)).ends(0, "has exactly-once delivery")
}

// Once a lease has ended, an exactly-once subscription refuses its ack ids.
func TestExpiredAckIDsDoNotEndTheJob(t *testing.T) {
	r, events := newRig(t, minutely), someEvents(100)
	r.resubscribe(&pubsubpb.Subscription{EnableExactlyOnceDelivery: true, AckDeadlineSeconds: 2})
	down := map[string]codes.Code{"Acknowledge": codes.Unavailable, "ModifyAckDeadline": codes.Unavailable}
	r.Inject(emulate.Faults{Fail: down})
	r.sendEvents(events)
	p := r.start()
	p.runsUntil("the messages come again", func() bool { return r.Redeliveries(subscription) >= len(events) })
	r.Inject(emulate.Faults{})
	p.catchUp()
	p.stop("100 counted")
	r.wantOracle(minutes, events)
}

func TestHarmfulSettingsAreAnnouncedAtTheStart(t *testing.T) {
	r := newRig(t, minutely)
	harmless := r.started()
	harmless.stop()
	harmless.wantUnsaid("warning: the subscription")

	r.resubscribe(&pubsubpb.Subscription{
		DeadLetterPolicy:         &pubsubpb.DeadLetterPolicy{DeadLetterTopic: "projects/p/topics/dead"},
		MessageRetentionDuration: durationpb.New(10 * time.Minute),
	})
	p := r.start()
	p.untilSaid("warning: the subscription " + subscription + " has a dead-letter topic")
	p.untilSaid("--clear-dead-letter-policy")
	p.untilSaid("keeps a message for only 10 minutes")
	p.untilSaid("expires after 31 days")
}

func TestSubscriptionThatIsMadeAnewIsAnnounced(t *testing.T) {
	const own = "projects/p/subscriptions/mullion-hours-events"
	r := newRig(t, "name: hours\n"+streamJob+hourly)
	first := r.started("--input", topic)
	first.stop("made the subscription " + own)
	first.wantUnsaid("anew")

	second := r.started("--input", topic)
	second.stop()
	second.wantUnsaid("made the subscription")

	r.check(r.DeleteSubscription(own))
	third := r.start("--input", topic)
	third.untilSaid("warning: made the subscription " + own + " anew")
	r.sendAt(firstHours)
	third.runsUntil("all is acked", func() bool { return r.Backlog(own) == 0 })
	third.stop("backfill", "3 counted")
}
