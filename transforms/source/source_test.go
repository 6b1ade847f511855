package source_test

import (
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/source"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/testkit"
	"github.com/mullion/mullion/transforms/windows"
)

func TestMain(m *testing.M) { ptest.MainWithDefault(m, "prism") }

func TestPrismGivesAckedMessagesAgainAfterARestart(t *testing.T) {
	const topic, subscription = "projects/p/topics/events", "projects/p/subscriptions/events"
	t.Setenv("GCE_METADATA_HOST", "127.0.0.1:1")
	services, err := emulate.Start(emulate.Options{Lean: true})
	if err != nil {
		t.Fatal(err)
	}
	defer services.Close()
	for _, setting := range services.Env() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	if err := services.CreateSubscription(subscription, topic, time.Second); err != nil {
		t.Fatal(err)
	}
	services.Inject(emulate.Faults{Repeat: 0.5})
	journal := source.Journal{Dir: t.TempDir(), UntilIdle: 500 * time.Millisecond}
	for _, want := range []string{"global 2 12 partial", "global 4 24 partial"} {
		if err := services.Publish(topic, []record.Message{{Data: []byte(`{"x":5}`)}, {Data: []byte(`{"x":7}`)}}); err != nil {
			t.Fatal(err)
		}
		p, s := beam.NewPipelineWithRoot()
		messages, err := source.Prism(s, subscription, journal)
		if err != nil {
			t.Fatal(err)
		}
		result, err := aggregate.Events(s, spec.Aggregation{
			Window:   windows.Global(),
			Measures: []spec.Column{{Name: "n", Expr: "count()"}, {Name: "total", Expr: "sum(x)"}},
		}, messages)
		if err != nil {
			t.Fatal(err)
		}
		testkit.Rows(s, result, want)
		if ptest.RunAndValidate(t, p); services.Backlog(subscription) != 0 {
			t.Error("messages were left unacked")
		}
	}
}
