// Package source reads Pub/Sub into a PCollection<record.Message>, on Dataflow or on Prism.
package source

import (
	"reflect"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/pubsubio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/internal/stream/subscription"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	register.Function1x1(toMessage)
	beam.RegisterType(reflect.TypeFor[record.Message]())
}

// Dataflow reads projects/P/subscriptions/S or projects/P/topics/T with Dataflow's own reader,
// which keeps what it has read and drops redeliveries. No other runner has it.
//
// Timestamps and the watermark follow publish time, or timeAttribute if that is not empty.
func Dataflow(s beam.Scope, name, timeAttribute string) (beam.PCollection, error) {
	place, err := gcp.ParseName(name)
	if err != nil {
		return beam.PCollection{}, err
	}
	options := pubsubio.ReadOptions{Subscription: place.ID, TimestampAttribute: timeAttribute, WithAttributes: true}
	if place.IsTopic {
		options.Topic, options.Subscription = place.ID, ""
	}
	s = s.Scope("PubSub")
	return beam.ParDo(s, toMessage, pubsubio.Read(s, place.Project, options)), nil
}

func toMessage(m *pubsubpb.PubsubMessage) record.Message { return subscription.Message(m) }
