package fold_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/mullion/mullion/internal/fold"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/transforms/decode"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

var seeds = flag.Int("seeds", 40, "how many random jobs to try for each shape of window")

var everything = fold.Query{After: -record.Forever, Until: record.Forever, Closed: record.Forever}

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

func compile(t testing.TB, a spec.Aggregation) *fold.Plan {
	t.Helper()
	plan, err := fold.Compile(a, fold.Setting{})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// foldFile reuses one chunk, as the pipeline does, so that text which a combiner failed to copy is overwritten.
func foldFile(plan *fold.Plan, folder *fold.Folder, chunk *decode.Chunk, data []byte) {
	file := must(decode.Open("events.jsonl", bytes.NewReader(data), plan.Paths()))
	for err := file.Next(chunk); !errors.Is(err, io.EOF); err = file.Next(chunk) {
		folder.Chunk(must(chunk, err))
	}
}

func shards(g oracle.Generator, plan *fold.Plan) int {
	if plan.SeesAllKeys() {
		return 1
	}
	return g.IntN(4)
}

// checkBatch folds events in pieces of random size, and compacts some of the blocks.
func checkBatch(t *testing.T, g oracle.Generator, job oracle.Job, events []oracle.Event) {
	plan := compile(t, job.Spec())
	folder, byShard := plan.NewFolder(), map[string][][]byte{}
	folder.Repeats, folder.Routing.Shards = plan.NewRepeats(), shards(g, plan)
	var tally record.Tally
	var chunk decode.Chunk
	for rest := events; len(rest) > 0; {
		n := min(1+g.IntN(1+len(events)/3), len(rest))
		foldFile(plan, folder, &chunk, oracle.Lines(rest[:n]))
		if rest = rest[n:]; len(rest) > 0 && g.IntN(3) == 0 {
			continue
		}
		parts, batch := folder.Cut()
		tally.Add(batch.Tally)
		for _, part := range parts {
			if byShard[part.Shard] = append(byShard[part.Shard], part.Block); g.IntN(4) == 0 {
				byShard[part.Shard] = [][]byte{must(plan.Compact(byShard[part.Shard]))}
			}
		}
	}
	var batches []record.Batch
	for _, blocks := range byShard {
		batches = append(batches, must(plan.Rows(blocks, everything))...)
	}
	got, written := oracle.Log(plan.Schema, batches)
	if written.Rows != int64(len(got)) || len(oracle.View(got)) != len(got) {
		t.Errorf("%d rows, of which %d differ, were tallied as %d", len(got), len(oracle.View(got)), written.Rows)
	}
	if len(byShard) > 1 { // One shard's rows must come sorted.
		got = oracle.View(got)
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
		job := g.Job(shape)
		checkBatch(t, g, job, g.Events(job.Window, 1+g.IntN(150), 1+g.IntN(10)))
	})
}

