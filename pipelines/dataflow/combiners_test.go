package dataflow_test

import (
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"
	df "google.golang.org/api/dataflow/v1b3"

	"github.com/mullion/mullion/pipelines/dataflow"
	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/combine"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/testkit"
	"github.com/mullion/mullion/transforms/windows"
)

func init() {
	combine.RegisterFn("joined", &joinFn{Most: 2})
	beam.RegisterType(reflect.TypeFor[pennies]())
	register.Function1x1(sprintOutput)
	register.Function1x1(mostFrequent)
	register.Function1x1(atItsLength)
}

type pennies int32

// joinFn keeps the least few of some words.
type joinFn struct{ Most int }

func (fn *joinFn) AddInput(a []string, word string) []string {
	return fn.MergeAccumulators(a, []string{word})
}

func (fn *joinFn) MergeAccumulators(a, b []string) []string {
	a = append(a, b...)
	slices.Sort(a)
	return a[:min(len(a), fn.Most)]
}

func sprintOutput(output beam.X) string { return fmt.Sprint(output) }

func mostFrequent(top []combine.Frequency[string]) string { return top[0].Value }

func atItsLength(word string) combine.Timed[string] {
	return combine.Timed[string]{Time: time.Unix(int64(len(word)), 0), Value: word}
}

// The worker builds no graph, so it knows only what init functions registered.
func TestCombinersOnASeparateWorker(t *testing.T) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	pipeline, s := beam.NewPipelineWithRoot()
	check := func(fn *combine.TypedFn, inputs beam.PCollection, want string) {
		s := s.Scope(fn.Name)
		passert.Equals(s, beam.ParDo(s, sprintOutput, beam.Combine(s, fn, inputs)), want)
	}
	words := beam.Create(s, "sill", "mullion", "bar", "sill")
	check(combine.Mean[float64](), beam.Create(s, 1.0, 2.0), "1.5")
	check(combine.Mean[int](), beam.Create(s, 2, 5), "3.5")
	check(combine.Sum[pennies](), beam.Create(s, pennies(2), pennies(5)), "7")
	check(combine.Max[time.Time](), beam.Create(s, time.Unix(1, 0), time.Unix(0, 0)), "1970-01-01 00:00:01 +0000 UTC")
	check(combine.Must(combine.Quantile[int](0.75)), beam.Create(s, 1, 2, 3), "2.5")
	check(combine.Last[string](), beam.ParDo(s, atItsLength, words), "mullion")
	check(combine.MaxBy[string, int](), beam.Create(s, combine.Pair[string, int]{X: "a", Y: 1}), "a")
	check(combine.Must(combine.Typed[string, int64]("letters")), words, "18")
	check(combine.Must(combine.Typed[string, []string]("joined")), words, "[bar mullion]")
	top := beam.Combine(s, combine.Must(combine.TopK[string](2)), words)
	passert.Equals(s, beam.ParDo(s, mostFrequent, top), "sill")

	result, err := aggregate.Events(s, spec.Aggregation{
		Time: spec.Time{Field: "t", Format: "unix_s"}, Window: windows.Fixed(time.Minute),
		Measures: []spec.Column{{Name: "words", Expr: "joined(w)"}},
	}, beam.Create(s, `{"t":1,"w":"c"}`, `{"t":2,"w":"a"}`, `{"t":3,"w":"b"}`), aggregate.Distributed())
	if err != nil {
		t.Fatal(err)
	}
	testkit.Rows(s, result, `[0,60) ["a","b"]`)

	model, err := dataflow.ModelOf(pipeline)
	if err != nil {
		t.Fatal(err)
	}
	worker, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	job := df.Job{Name: "combiners", Environment: &df.Environment{SdkPipelineOptions: []byte("{}")}}
	if _, err := newProject(t, stream).runGraph(job, model, worker); err != nil {
		t.Fatal(err)
	}
}
