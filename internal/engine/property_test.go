package engine_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"testing"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/lookup"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

var seeds = flag.Int("seeds", 40, "how many random jobs to try for each shape of window")

var everything = finish.Windows(-record.Forever, record.Forever)

func forEachSeed(t *testing.T, check func(t *testing.T, g oracle.Generator, shape string)) {
	for i, shape := range oracle.Shapes {
		for seed := range *seeds {
			if !t.Run(fmt.Sprint(shape, " ", seed), func(t *testing.T) { check(t, oracle.Seed(seed*len(oracle.Shapes)+i), shape) }) {
				break
			}
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func compile(t testing.TB, a spec.Aggregation) *engine.Plan {
	t.Helper()
	plan, err := engine.Compile(a, engine.Setting{})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// foldFile reuses one chunk, as the pipeline does, so that text which a combiner failed to copy is overwritten.
func foldFile(plan *engine.Plan, folder *fold.Folder, chunk *read.Chunk, data []byte) {
	file := must(read.Open("events.jsonl", bytes.NewReader(data), plan.FileQuery()))
	for batch, err := file.Next(chunk); !errors.Is(err, io.EOF); batch, err = file.Next(chunk) {
		folder.FoldChunk(must(batch, err), nil)
	}
}

func shards(g oracle.Generator, plan *engine.Plan) int {
	if plan.Fills() || plan.Spec.Top.N > 0 {
		return 1
	}
	return g.IntN(4)
}

// checkBatch folds events in pieces of random size, and compacts some of the blocks.
func checkBatch(t *testing.T, g oracle.Generator, job oracle.Job, events []oracle.Event) {
	plan := compile(t, job.Spec())
	folder, byShard := fold.NewFolder(plan), map[string][][]byte{}
	folder.Repeats, folder.Routing.Shards = fold.NewRepeats(plan), shards(g, plan)
	folder.Tables = must(lookup.Load(t.Context(), []*engine.Plan{plan}, nil))
	var tally record.Tally
	var chunk read.Chunk
	for rest := events; len(rest) > 0; {
		n := min(1+g.IntN(1+len(events)/3), len(rest))
		foldFile(plan, folder, &chunk, oracle.Lines(rest[:n]))
		if rest = rest[n:]; len(rest) > 0 && g.IntN(3) == 0 {
			continue
		}
		parts, batch := folder.Flush()
		tally.Add(batch.Tally)
		for _, part := range parts {
			if byShard[part.Shard] = append(byShard[part.Shard], part.Block); g.IntN(4) == 0 {
				byShard[part.Shard] = [][]byte{must(finish.Compact(plan, byShard[part.Shard]))}
			}
		}
	}
	var batches []record.Batch
	for _, blocks := range byShard {
		batches = append(batches, must(finish.Rows(plan, blocks, everything))...)
	}
	got, written := oracle.Log(plan.Schema, batches)
	view := oracle.ViewOf(plan.Schema, got)
	if written.Rows != int64(len(got)) || len(view) != len(got) {
		t.Errorf("%d rows, of which %d differ, were tallied as %d", len(got), len(view), written.Rows)
	}
	if len(byShard) > 1 { // One shard's rows must come sorted.
		got = view
	}
	want := job.NewStream()
	if want.Add(events...); tally != want.Tally {
		t.Errorf("the tally is %+v, want %+v", tally, want.Tally)
	}
	if diff := oracle.Diff(want.Rows(), got); diff != "" || t.Failed() {
		t.Fatalf("%+v\n%s", job, diff)
	}
}

func TestBatchEqualsOracle(t *testing.T) {
	forEachSeed(t, func(t *testing.T, g oracle.Generator, shape string) {
		job := g.Enrich(t, g.Job(shape))
		events := g.Events(job.Window, 1+g.IntN(150), 1+g.IntN(10))
		g.Crowd(events)
		checkBatch(t, g, job, events)
	})
}

func TestLargeBatchEqualsOracle(t *testing.T) {
	for name, c := range map[string]struct {
		job          oracle.Job
		events, keys int
	}{
		"looking back": {oracle.Job{
			Window:   oracle.Window{Type: "sliding", Size: 1200, Every: 400},
			Measures: []string{"increase(x)", "time_weighted_mean(n)", "previous(m0)"},
		}, 4000, 2},
		"ranks of many": {oracle.Job{
			Window: oracle.Window{Type: "global"}, SecondKey: "y > 1", Measures: []string{"min(x)"},
			Top: 50, Per: []string{"g"}, Rank: true,
		}, 20_000, 15_000},
		"sketches":      {oracle.Job{Window: oracle.Window{Type: "sliding", Size: 1200, Every: 400}, Measures: []string{"approx_distinct(x)", "median(x)", "quantile(x, 0.9)"}}, 40_000, 1},
		"every measure": {oracle.Job{Window: oracle.Window{Type: "global"}, Measures: oracle.Measures()}, 8000, 2},
		"many keys":     {oracle.Job{Window: oracle.Window{Type: "fixed", Size: 1000}, Measures: []string{"count()", "last(s)"}}, 40_000, 20_000},
		"many sessions": {oracle.Job{Window: oracle.Window{Type: "session", Gap: 1000}, Measures: []string{"count()"}}, 30_000, 3000},
		"top of many":   {oracle.Job{Window: oracle.Window{Type: "global"}, Measures: []string{"min(x)", "last(s)"}, Top: 50}, 40_000, 30_000},
	} {
		t.Run(name, func(t *testing.T) {
			g := oracle.Seed(1)
			checkBatch(t, g, c.job, g.Events(c.job.Window, c.events, c.keys))
		})
	}
}