func TestLargeBatchEqualsOracle(t *testing.T) {
	for name, c := range map[string]struct {
		job          oracle.Job
		events, keys int
	}{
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

// shard drives Advance as the pipeline's stateful step does.
type shard struct {
	held     fold.Held
	progress fold.Progress
	fresh    [][]byte
}

// stream is a folder, its shards, and the rows that they have written.
type stream struct {
	*testing.T
	plan   *fold.Plan
	folder *fold.Folder
	shards map[string]*shard
	log    []record.Row
	// last holds the last row written for each window and key.
	last  map[string]record.Row
	tally record.Tally
}

func newStream(t *testing.T, a spec.Aggregation) *stream {
	plan := compile(t, a)
	s := &stream{T: t, plan: plan, folder: plan.NewFolder(), shards: map[string]*shard{}, last: map[string]record.Row{}}
	s.folder.Repeats = plan.NewRepeats()
	return s
}

func (s *stream) add(events []oracle.Event) {
	for _, e := range events {
		s.folder.Message(&record.Message{Data: e.JSON()}, 0)
	}
	parts, batch := s.folder.Cut()
	if s.tally.Add(batch.Tally); int64(len(batch.Rejects)) != batch.Tally.Late {
		s.Errorf("%d late events gave the rejects %v", batch.Tally.Late, batch.Rejects)
	}
	for _, part := range parts {
		if s.shards[part.Shard] == nil {
			s.shards[part.Shard] = &shard{progress: fold.Start}
		}
		to := s.shards[part.Shard]
		to.progress.Accept(&part)
		to.fresh = append(to.fresh, part.Block)
	}
}

// move advances the shards that say they are due, or all of them.
func (s *stream) move(m fold.Move, all bool) {
	s.folder.Watermark = m.Watermark
	for _, at := range s.shards {
		if !all && !m.ShowOpen && at.progress.Due > m.Watermark {
			continue
		}
		rows, _ := oracle.Log(s.plan.Schema, must(s.plan.Advance(&at.held, &at.progress, at.fresh, m)))
		for _, row := range rows {
			s.write(row, m)
		}
		if at.fresh = nil; at.progress.Due <= m.Watermark {
			s.Errorf("at watermark %d, a shard is still due at %d", m.Watermark, at.progress.Due)
		}
	}
}

func (s *stream) write(row record.Row, m fold.Move) {
	id := string(s.plan.Schema.AppendID(nil, &row))
	before, known := s.last[id]
	switch {
	case row.Deleted && (!known || before.Deleted):
		s.Errorf("a tombstone withdraws nothing: %s", oracle.Text(row))
	case known && oracle.Text(before) == oracle.Text(row):
		s.Errorf("an unchanged row was written again: %s", oracle.Text(row))
	case !row.Deleted && row.Partial != (row.End > m.Watermark):
		s.Errorf("at watermark %d: %s", m.Watermark, oracle.Text(row))
	}
	s.log, s.last[id] = append(s.log, row), row
}

func TestStreamEqualsOracle(t *testing.T) {
	forEachSeed(t, func(t *testing.T, g oracle.Generator, shape string) {
		job := g.StreamJob(shape)
		got, want := newStream(t, job.Spec()), job.NewStream()
		got.folder.Routing.Shards = shards(g, got.plan)
		script := g.Script(job.Window, g.Events(job.Window, 1+g.IntN(80), 1+g.IntN(5)))
		for i, step := range script {
			m := fold.Move{Watermark: step.Watermark, Cut: record.Forever, ShowOpen: job.Early > 0 && g.IntN(3) == 0}
			got.add(step.Events)
			all := g.IntN(2) == 0
			got.move(m, all)
			if got.folder.Repeats != nil && shape != "global" {
				got.folder.Repeats.Forget(step.Watermark)
			}
			want.Add(step.Events...)
			want.Watermark = step.Watermark

			if got.plan.Schema.Sessions && !all && i < len(script)-1 {
				continue // A row that a straggler outdates stands until the straggler's own session is due.
			}
			view, rows := oracle.View(got.log), want.Rows()
			if !m.ShowOpen && (i < len(script)-1 || shape == "global" || job.Fill != "") {
				view = slices.DeleteFunc(view, func(r record.Row) bool { return r.Partial })
				rows = slices.DeleteFunc(rows, func(r oracle.Row) bool { return r.End > step.Watermark })
			} else if job.Fill != "" { // Open windows are filled only as far as an event reaches.
				view = slices.DeleteFunc(view, func(r record.Row) bool { return r.Partial && r.Events == 0 })
				rows = slices.DeleteFunc(rows, func(r oracle.Row) bool { return r.End > step.Watermark && r.Events == 0 })
			}
			if diff := oracle.Diff(rows, view); diff != "" || t.Failed() {
				t.Fatalf("%+v\nafter step %d of %d, %+v: %s", job, i+1, len(script), m, diff)
			}
		}
		for _, tally := range []*record.Tally{&got.tally, &want.Tally} { // A late repeat may be called either.
			tally.Late, tally.Duplicate = tally.Late+tally.Duplicate, 0
		}
		if got.tally != want.Tally {
			t.Errorf("%+v\nthe tally is %+v, want %+v", job, got.tally, want.Tally)
		}
	})
}

func TestStreamForgetsEverything(t *testing.T) {
	forEachSeed(t, func(t *testing.T, g oracle.Generator, shape string) {
		job := g.StreamJob(shape)
		if job.Fill != "" {
			job.FillLimit = 3
		}
		if shape == "global" {
			return
		}
		s := newStream(t, job.Spec())
		for _, step := range g.Script(job.Window, g.Events(job.Window, 30, 3)) {
			s.add(step.Events)
			s.move(fold.Move{Watermark: step.Watermark, Cut: record.Forever, ShowOpen: job.Early > 0}, false)
		}
		for _, at := range s.shards {
			for moves := 0; at.progress.Due != fold.Never && moves < 1000; moves++ {
				s.move(fold.Move{Watermark: at.progress.Due, Cut: record.Forever}, false)
			}
			if len(at.held.Block) > 1 || len(at.held.Shown) > 0 || at.progress.Open > 0 {
				t.Errorf("%+v\nnothing is due, but the shard holds %d and %d bytes: %+v", job, len(at.held.Block), len(at.held.Shown), at.progress)
			}
		}
	})
}
