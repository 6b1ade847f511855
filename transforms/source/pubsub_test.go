package source_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
	"google.golang.org/protobuf/proto"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/internal/replay"
	"github.com/mullion/mullion/internal/stream/journal"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/source"
)

func untilIdleIn(dir string) []source.Option {
	return []source.Option{source.StateDir(dir), source.UntilIdle(soon)}
}

func TestTheDirectRunnerReadsTheBacklogAndEnds(t *testing.T) {
	services := startPubSub(t)
	t.Chdir(t.TempDir())
	publish(t, services, "a", "one", "two")
	wantPayloads(t, "direct", nil, "one", "two")
	if left := services.Backlog(subscription); left != 0 {
		t.Errorf("%d messages were not acked", left)
	}
	folders, _ := filepath.Glob(".mullion/pubsub-127.0.0.1_*/p/events")
	if len(folders) != 1 {
		t.Fatalf("the default folders are %q, want one for the emulator and the subscription", folders)
	}

	p, s := beam.NewPipelineWithRoot()
	messages, err := source.Prism(s, subscription, source.Journal{Dir: folders[0], UntilIdle: soon})
	mustSucceed(t, err)
	passert.Equals(s, beam.ParDo(s, describeMessage, messages), "one from a", "two from a")
	mustSucceed(t, execute(t.Context(), "direct", p))
}

func TestARetryInTheSameProcessGetsTheAckedMessages(t *testing.T) {
	for _, runner := range localRunners {
		t.Run(runner, func(t *testing.T) {
			services := startPubSub(t)
			dir := t.TempDir()
			var got payloads
			var isMended atomic.Bool
			failing := watched(t, func(at beam.EventTime, m record.Message) error {
				if isMended.Load() {
					return got.add(at, m)
				}
				if string(m.Data) == "poison" {
					return errors.New("a later step failed")
				}
				return nil
			}, source.StateDir(dir), source.UntilIdle(time.Second))

			publish(t, services, "a", "one", "two")
			failure := make(chan error)
			go func() { failure <- execute(t.Context(), runner, failing) }()
			await(t, "the acks", func() bool { return services.Backlog(subscription) == 0 })
			publish(t, services, "a", "poison")
			if err := <-failure; err == nil || !strings.Contains(err.Error(), "a later step failed") {
				t.Fatalf("got the error %v", err)
			}

			isMended.Store(true)
			mustSucceed(t, execute(t.Context(), runner, failing))
			got.want(t, "one", "poison", "two")
			wantPayloads(t, runner, untilIdleIn(dir), "one", "poison", "two")
			await(t, "the folder to be free", func() bool { return !journal.InUse(dir) })
		})
	}
}

func TestAFolderHasOneReaderAtATime(t *testing.T) {
	services := startPubSub(t)
	dir := t.TempDir()
	var got payloads
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	first := watched(t, got.add, source.StateDir(dir))
	go func() { ended <- execute(ctx, "direct", first) }()
	await(t, "a pull", func() bool { return services.Calls("Pull") > 0 })
	err := execute(t.Context(), "prism", watched(t, got.add, source.StateDir(dir)))
	if err == nil || !strings.Contains(err.Error(), "another pipeline is reading") {
		t.Errorf("got the error %v", err)
	}
	cancel()
	if err := <-ended; err == nil || journal.InUse(dir) {
		t.Errorf("the cancelled pipeline ended with %v; the folder is in use: %t", err, journal.InUse(dir))
	}
}

func TestIDsThatANewEmulatorRepeatsAreNewMessages(t *testing.T) {
	dir := t.TempDir()
	publish(t, startServices(t, emulate.Options{}), "a", "one")
	wantPayloads(t, "direct", untilIdleIn(dir), "one")
	publish(t, startServices(t, emulate.Options{}), "a", "two")
	wantPayloads(t, "direct", untilIdleIn(dir), "one", "two")
}

func TestTimeAttributeStampsMessages(t *testing.T) {
	for _, runner := range localRunners {
		t.Run(runner, func(t *testing.T) {
			mustSucceed(t, startPubSub(t).Publish(topic, []record.Message{
				timed("millis", 1500),
				{Data: []byte("rfc3339"), Attributes: map[string]string{"t": "1970-01-01T01:00:02.25+01:00"}},
				{Data: []byte("bad"), Attributes: map[string]string{"t": "noon"}},
				{Data: []byte("missing")},
			}))
			var got payloads
			p := watched(t, func(at beam.EventTime, m record.Message) error {
				stamp := fmt.Sprint(at.Milliseconds())
				if at.Milliseconds() == m.Published {
					stamp = "published"
				}
				return got.add(at, record.Message{Data: fmt.Appendf(nil, "%s %s", m.Data, stamp)})
			}, append(untilIdleIn(t.TempDir()), source.TimeAttribute("t"))...)
			result, err := beam.Run(t.Context(), runner, p)
			mustSucceed(t, err)
			got.want(t, "bad published", "millis 1500", "missing published", "rfc3339 2250")
			isUntimed := func(r beam.MetricResult) bool { return r.Name() == "untimed" }
			counters := result.Metrics().Query(isUntimed).Counters()
			if len(counters) != 1 || counters[0].Result() != 2 {
				t.Errorf("the counters are %v, want 2 untimed", counters)
			}
		})
	}
}

func TestAnotherProcessPullsNothing(t *testing.T) {
	services := startPubSub(t)
	p, s := beam.NewPipelineWithRoot()
	_, err := source.PubSub(s, subscription, source.StateDir(t.TempDir()))
	mustSucceed(t, err)
	// A worker elsewhere gets the DoFn as JSON, with an id that it has never registered.
	steps := lineage.Steps(s)
	mustSucceed(t, json.Unmarshal([]byte(`{"Source":"elsewhere"}`), steps[len(steps)-1].DoFn.Recv))
	err = execute(t.Context(), "prism", p)
	if err == nil || !strings.Contains(err.Error(), replay.ErrOtherProcess.Error()) || services.Calls("Pull") > 0 {
		t.Errorf("got the error %v after %d pulls", err, services.Calls("Pull"))
	}
}

func TestDataflowReadsATopicThroughALastingSubscription(t *testing.T) {
	const lasting = "projects/p/subscriptions/mullion-clicks-events"
	services := startPubSub(t)
	before := *runners.Runner
	*runners.Runner = "dataflow"
	t.Cleanup(func() { *runners.Runner = before })
	_, s := beam.NewPipelineWithRoot()
	_, err := source.PubSub(s, topic, source.Subscriber("clicks"), source.TimeAttribute("t"))
	mustSucceed(t, err)
	var read pipeline_v1.PubSubReadPayload
	mustSucceed(t, proto.Unmarshal(lineage.Steps(s)[0].Payload.Data, &read))
	if read.Subscription != lasting || read.Topic != "" || read.TimestampAttribute != "t" {
		t.Errorf("Dataflow is to read %v", &read)
	}
	_, err = services.Subscription(lasting)
	mustSucceed(t, err)
}

func TestMistakes(t *testing.T) {
	_, s := beam.NewPipelineWithRoot()
	errorOf := func(name string, options ...source.Option) error {
		_, err := source.PubSub(s, name, options...)
		return err
	}
	mustSucceed(t, errorOf(subscription))
	for _, c := range []struct{ got, want error }{
		{errorOf("events"), source.ErrName},
		{errorOf(topic, source.UntilIdle(-1)), source.ErrOption},
		{errorOf(subscription, source.StateDir("other")), source.ErrReadTwice},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}
