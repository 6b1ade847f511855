package aggregate_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"

	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/testkit"
	"github.com/mullion/mullion/transforms/windows"
)

func init() {
	beam.RegisterDoFn(causeAndPayload)
	beam.RegisterDoFn(saleByPointer)
	beam.RegisterDoFn(&endlessFn{})
}

func causeAndPayload(r record.Reject) string { return r.Cause + " " + string(r.Payload) }
func saleByPointer(s sale) *sale             { return &s }

func wantMistake(t *testing.T, err error, path, message string) {
	t.Helper()
	m, isMistake := errors.AsType[spec.Mistake](err)
	if !isMistake || !strings.HasSuffix(m.Path, path) || !strings.Contains(m.Message, message) {
		t.Errorf("got %v, want a mistake at %s that says %q", err, path, message)
	}
}

func intoError[Row any](s beam.Scope, a spec.Aggregation, events beam.PCollection, options ...aggregate.Option) error {
	_, _, err := aggregate.Into[Row](s, a, events, options...)
	return err
}

func TestElementsWithNoTimestamps(t *testing.T) {
	for _, shape := range oracle.Shapes {
		a := sumsBy(oracle.Job{Window: oracle.Seed(1).Window(shape)}.Spec().Window)
		if shape == "global" { // It needs no time.
			onBothRunners(t, func(s beam.Scope) {
				testkit.InWindows(s, into(s, a, beam.Create(s, amount{"a", 1})), "global {a 1}")
			})
			continue
		}
		s := beam.NewPipeline().Root()
		wantMistake(t, intoError[amount](s, a, beam.Create(s, amount{"a", 1})), "time.field", "timestamp")
		// The rows of a global window are stamped with the end of time, which only the run shows.
		onBothRunners(t, func(s beam.Scope) {
			rows, rejected, err := aggregate.Into[amount](s, a, into(s, sumsBy(windows.Global()), twoDays(s)))
			testkit.InWindows(s, must(rows, err))
			passert.Equals(s, beam.ParDo(s, causeAndPayload, rejected), `malformed {"K":"a","N":33}`)
		})
	}
}

func TestBatchesTallyEveryEvent(t *testing.T) {
	j := oracle.Job{Window: oracle.Window{Type: "fixed", Size: 1000}, Measures: []string{"count()"}}
	events := []oracle.Event{{Time: 1, ID: "a"}, {Time: 1, ID: "a"}, {Time: 2, ID: "b"}}
	path := writeFile(t, t.TempDir(), "events.jsonl", oracle.Lines(events))
	bounded := func(s beam.Scope) (aggregate.Result, error) {
		return aggregate.Events(s, j.Spec(), beam.CreateList(s, strings.Fields(string(oracle.Lines(events)))))
	}
	files := func(s beam.Scope) (aggregate.Result, error) {
		return aggregate.Files(s, j.Spec(), path, aggregate.Distributed())
	}
	streamed := func(options ...aggregate.Option) func(beam.Scope) (aggregate.Result, error) {
		return func(s beam.Scope) (aggregate.Result, error) {
			return aggregate.Events(s, j.Spec(), scripted(s, []oracle.Step{{Events: events}}, 0), options...)
		}
	}
	for within, want := range map[int64]record.Tally{0: {Counted: 3}, 1000: {Counted: 2, Duplicate: 1}} {
		j.Within = within
		check := func(runner string, build func(beam.Scope) (aggregate.Result, error)) {
			t.Helper()
			_, got := oracle.Log(collect(t, runner, build))
			got.Rows = 0 // Prism repeats the panes of Beam's own windows.
			if got != want {
				t.Errorf("%s: got %+v, want %+v", runner, got, want)
			}
		}
		check("direct", bounded)
		check("prism", bounded)
		check("prism", files)
		check("prism", streamed())
		check("prism", streamed(aggregate.OnDataflow()))
	}
}

// holding is a row with one measure. Nothing registers it with Beam.
type holding[T any] struct {
	K string
	V T
}

func checkFit[T any](t *testing.T, measure string, fields map[string]string, bad, reject string) {
	t.Helper()
	a := spec.Aggregation{
		Window: windows.Global(), GroupBy: spec.Keys("k"), Fields: fields,
		Measures: []spec.Column{{Name: "v", Expr: measure}},
	}
	onBothRunners(t, func(s beam.Scope) {
		rows, rejected, err := aggregate.Into[holding[T]](s, a, beam.Create(s, `{"k":"good","x":7}`, bad))
		testkit.InWindows(s, must(rows, err), "global {good 7}")
		passert.Equals(s, beam.ParDo(s, causeAndPayload, rejected), reject)
	})
}

func TestWhatTheRowCannotHoldIsRejected(t *testing.T) {
	const text = `{"k":"good","x":"text"}`
	checkFit[float64](t, "first(x)", nil, text, "malformed "+text)
	checkFit[float64](t, "max_by(x, k) ?? last(x)", nil, text, "malformed "+text)
	checkFit[int64](t, "first(x)", nil, text, "malformed "+text)
	integers := map[string]string{"x": "int"}
	const refused = `refused {"window_start":null,"window_end":null,"k":"b","v":`
	checkFit[int32](t, "sum(x)", integers, `{"k":"b","x":3000000000}`, refused+`3000000000,"_events":1}`)
	checkFit[uint64](t, "sum(x)", integers, `{"k":"b","x":-1}`, refused+`-1,"_events":1}`)
	checkFit[float32](t, "sum(x)", nil, `{"k":"b","x":1e39}`, refused+`1e+39,"_events":1}`)
}

