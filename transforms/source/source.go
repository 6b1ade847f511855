// Package source reads Pub/Sub into a PCollection<record.Message>.
//
// [PubSub] works on the direct runner, Prism and Dataflow. [Dataflow] and [Prism] are its two halves.
package source

import (
	"errors"
	"fmt"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/internal/replay"
	"github.com/mullion/mullion/internal/runner"
)

// The mistakes that building a source can return, each with more words after it.
var (
	// ErrName is a name that is neither a subscription's nor a topic's.
	ErrName = errors.New("bad Pub/Sub name")
	// ErrOption is an option with a value that it cannot take.
	ErrOption = errors.New("bad option")
	// ErrReadTwice is a second local source with the same subscription or folder as another of its pipeline.
	ErrReadTwice = errors.New("two sources would share one subscription or folder")
)

// PubSub reads projects/P/subscriptions/S or projects/P/topics/T, and returns an unbounded
// PCollection<record.Message> stamped with publish times. Redeliveries are dropped.
// It goes by Beam's flag --runner, so call it after flag.Parse and beam.Init.
//
// A topic is read through a subscription that outlives the pipeline; see [Subscriber].
// For Dataflow, this call makes that if it is missing.
//
// On Dataflow it is Dataflow's own reader. On Prism and the direct runner it honours PUBSUB_EMULATOR_HOST, and:
//   - A message is acked once it is on disk, in [StateDir]. Each run starts with the messages that
//     earlier runs kept, so that open windows are restored. Later steps see a message at least once.
//   - The watermark waits until those, and the backlog that was there at the start, have been read.
//   - The direct runner reads what was published before it began, and ends.
func PubSub(s beam.Scope, name string, options ...Option) (beam.PCollection, error) {
	chosen, err := newSettings(name, options)
	if err != nil {
		return beam.PCollection{}, err
	}
	if runner.Chosen() != runner.Dataflow {
		return readLocally(s, chosen)
	}
	if err := subscribe(chosen); err != nil {
		return beam.PCollection{}, err
	}
	return Dataflow(s, chosen.subscription(), chosen.timeAttribute)
}

// WholeWindows returns the results of Beam's own windows, less those that a restart of a local source makes from a part
// of their messages. An earlier run has given those whole. col holds single elements or pairs, still in their windows.
//
// Put it before a sink of your own; aggregate.Into and sink.ToBigQuery need none. Without it the source keeps every
// message, unless [Keep] is given. On Dataflow it returns col.
func WholeWindows(s beam.Scope, col beam.PCollection) (beam.PCollection, error) {
	if !s.IsValid() || !col.IsValid() {
		return col, errors.New("source.WholeWindows needs a valid scope and collection; " +
			"check the error of the call that made it")
	}
	return replay.WholeWindows(s.Scope("WholeWindows"), col)
}

// Journal holds the settings of [Prism].
type Journal struct {
	// Dir is a folder for this source alone. See [StateDir].
	Dir string
	// Keep is the least time for which a message stays there. See [Keep].
	Keep time.Duration
	// UntilIdle, if not zero, ends the input after so long with no message.
	UntilIdle time.Duration
}

// Prism is [PubSub] for the local runners only, whatever --runner says. It reads a topic as the [Subscriber] "source".
func Prism(s beam.Scope, name string, journal Journal) (beam.PCollection, error) {
	options := []Option{StateDir(journal.Dir), Keep(journal.Keep), UntilIdle(journal.UntilIdle), Subscriber("source")}
	chosen, err := newSettings(name, options)
	if err != nil {
		return beam.PCollection{}, err
	}
	return readLocally(s, chosen)
}

func parseName(text string) (gcp.Name, error) {
	name, err := gcp.ParseName(text)
	if err != nil {
		return name, fmt.Errorf("%w: %w", ErrName, err)
	}
	return name, nil
}
