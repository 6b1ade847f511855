package pipelines_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/internal/plans"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/testkit"
)

// results is what came of some aggregations. Rows and tallies have an item for each.
type results struct {
	rows    [][]string
	tallies []map[string]int64
	rejects []record.Reject
}

// runAll runs aggregations in one job. If there is one, it has no name.
type runAll func(all []job.Aggregation) results

func TestTogetherEqualsAloneOverFiles(t *testing.T) {
	for runner, cases := range map[string]int{pipelines.Direct: 8 * *seeds, pipelines.Prism: *seeds} {
		for seed := range cases {
			t.Run(fmt.Sprint(runner, " ", seed), func(t *testing.T) {
				g := oracle.Seed(seed)
				all, window := randomAggregations(t, g)
				count := 100
				if seed%8 == 1 { // Several chunks, which the cores share.
					count = 1500
				}
				input := writeMessages(t, randomMessages(g, window, true, count))
				checkTogether(t, all, func(all []job.Aggregation) results { return runLocally(t, runner, input, all) })
			})
		}
	}
}

func TestTogetherEqualsAloneWhenDistributed(t *testing.T) {
	for seed := range 1 + *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := oracle.Seed(100 + seed)
			all, window := randomAggregations(t, g)
			messages := randomMessages(g, window, false, 60)
			input := writeMessages(t, messages)
			env := stages.Environment{Distributed: true}
			checkTogether(t, all, onPrism(t, func(s beam.Scope, compiled []*engine.Plan) stages.Output {
				if seed%2 == 0 {
					return stages.Files(s, compiled, env, []string{input})
				}
				return stages.Events(s, compiled, env, beam.CreateList(s, textsOf(messages)))
			}))
		})
	}
}

func TestTogetherEqualsAloneOnTestStream(t *testing.T) {
	for seed := range 1 + *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := oracle.Seed(200 + seed)
			all, window := randomAggregations(t, g)
			for i := range all {
				// Prism may fail to merge Beam's own sessions. Those with a limit are Mullion's.
				if w := &all[i].Window; w.Gap != "" {
					w.MaxLength = cmp.Or(w.MaxLength, "3000d")
				}
			}
			messages := randomMessages(g, window, false, 40)
			env := stages.Environment{Stream: true, Distributed: true, ByPublishTime: true}
			run := onPrism(t, func(s beam.Scope, compiled []*engine.Plan) stages.Output {
				return stages.Events(s, compiled, env, teststream.Create(s, streamOf(t, messages)))
			})
			checkTogether(t, all, func(all []job.Aggregation) results {
				got := run(all)
				for _, tally := range got.tallies {
					delete(tally, "rows") // How many revisions there are is up to the runner.
				}
				return got
			})
		})
	}
}

func checkTogether(t *testing.T, all []job.Aggregation, run runAll) {
	together := run(all)
	for i, a := range all {
		alone := run([]job.Aggregation{{Aggregation: a.Aggregation}})
		if diff := firstDifference(together.rows[i], alone.rows[0]); diff != "" {
			t.Errorf("the rows differ: %s", diff)
		}
		if !maps.Equal(together.tallies[i], alone.tallies[0]) || len(alone.tallies[0]) == 0 {
			t.Errorf("the tally is %+v together and %+v alone", together.tallies[i], alone.tallies[0])
		}
		checkRejects(t, a.Name, together.rejects, alone.rejects)
		if t.Failed() {
			described, _ := json.Marshal(a) // It has only strings and numbers.
			t.Fatalf("in aggregation %d of %d: %s", i+1, len(all), described)
		}
	}
}

func firstDifference(together, alone []string) string {
	for i := range min(len(together), len(alone)) {
		if together[i] != alone[i] {
			return fmt.Sprintf("\ntogether %s\n   alone %s", together[i], alone[i])
		}
	}
	if len(together) != len(alone) {
		return fmt.Sprintf("%d together and %d alone", len(together), len(alone))
	}
	return ""
}

// checkRejects pairs the rejects that name an aggregation with those it has alone. A shared one has several reasons.
func checkRejects(t *testing.T, name string, together, alone []record.Reject) {
	left := slices.DeleteFunc(slices.Clone(together), func(r record.Reject) bool {
		return !slices.Contains(r.Aggregations, name)
	})
	for _, want := range alone {
		at := slices.IndexFunc(left, func(r record.Reject) bool {
			causeFits := r.Cause == want.Cause || len(r.Aggregations) > 1 && r.Cause == record.Malformed
			return r.Origin == want.Origin && bytes.Equal(r.Payload, want.Payload) &&
				strings.Contains(r.Reason, want.Reason) && causeFits
		})
		if at < 0 {
			t.Errorf("only alone is there the reject %s", want.AppendJSON(nil))
			return
		}
		left = slices.Delete(left, at, at+1)
	}
	if len(left) > 0 {
		t.Errorf("only together is there the reject %s", left[0].AppendJSON(nil))
	}
}

