package source

import (
	"context"
	"flag"
	"log/slog"
	"reflect"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/pubsubio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/stream/subscription"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	register.Function1x1(toMessage)
	beam.RegisterType(reflect.TypeFor[record.Message]())
}

// Dataflow reads projects/P/subscriptions/S or projects/P/topics/T with Dataflow's own reader,
// which keeps what it has read and drops redeliveries. No other runner has it.
// For a topic, Dataflow makes a subscription and deletes it, unread messages and all, when the job ends.
//
// Timestamps and the watermark follow publish time, or timeAttribute if that is not empty.
func Dataflow(s beam.Scope, name, timeAttribute string) (beam.PCollection, error) {
	place, err := parseName(name)
	if err != nil {
		return beam.PCollection{}, err
	}
	options := pubsubio.ReadOptions{TimestampAttribute: timeAttribute, WithAttributes: true}
	if place.IsTopic {
		options.Topic = place.ID
	} else {
		options.Subscription = place.ID
	}
	s = s.Scope("PubSub")
	return beam.ParDo(s, toMessage, pubsubio.Read(s, place.Project, options)), nil
}

func toMessage(m *pubsubpb.PubsubMessage) record.Message { return subscription.Message(m) }

// subscribe makes the lasting subscription of a topic, unless it exists. The job needs it from its start.
func subscribe(chosen settings) error {
	isTopic := chosen.subscription() != chosen.input
	dryRun := flag.Lookup("dry_run")
	if !isTopic || dryRun != nil && dryRun.Value.String() == "true" {
		return nil
	}
	client, err := subscription.Open(context.Background(), chosen.input, chosen.subscriber)
	if err != nil {
		return err
	}
	if client.Created() {
		slog.Info("made the subscription " + client.Name() + ", which gets what is published from now on")
	}
	return client.Close()
}