func TestRowsOfAResultRejectWhatTheyCannotHold(t *testing.T) {
	a := spec.Aggregation{
		Time: spec.Time{Field: "t"}, Window: windows.Fixed(time.Hour), GroupBy: spec.Keys("k"),
		Measures: []spec.Column{{Name: "v", Expr: "first(x)"}},
	}
	type row struct {
		WindowEnd time.Time
		V         float64
	}
	onBothRunners(t, func(s beam.Scope) {
		events := beam.Create(s, `{"t":"2026-01-01 00:00","x":"text"}`, `{"t":"9999-12-31 23:30","x":1}`)
		result := must(aggregate.Events(s, a, events))
		testkit.InWindows(s, must(aggregate.Rows[row](s, result)))
		passert.Count(s, result.Rejected(s), "refused rows", 2)
		_, err := aggregate.Rows[row](s, result)
		wantMistake(t, err, "row.V", "call Rows before Rejected")
	})
}

func TestTimeAttributeNeedsMessages(t *testing.T) {
	s := beam.NewPipeline().Root()
	a := sumsBy(windows.Fixed(time.Hour))
	a.Time.Attribute = "at"
	wantMistake(t, intoError[amount](s, a, twoDays(s)), "time.attribute", "only a record.Message")
	wantMistake(t, intoError[amount](s, a, beam.Create(s, "{}")), "time.attribute", "only a record.Message")
	if err := intoError[holding[float64]](s, withMeasure(a, "v"), beam.Create(s, record.Message{})); err != nil {
		t.Error(err)
	}
}

func withMeasure(a spec.Aggregation, name string) spec.Aggregation {
	a.Measures = []spec.Column{{Name: name, Expr: "count()"}}
	return a
}

func TestMistakesInARowType(t *testing.T) {
	s := beam.NewPipeline().Root()
	fixed := withMeasure(sumsBy(windows.Fixed(time.Hour)), "v")
	sessions := withMeasure(sumsBy(windows.Sessions(time.Hour)), "v")
	early := fixed
	early.Early = "1s"
	type counted struct{ V, Events int64 }
	type secretive struct {
		V    int64
		note string //nolint:unused // It is what Beam cannot send.
	}
	events := twoDays(s)
	revisions := aggregate.Revisions()
	wantMistake(t, intoError[*amount](s, fixed, events), "amount", "must be a struct")
	wantMistake(t, intoError[amount](s, fixed, events), "amount.N", "not a column")
	wantMistake(t, intoError[holding[bool]](s, fixed, events), ".V", "cannot hold the int column v")
	wantMistake(t, intoError[holding[[]int]](s, fixed, events), ".V", "no column has the type []int")
	wantMistake(t, intoError[secretive](s, fixed, events), "secretive", "beam.RegisterType")
	wantMistake(t, intoError[holding[int]](s, fixed, events, revisions), "", "Events int64")
	wantMistake(t, intoError[counted](s, sessions, events, revisions), "counted", "Deleted bool")
	wantMistake(t, intoError[counted](s, early, events, revisions), "counted", "Partial bool")
	err := errors.Join(intoError[counted](s, fixed, events, revisions), intoError[holding[int]](s, early, events))
	if err != nil {
		t.Error(err)
	}
}

func TestMistakesInTheInput(t *testing.T) {
	s := beam.NewPipeline().Root()
	type secretive struct {
		At   time.Time
		note string //nolint:unused // It is what Beam cannot send.
	}
	check := func(s beam.Scope, events beam.PCollection, path, message string) {
		t.Helper()
		wantMistake(t, intoError[shopRow](s, salesJob(), events), path, message)
	}
	check(s, beam.PCollection{}, "events", "not valid")
	check(beam.Scope{}, sales(s), "scope", "not valid")
	check(beam.NewPipeline().Root(), sales(s), "events", "another pipeline")
	check(s, beam.ParDo(s, saleByPointer, sales(s)), "events", "pointers")
	check(s, beam.Create(s, secretive{}), "secretive", "beam.RegisterType")
	_, err := aggregate.Rows[shopRow](s, aggregate.Result{})
	wantMistake(t, err, "result", "Events or Files")
	if (aggregate.Result{}).Rejected(s).IsValid() {
		t.Error("no result has rejects")
	}
}

// endlessFn is a source for graphs that are never run.
type endlessFn struct{ stages.UnboundedSource }

func (*endlessFn) ProcessElement(tracker *sdf.LockRTracker, _ []byte, _ func(amount)) sdf.ProcessContinuation {
	return stages.EndTurn(tracker, true)
}

func TestGlobalWindowOnAStreamWarns(t *testing.T) {
	var said bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&said, nil)))
	for early, warns := range map[windows.Duration]bool{"": true, "10s": false} {
		said.Reset()
		s := beam.NewPipeline().Root()
		a := sumsBy(windows.Global())
		a.Early = early
		into(s, a, beam.ParDo(s, &endlessFn{}, beam.Impulse(s)))
		if strings.Contains(said.String(), "gives no rows until the stream ends") != warns {
			t.Errorf("with early %q it said %q", early, &said)
		}
	}
}
