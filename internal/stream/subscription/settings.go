package subscription

import (
	"context"
	"fmt"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/internal/phrase"
)

const (
	day           = 24 * time.Hour
	defaultExpiry = 31 * day
	// A backlog that is kept for less than shortRetention does not outlast a night's outage.
	shortRetention = day
	deletedTopic   = "_deleted-topic_"
	glanceTimeout  = 3 * time.Second
)

// harms says what each way of delivering does to one kind of reader.
type harms struct {
	deadLetter, backoff, ordering, exactlyOnce string
}

var (
	localHarms = harms{
		deadLetter:  "so restarts can move good messages to that topic uncounted",
		backoff:     "so windows may wait that long after a restart",
		ordering:    "which slows reading and changes no result",
		exactlyOnce: "which slows reading, and Mullion drops repeats itself",
	}
	dataflowHarms = harms{
		deadLetter:  "so Dataflow's own retries can move good messages to that topic uncounted",
		backoff:     "which can hold Dataflow's watermark back that long",
		ordering:    "which slows Dataflow and changes no result",
		exactlyOnce: "which slows Dataflow, and Dataflow drops repeats itself",
	}
)

// Warnings returns a sentence, with the remedy, for each setting that harms a local run.
func (c *Client) Warnings() []string { return warnings(c.settings, localHarms) }

// DataflowWarnings returns a sentence, with the remedy, for each setting of a subscription
// that harms Dataflow's reader. It returns nil for a topic, and if it cannot look within 3 s.
func DataflowWarnings(ctx context.Context, input string) []string {
	name, err := gcp.ParseName(input)
	if err != nil || name.IsTopic {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	settings, err := settingsOf(ctx, input)
	if err != nil {
		return nil
	}
	if err := checkPullable(settings); err != nil {
		return []string{err.Error()}
	}
	return warnings(settings, dataflowHarms)
}

func warnings(settings *pubsubpb.Subscription, harm harms) (sentences []string) {
	if settings == nil {
		return nil
	}
	warn := func(fact, effect, remedy string) {
		sentence := fmt.Sprintf("the subscription %s %s, %s; %s", settings.Name, fact, effect, remedy)
		sentences = append(sentences, sentence)
	}
	update := func(flag string) string {
		return fmt.Sprintf("run `gcloud pubsub subscriptions update %s %s`", settings.Name, flag)
	}
	if settings.Topic == deletedTopic {
		warn("has lost its topic", "so it gets no new messages", "read its backlog, then make it anew")
	}
	if settings.GetDeadLetterPolicy().GetDeadLetterTopic() != "" {
		warn("has a dead-letter topic", harm.deadLetter, update("--clear-dead-letter-policy"))
	}
	if backoff := longestBackoff(settings); backoff > 0 {
		warn("delays a redelivery by up to "+phrase.Duration(backoff), harm.backoff, update("--clear-retry-policy"))
	}
	if settings.EnableMessageOrdering {
		warn("delivers in order", harm.ordering, "read one that was made without ordering")
	}
	if settings.EnableExactlyOnceDelivery {
		warn("has exactly-once delivery", harm.exactlyOnce, update("--no-enable-exactly-once-delivery"))
	}
	if kept := retention(settings); kept > 0 && kept < shortRetention {
		warn("keeps a message for only "+phrase.Duration(kept), "so a longer stop loses events",
			update("--message-retention-duration=7d"))
	}
	if idle := expiry(settings); idle > 0 {
		warn("expires after "+phrase.Duration(idle)+" without a reader", "and its backlog with it",
			update("--expiration-period=never"))
	}
	return sentences
}

// checkPullable refuses a subscription that will never answer a pull with a message.
func checkPullable(settings *pubsubpb.Subscription) error {
	var fact string
	switch {
	case settings.Detached:
		fact = "is detached from its topic"
	case settings.GetPushConfig().GetPushEndpoint() != "":
		fact = "pushes its messages to an endpoint"
	case settings.GetBigqueryConfig().GetTable() != "":
		fact = "writes its messages to BigQuery"
	case settings.GetCloudStorageConfig().GetBucket() != "":
		fact = "writes its messages to Cloud Storage"
	case settings.GetBigtableConfig().GetTable() != "":
		fact = "writes its messages to Bigtable"
	default:
		return nil
	}
	return fmt.Errorf("the subscription %s %s, so it cannot be read; make a pull subscription with "+
		"`gcloud pubsub subscriptions create`", settings.Name, fact)
}

// expiry returns how long a subscription may be idle before Pub/Sub deletes it, or zero for no limit.
func expiry(settings *pubsubpb.Subscription) time.Duration {
	if settings.ExpirationPolicy == nil {
		return defaultExpiry
	}
	return settings.ExpirationPolicy.Ttl.AsDuration()
}

// retention returns how long an unacked message is kept, or zero if the settings do not say.
func retention(settings *pubsubpb.Subscription) time.Duration {
	return max(settings.MessageRetentionDuration.AsDuration(), settings.TopicMessageRetentionDuration.AsDuration())
}
