package pipelines_test

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

func summing(expression string) spec.Aggregation {
	return spec.Aggregation{
		Time:     spec.Time{Field: "t", Format: "unix_s"},
		Window:   windows.Fixed(time.Minute),
		Measures: []spec.Column{{Name: "a", Expr: expression}},
	}
}

func checkPaths(t *testing.T, what string, err error, want ...string) {
	t.Helper()
	mistakes, _ := errors.AsType[spec.Mistakes](err)
	var got []string
	for _, m := range mistakes {
		got = append(got, m.Path)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s gave mistakes at %q, want %q: %v", what, got, want, err)
	}
}

// withEvents makes the working directory one that has only events.jsonl.
func withEvents(t *testing.T, events string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("events.jsonl", []byte(events), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestEveryEntryPointReturnsMistakes(t *testing.T) {
	withEvents(t, "")
	wrong := summing("summ(x)")
	wrong.Window.Size = "5"
	j := &job.Job{Input: "events.jsonl", Aggregation: wrong}
	_, s := beam.NewPipelineWithRoot()
	errs := map[string]error{"Build": pipelines.Build(s, j, "run"), "Prepare": pipelines.Prepare(t.Context(), j, "run")}
	_, errs["Events"] = aggregate.Events(s, wrong, beam.Create(s, "{}"))
	_, _, errs["Into"] = aggregate.Into[struct{ A float64 }](s, wrong, beam.Create(s, "{}"))
	_, errs["Files"] = aggregate.Files(s, wrong, j.Input)
	_, errs["Run"] = pipelines.Run(t.Context(), j, pipelines.Options{})
	_, errs["Try"] = pipelines.Try(t.Context(), j, nil)
	text := "input: events.jsonl\ntime: t\nwindow: {type: fixed, size: 5x}\nmeasures: {a: summ(x)}\n"
	if err := os.WriteFile("job.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	_, errs["Load"] = job.Load("job.yaml", job.Overrides{})
	for name, err := range errs {
		checkPaths(t, name, err, "window.size", "measures.a")
	}
}

func TestAFieldThatNoEventHasIsAMistake(t *testing.T) {
	withEvents(t, `{"t":1,"X":1}`)
	j := &job.Job{Input: "events.jsonl", Aggregation: summing("sum(x)")}
	for _, runner := range []string{pipelines.Prism, pipelines.Direct} {
		_, err := pipelines.Run(t.Context(), j, pipelines.Options{Runner: runner})
		checkPaths(t, runner, err, "measures.a")
	}
}

func TestBuildRefusesAJobWithNoOutput(t *testing.T) {
	for _, input := range []string{"gs://b/*.jsonl", "projects/p/subscriptions/s"} {
		_, s := beam.NewPipelineWithRoot()
		err := pipelines.Build(s, &job.Job{Input: input, Aggregation: summing("sum(x)")}, "run")
		checkPaths(t, input, err, "output")
	}
}

func TestBuildRefusesRejectsBesideTheirPlainEventsUnlessTheyHaveIDs(t *testing.T) {
	j := &job.Job{Input: "gs://b/events.jsonl", Aggregation: summing("sum(x)"), Output: []string{"bq://p.d.t"}}
	j.MoreInputs = []string{"gs://b/mended.jsonl"}
	j.Payload = "payload"
	_, s := beam.NewPipelineWithRoot()
	checkPaths(t, "with no dedupe", pipelines.Build(s, j, "run"), "dedupe")
	j.Dedupe = spec.Dedupe{Field: "id", Within: "1h"}
	if err := pipelines.Build(s, j, "run"); err != nil {
		t.Error(err)
	}
}

func TestZeroValuesAreErrors(t *testing.T) {
	withEvents(t, "")
	jobs := map[string]*job.Job{"nil": nil, "zero": {}, "zero parts": {Aggregations: []job.Aggregation{{}}}}
	for name, j := range jobs {
		_, s := beam.NewPipelineWithRoot()
		errs := map[string]error{"Build": pipelines.Build(s, j, ""), "Prepare": pipelines.Prepare(t.Context(), j, "")}
		_, errs["Run"] = pipelines.Run(t.Context(), j, pipelines.Options{})
		_, errs["Try"] = pipelines.Try(t.Context(), j, nil)
		_, _, errs["Tables"] = pipelines.Tables(j, "")
		_, errs["FinishBackfill"] = pipelines.FinishBackfill(t.Context(), []*job.Job{j}, "")
		for call, err := range errs {
			if !errors.Is(err, job.ErrNoJob) && !errors.As(err, new(spec.Mistakes)) {
				t.Errorf("%s of the %s job gave %v", call, name, err)
			}
		}
	}
	good := &job.Job{Input: "gs://b/x", Aggregation: summing("sum(x)"), Output: []string{"bq://p.d.t"}}
	if err := pipelines.Build(beam.Scope{}, good, "run"); err == nil {
		t.Error("Build took the zero scope")
	}
	_, err := pipelines.Run(t.Context(), good, pipelines.Options{Runner: "dataflow", UntilIdle: -1})
	checkPaths(t, "wrong options", err, "Options.Runner", "Options.UntilIdle")
}

func TestALiteralIsCheckedAsAFileIs(t *testing.T) {
	withEvents(t, `{"t":1,"x":1}`)
	named := func(names ...string) (all []job.Aggregation) {
		for _, name := range names {
			all = append(all, job.Aggregation{Name: name, Aggregation: summing("sum(x)")})
		}
		return all
	}
	for path, j := range map[string]job.Job{
		"name":           {Aggregation: summing("sum(x)"), Name: "../up"},
		"output":         {Aggregation: summing("sum(x)"), Output: []string{"events.jsonl"}},
		"rejected":       {Aggregation: summing("sum(x)"), Rejected: "bq://nowhere"},
		"--from":         {Aggregation: summing("sum(x)"), Backfill: job.Backfill{From: "soon"}},
		"aggregations.":  {Aggregations: named("")},
		"aggregations.a": {Aggregations: named("a", "a")},
		"where":          {Aggregations: named("a", "b"), Aggregation: spec.Aggregation{Where: "x > 1"}},
	} {
		j.Input = "events.jsonl"
		_, err := pipelines.Run(t.Context(), &j, pipelines.Options{Stdout: io.Discard})
		checkPaths(t, "Run", err, path)
	}
}

func TestALiteralGetsAFilesDefaults(t *testing.T) {
	withEvents(t, `{"t":1,"x":2}`+"\n"+`{"t":"soon","x":1}`)
	j := &job.Job{Input: "events.jsonl", Aggregation: summing("sum(x)")}
	before, _ := json.Marshal(j)
	var rows strings.Builder
	_, err := pipelines.Run(t.Context(), j, pipelines.Options{Stdout: &rows})
	rejects, _ := os.ReadFile("job.rejected.jsonl")
	if err != nil || !strings.Contains(rows.String(), `"a":2`) || !strings.Contains(string(rejects), "soon") {
		t.Errorf("got the rows %q, the rejects %q and %v", &rows, rejects, err)
	}
	if after, _ := json.Marshal(j); string(after) != string(before) {
		t.Errorf("the caller's job became %s", after)
	}
}