func textsOf(messages []message) (texts []string) {
	for _, m := range messages {
		texts = append(texts, m.text)
	}
	return texts
}

func writeMessages(t *testing.T, messages []message) (path string) {
	path = filepath.Join(t.TempDir(), "events.jsonl")
	if err := os.WriteFile(path, []byte(strings.Join(textsOf(messages), "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func streamOf(t *testing.T, messages []message) teststream.Config {
	stream := teststream.NewConfig()
	var err error
	for i, m := range messages {
		if i > 0 && m.watermark > messages[i-1].watermark {
			err = errors.Join(err, stream.AdvanceWatermark(m.watermark+wait))
		}
		err = errors.Join(err, stream.AddElements(max(m.time, m.watermark+wait), m.text))
	}
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

func runLocally(t *testing.T, runner, input string, all []job.Aggregation) (got results) {
	folder := t.TempDir()
	j := &job.Job{Input: input, Aggregations: slices.Clone(all), Rejected: filepath.Join(folder, "rejected.jsonl")}
	for i := range all {
		j.Aggregations[i].Output = []string{filepath.Join(folder, fmt.Sprint(i, ".jsonl"))}
	}
	if len(all) == 1 {
		j = j.Each()[0]
	}
	var monitor pipelines.Monitor
	if _, err := pipelines.Run(t.Context(), j, pipelines.Options{Runner: runner, Monitor: &monitor}); err != nil {
		t.Fatal(err)
	}
	for i, one := range j.Each() {
		got.rows = append(got.rows, linesOf(t, one.Output[0]))
		got.tallies = append(got.tallies, maps.Collect(monitor.Status().Aggregations[i].All()))
	}
	for _, line := range linesOf(t, j.Rejected) {
		var stored struct {
			record.Reject
			Payload string
		}
		if err := json.Unmarshal([]byte(line), &stored); err != nil {
			t.Fatal(err)
		}
		stored.Reject.Payload = []byte(stored.Payload)
		got.rejects = append(got.rejects, stored.Reject)
	}
	return got
}

func linesOf(t *testing.T, path string) []string {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) { // With no rejects there is no file.
		t.Fatal(err)
	}
	return slices.Collect(strings.Lines(string(data)))
}

func onPrism(t *testing.T, build func(beam.Scope, []*engine.Plan) stages.Output) runAll {
	return func(all []job.Aggregation) (got results) {
		var definitions []engine.Definition
		for _, a := range all {
			setting := engine.Setting{Name: a.Name}
			definitions = append(definitions, engine.Definition{Aggregation: a.Aggregation, Setting: setting})
		}
		compiled, err := plans.CompileTogether(definitions)
		if err != nil {
			t.Fatal(err)
		}
		p, s := beam.NewPipelineWithRoot()
		out := build(s, compiled)
		collections := []beam.PCollection{out.Rejects}
		for _, branch := range out.Branches {
			collections = append(collections, branch.Rows)
		}
		byName := map[string][]record.Batch{}
		batches, result := runAndCollect(t, p, collections...)
		for _, batch := range batches {
			byName[batch.Aggregation] = append(byName[batch.Aggregation], batch)
			got.rejects = append(got.rejects, batch.Rejects...)
		}
		for _, plan := range compiled {
			var rows []string
			for _, row := range testkit.Final(plan.Schema, byName[plan.Name()]) {
				rows = append(rows, oracle.Text(row))
			}
			got.rows = append(got.rows, rows)
			got.tallies = append(got.tallies, countersOf(result, plan.Name()))
		}
		return got
	}
}

// countersOf returns an aggregation's tally from Beam's metrics, since a distributed graph keeps no other.
func countersOf(result beam.PipelineResult, name string) map[string]int64 {
	tally := map[string]int64{}
	for _, counter := range result.Metrics().AllMetrics().Counters() {
		if aggregation, isOurs := stages.AggregationOf(counter.Namespace()); isOurs && aggregation == name {
			tally[counter.Name()] += counter.Result()
		}
	}
	return tally
}
