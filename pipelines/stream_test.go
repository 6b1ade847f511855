package pipelines_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/ptest"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"

	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/testkit"
	"github.com/mullion/mullion/transforms/windows"
)

var seeds = flag.Int("seeds", 3, "how many random jobs to try for each shape of window")

func TestMain(m *testing.M) {
	if err := os.Setenv("GCE_METADATA_HOST", "127.0.0.1:1"); err != nil {
		panic(err)
	}
	ptest.Main(m)
}

// A script's watermarks have wait taken off already, so each form adds it back.
const wait = 7000

// A form is one of the graphs of a stream: the local one, a library user's, or Dataflow's.
type form func(*testing.T, oracle.Job, []oracle.Step) pipelines.Outcome

var forms = map[string]form{
	"local":    try,
	"library":  onTestStream(),
	"dataflow": onTestStream(aggregate.OnDataflow()),
}

func asJob(j oracle.Job) *job.Job {
	a := j.Spec()
	a.Wait = windows.Of(wait * time.Millisecond)
	return &job.Job{Aggregation: a}
}

func try(t *testing.T, j oracle.Job, script []oracle.Step) pipelines.Outcome {
	var arrivals []pipelines.Arrival
	for _, step := range script {
		for _, e := range step.Events {
			arrivals = append(arrivals, pipelines.Arrival{Message: record.Message{Data: e.JSON()}})
		}
		arrivals = append(arrivals, pipelines.Arrival{Watermark: step.Watermark + wait})
	}
	outcome, err := pipelines.Try(t.Context(), asJob(j), arrivals)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

// testStream publishes each event at its own time or, if the watermark has passed that, at the watermark.
func testStream(t *testing.T, script []oracle.Step) teststream.Config {
	stream, watermark := teststream.NewConfig(), int64(-record.Forever)
	var err error
	for _, step := range script {
		for _, e := range step.Events {
			err = errors.Join(err, stream.AddElements(max(e.Time, watermark+wait), string(e.JSON())))
		}
		if step.Watermark > watermark {
			watermark, err = step.Watermark, errors.Join(err, stream.AdvanceWatermark(step.Watermark+wait))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

// runAndCollect runs a pipeline on Prism, and returns the batches of some of its collections.
func runAndCollect(
	t *testing.T, p *beam.Pipeline, collections ...beam.PCollection,
) (batches []record.Batch, result beam.PipelineResult) {
	var lock sync.Mutex
	deliver := local.Share(stages.Deliver(func(batch record.Batch) error {
		lock.Lock()
		defer lock.Unlock()
		batches = append(batches, batch)
		return nil
	}))
	defer deliver.Release()
	for _, collection := range collections {
		stages.DeliverTo(p.Root(), deliver, collection)
	}
	result = ptest.RunAndValidate(t, p)
	return batches, result
}

func onTestStream(options ...aggregate.Option) form {
	return func(t *testing.T, j oracle.Job, script []oracle.Step) (outcome pipelines.Outcome) {
		p, s := beam.NewPipelineWithRoot()
		result, err := aggregate.Events(s, asJob(j).Aggregation, teststream.Create(s, testStream(t, script)), options...)
		if err != nil {
			t.Fatal(err)
		}
		batches, _ := runAndCollect(t, p, result.Batches)
		for _, batch := range batches {
			outcome.Rejects = append(outcome.Rejects, batch.Rejects...)
		}
		outcome.Written, _ = oracle.Log(result.Schema, batches)
		outcome.Rows = testkit.Final(result.Schema, batches)
		return outcome
	}
}

func describe(rows []record.Row) string {
	var texts []string
	for _, row := range rows {
		if texts = append(texts, testkit.Describe(row)); row.Deleted {
			texts[len(texts)-1] += " deleted"
		}
	}
	return strings.ReplaceAll(strings.Join(texts, ", "), " null", "")
}

func TestStreamCases(t *testing.T) {
	const scores = "26:5 144:7 W=120 219:3 259:4 186:8 399:3 W=360 85:9 446:8 466:1 W=510"
	fixed := func(seconds int64) oracle.Window { return oracle.Window{Type: "fixed", Size: 1000 * seconds} }
	session := func(seconds int64) oracle.Window { return oracle.Window{Type: "session", Gap: 1000 * seconds} }
	sum, restless := []string{"sum(x)"}, ""
	for second := range 20 {
		restless += fmt.Sprintf("%d W=%[1]d ", second)
	}
	for name, c := range map[string]struct {
		job          oracle.Job
		script, rows string
		// late is the one event that is rejected, and written some of what the local form writes on the way.
		late, written string
	}{
		"scores":             {job: oracle.Job{Window: fixed(120), Measures: sum}, script: scores, rows: "[0,120) 5, [120,240) 18, [240,360) 4, [360,480) 12", late: "85:9"},
		"scores with late":   {job: oracle.Job{Window: fixed(120), Measures: sum, Late: 3_600_000}, script: scores, rows: "[0,120) 14, [120,240) 18, [240,360) 4, [360,480) 12", written: "[0,120) 5, [120,240) 18, [240,360) 4, [0,120) 14, [360,480) 12"},
		"scores in sessions": {job: oracle.Job{Window: session(60), Measures: sum, Late: 3_600_000}, script: scores, rows: "[26,319) 36, [399,526) 12", written: "[26,86) 5 deleted"},
		"late or behind":     {job: oracle.Job{Window: fixed(10)}, script: "3 W=25 6 22", rows: "[0,10) 1, [20,30) 1", late: "6"},
		"empty at start":     {job: oracle.Job{Window: fixed(10)}, script: "W=50 101 102 130 W=130", rows: "[100,110) 2, [130,140) 1"},
		"a bridge":           {job: oracle.Job{Window: session(10)}, script: "0 16 50 8", rows: "[0,26) 3, [50,60) 1"},
		"a bridge behind":    {job: oracle.Job{Window: session(10)}, script: "0 16 W=12 50 8", rows: "[0,26) 3, [50,60) 1", written: "[0,10) 1 deleted"},
		"touching":           {job: oracle.Job{Window: session(5)}, script: "20 25", rows: "[20,25) 1, [25,30) 1"},
		"touching and moved": {job: oracle.Job{Window: session(5)}, script: "20 W=25 25", rows: "[20,25) 1, [25,30) 1"},
		"never rests":        {job: oracle.Job{Window: session(5), Early: 3000}, script: restless, rows: "[0,24) 20", written: "[0,8) 4 partial"},
		"some windows left":  {job: oracle.Job{Window: oracle.Window{Type: "sliding", Size: 30_000, Every: 10_000}}, script: "1 W=10 2", rows: "[-20,10) 1, [-10,20) 2, [0,30) 2", late: "2"},
		"a correction":       {job: oracle.Job{Window: fixed(10), Late: 60_000}, script: "a@1 b@1 W=30 a@2 W=70 a@3", rows: "[0,10) a 2, [0,10) b 1", late: "a@3"},
		"leaves the top":     {job: oracle.Job{Window: fixed(10), Top: 1, Late: 60_000}, script: "a@1 W=11 b@2 b@3", rows: "[0,10) b 2", written: "[0,10) a 1 deleted"},
	} {
		if c.job.Measures == nil {
			c.job.Measures = []string{"count()"}
		}
		for formName, run := range forms {
			t.Run(name+" "+formName, func(t *testing.T) {
				got := run(t, c.job, oracle.Parse(c.script))
				if describe(got.Rows) != c.rows {
					t.Errorf("got %s, want %s", describe(got.Rows), c.rows)
				}
				if formName == "local" && !strings.Contains(describe(got.Written), c.written) {
					t.Errorf("it wrote %s, want among them %s", describe(got.Written), c.written)
				}
				if !slices.EqualFunc(got.Rejects, oracle.Parse(c.late)[0].Events, func(r record.Reject, e oracle.Event) bool {
					return r.Cause == record.Late && string(r.Payload) == string(e.JSON()) && strings.Contains(r.Reason, "had closed")
				}) {
					t.Errorf("it rejected %+v, want %s", got.Rejects, cmp.Or(c.late, "nothing"))
				}
			})
		}
	}
}

// The payload says 09:58, the message is published at 10:07, and wait is 15 minutes.
func TestPayloadTimeOnDataflow(t *testing.T) {
	const minute = 60_000
	a := oracle.Job{Window: oracle.Window{Type: "fixed", Size: 5 * minute}, Measures: []string{"count()"}}.Spec()
	a.Wait = "15m"
	stream, event := teststream.NewConfig(), string(oracle.Event{Time: 598 * minute}.JSON())
	if err := errors.Join(stream.AdvanceWatermark(607*minute), stream.AddElements(607*minute, event), stream.AdvanceWatermark(615*minute), stream.AddElements(615*minute, event)); err != nil {
		t.Fatal(err)
	}
	p, s := beam.NewPipelineWithRoot()
	result, err := aggregate.Events(s, a, teststream.Create(s, stream), aggregate.OnDataflow())
	if err != nil {
		t.Fatal(err)
	}
	testkit.Rows(s, result, "[35700,36000) null 1")
	testkit.Rejected(s, result, "late "+event)
	ptest.RunAndValidate(t, p)
}

// An event that was published in time corrects its row, however far the watermark has gone by when it comes.
func TestPublishedInTimeIsNeverLate(t *testing.T) {
	forEachSeed(t, func(t *testing.T, g oracle.Generator, j oracle.Job) {
		events, want := crowdedEvents(g, j, 60), j.NewStream()
		var arrivals []pipelines.Arrival
		for _, step := range g.Script(j.Window, events) {
			for _, e := range step.Events {
				published := e.Time + g.Int64N(3*j.Window.Step())
				if published+wait == 0 { // Zero is no publish time.
					published++
				}
				arrivals = append(arrivals, pipelines.Arrival{Message: record.Message{Data: e.JSON(), Published: published + wait}})
				want.AddPublished(e, published)
			}
			arrivals = append(arrivals, pipelines.Arrival{Watermark: step.Watermark + wait})
			want.Watermark = step.Watermark
		}
		got, err := pipelines.Try(t.Context(), asJob(j), arrivals)
		if err != nil {
			t.Fatal(err)
		}
		rows := want.Rows()
		if j.Fill != "" {
			rows = want.Closed()
		}
		if diff := oracle.Diff(rows, got.Rows); diff != "" || got.Tally.Late != want.Tally.Late {
			t.Errorf("%+v\n%d late, want %d\n%s", j, got.Tally.Late, want.Tally.Late, diff)
		}
	})
}

func forEachSeed(t *testing.T, check func(*testing.T, oracle.Generator, oracle.Job)) {
	for i, shape := range oracle.Shapes {
		for seed := range *seeds {
			t.Run(fmt.Sprint(shape, " ", seed), func(t *testing.T) {
				g := oracle.Seed(seed*len(oracle.Shapes) + i)
				j := g.Enrich(t, g.StreamJob(shape))
				if seed == 0 { // The plain job, for which Dataflow uses Beam's own windows, with every combiner.
					j = oracle.Job{Window: j.Window, Measures: oracle.Measures()}
				}
				check(t, g, j)
			})
		}
	}
}

func crowdedEvents(g oracle.Generator, j oracle.Job, count int) []oracle.Event {
	events := g.Events(j.Window, count, 4)
	g.Crowd(events)
	return events
}

func TestLocalStreamEqualsOracle(t *testing.T) {
	forEachSeed(t, func(t *testing.T, g oracle.Generator, j oracle.Job) {
		script, want := g.Script(j.Window, crowdedEvents(g, j, 60)), j.NewStream()
		for _, step := range script {
			want.Add(step.Events...)
			want.Watermark = step.Watermark
		}
		got := try(t, j, script)
		if want.Tally.Rows = int64(len(got.Written)); got.Tally != want.Tally {
			t.Errorf("the tally is %+v, want %+v", got.Tally, want.Tally)
		}
		rows := want.Rows()
		if j.Fill != "" {
			rows = want.Closed()
		}
		if diff := oracle.Diff(rows, got.Rows); diff != "" {
			t.Errorf("%+v\n%s", j, diff)
		}
	})
}

// countedIn returns how many windows have an event according to its reject, if it has one.
func countedIn(rejects []record.Reject, e oracle.Event) (windows int, rejected bool) {
	at := slices.IndexFunc(rejects, func(r record.Reject) bool { return string(r.Payload) == string(e.JSON()) })
	if at < 0 {
		return 0, false
	}
	_, counts, _ := strings.Cut(rejects[at].Reason, "it counts in ")
	_, _ = fmt.Sscan(counts, &windows) // It may say "no window".
	return windows, true
}

func TestTestStreamEqualsOracle(t *testing.T) {
	for _, name := range []string{"library", "dataflow"} {
		t.Run(name, func(t *testing.T) {
			forEachSeed(t, func(t *testing.T, g oracle.Generator, j oracle.Job) {
				if j.Fill != "" { // The stream's end fills to the limit, and revisions of filled rows have no order here.
					if j.FillLimit = cmp.Or(j.FillLimit, 3); j.Late+j.Early > 0 {
						j.Fill = "zero"
					}
				}
				events := crowdedEvents(g, j, 40)
				for i := range events {
					events[i].ID = fmt.Sprint(i)
				}
				script := g.Script(j.Window, events)
				isPlain := j.Window.MaxLength+j.Early == 0 && j.Spec().Having == ""
				if name == "dataflow" && j.Window.Type == "session" && isPlain {
					// These are Beam's own sessions, which Prism may fail to merge once its watermark moves.
					script = []oracle.Step{{Events: events, Watermark: script[len(script)-1].Watermark}}
				}
				for i, step := range script {
					if j.Within != 0 && len(step.Events) > 0 {
						script[i].Events = append(slices.Clip(step.Events), step.Events[0])
					}
				}
				got := forms[name](t, j, script)
				// Beam does not tell a library the watermark, so there a late event may still be counted.
				strict, want := j.NewStream(), j.NewStream()
				for _, step := range script {
					for _, e := range step.Events {
						before := strict.Tally
						strict.Add(e)
						if strict.Tally.Duplicate > before.Duplicate {
							continue
						}
						late := strict.Tally.Late > before.Late
						windows, rejected := countedIn(got.Rejects, e)
						if rejected != late && (rejected || name == "dataflow") {
							t.Errorf("%s is late: %t, and was rejected: %t", e.JSON(), late, rejected)
						}
						if rejected {
							want.AddToLast(e, windows)
						} else {
							want.Add(e)
						}
					}
					strict.Watermark = step.Watermark
				}
				if name == "dataflow" {
					want = strict
				}
				want.Watermark = strict.Watermark + 6*j.Window.Step()
				if diff := oracle.Diff(want.Rows(), got.Rows); diff != "" {
					t.Errorf("%+v\n%s", j, diff)
				}
			})
		})
	}
}
