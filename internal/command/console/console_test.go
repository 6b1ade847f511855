package console

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/internal/secrets"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
)

const countingJob = `input: events.jsonl
time: t
window: {type: fixed, size: 1m}
group_by: [k]
measures: {n: count()}
output: rows.jsonl
`

func newConsole(t *testing.T) *Console { return consoleOf(t, countingJob) }

func consoleOf(t *testing.T, jobFile string) *Console {
	t.Helper()
	j, err := job.Parse("job.yaml", []byte(jobFile), job.Overrides{})
	if err != nil {
		t.Fatal(err)
	}
	c, err := Follow(j, &pipelines.Options{Monitor: &pipelines.Monitor{}, State: t.TempDir()},
		func() []report.Warning { return nil })
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func countRow(end int64, key string, events int64) record.Row {
	values := []record.Value{record.StringValue(key), record.IntValue(events)}
	return record.Row{Start: end - 1, End: end, Values: values, Events: events}
}

func (c *Console) batchOf(rows ...record.Row) (batch record.Batch) {
	for _, row := range rows {
		batch.Rows = c.aggregations[0].plan.Schema.AppendRow(batch.Rows, &row)
	}
	return batch
}

func brief(r *row) string { return fmt.Sprint(*r.End, " ", *r.Cells[0], " ", r.Events) }

func TestLatestRowsAreTheBusiestOfTheLastWindowsInTheirLastVersion(t *testing.T) {
	const windows, keys = 80, 30
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		c := newConsole(t)
		var want []string
		for end := range int64(windows) {
			var versions, finals []record.Row
			for key, rank := range random.Perm(keys) {
				final := countRow(end, fmt.Sprint("key", key), int64(keys+rank))
				finals = append(finals, final)
				versions = append(versions, countRow(end, fmt.Sprint("key", key), random.Int64N(final.Events+1)))
			}
			c.noteWritten(c.batchOf(append(versions, finals...)...))
			slices.SortFunc(finals, func(a, b record.Row) int { return cmp.Compare(a.Events, b.Events) })
			for _, final := range finals[keys-rowsPerEnd:] {
				want = append(want, brief(newRow(&final, 0)))
			}
		}
		slices.Reverse(want)
		var got []string
		for _, r := range c.snapshot().Aggregations[0].Rows.Latest {
			got = append(got, brief(r))
		}
		if !slices.Equal(got, want[:mostRows]) {
			t.Fatalf("seed %d: got %q, want %q", seed, got, want[:mostRows])
		}
	}
}

func TestACorrectionShowsTheVersionBeforeAndAWithdrawnRowGoes(t *testing.T) {
	c := newConsole(t)
	c.noteWritten(c.batchOf(countRow(1, "a", 5), countRow(1, "b", 3)))
	withdrawn := countRow(1, "b", 3)
	withdrawn.Deleted = true
	changes := c.batchOf(countRow(1, "a", 6), withdrawn, countRow(1, "new", 1))
	c.noteCorrected(changes)
	c.noteWritten(changes)

	view := c.snapshot().Aggregations[0]
	got := view.Corrections.Latest
	if len(got) != 3 || brief(got[0].Was) != "1 a 5" || brief(got[0].Row) != "1 a 6" {
		t.Fatalf("corrections: %+v", got)
	}
	if !got[1].Row.Deleted || got[2].Was != nil {
		t.Errorf("want a withdrawal and a new row: %+v", got)
	}
	if rows := view.Rows.Latest; len(rows) != 2 || brief(rows[0]) != "1 a 6" || brief(rows[1]) != "1 new 1" {
		t.Errorf("rows: %+v", rows)
	}
}

func TestAnUndeclaredMeasureIsChartedOnlyIfItHoldsNumbers(t *testing.T) {
	c := consoleOf(t, strings.Replace(countingJob, "n: count()", "page: first(page), price: first(price)", 1))
	values := []record.Value{record.StringValue("a"), record.StringValue("/cart"), record.FloatValue(2.5)}
	c.noteWritten(c.batchOf(record.Row{End: 1, Values: values, Events: 1}))
	if columns := c.snapshot().Aggregations[0].Rows.Columns; columns[1].IsNumber || !columns[2].IsNumber {
		t.Errorf("got %+v", columns)
	}
}

func TestRejectsAreGroupedByFieldAndKindOfReason(t *testing.T) {
	c := newConsole(t)
	var batch record.Batch
	for _, reason := range []string{
		`field "x": "warm" is not a number`, `field "y2": "warm" is not a number`, `field "x": "a \"b\"" is not a number`,
		`field "y3": "1" is not a number`, `it has 'x' at byte 12`, `it has '"' at byte 345`, `field "x": "" is not a number`,
	} {
		batch.Rejects = append(batch.Rejects, record.Reject{Cause: record.Malformed, Reason: reason, Payload: []byte{0xff}})
	}
	c.noteWritten(batch)
	var counts []int64
	groups := c.snapshot().Rejects.Groups
	for _, group := range groups {
		counts = append(counts, group.Count)
	}
	if !slices.Equal(counts, []int64{3, 2, 1, 1}) {
		t.Errorf("groups: %+v", groups)
	}
	if sample := groups[0].Samples[0]; !sample.IsBase64 || sample.Payload != "/w==" {
		t.Errorf("a binary payload: %+v", sample)
	}
}

func liveBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Over three days, each minute brings large rows, corrections and rejects, none like any before.
func TestMemoryIsBounded(t *testing.T) {
	const minutes, mostBytes = 3 * 24 * 60, 1 << 20
	c := newConsole(t)
	before, long, start := liveBytes(), strings.Repeat("é", 10_000), time.Now()
	for minute := range int64(minutes) {
		batch := c.batchOf(countRow(minute/8, fmt.Sprint(minute, long), 1))
		reason := fmt.Sprintf(`field "%d": "%s"`, minute, long[:2000])
		batch.Rejects = []record.Reject{{Cause: record.Malformed, Reason: reason, Payload: []byte(long)}}
		c.noteCorrected(batch)
		c.noteWritten(batch)
		c.takeReadings(start.Add(time.Duration(minute) * time.Minute))
	}
	if held := liveBytes() - before; held > mostBytes {
		t.Errorf("the console holds %d bytes", held)
	}
	s := c.snapshot()
	counted := s.Rejects.Others
	for _, group := range s.Rejects.Groups {
		counted += group.Count
	}
	if counted != minutes {
		t.Errorf("it counts %d of %d rejects", counted, minutes)
	}
	if day := s.Aggregations[0].Day; len(day) != 24*12+1 {
		t.Errorf("the last day has %d points", len(day))
	}
}

func TestHealthNamesWhatIsWrong(t *testing.T) {
	plan, now := newConsole(t).aggregations[0].plan, time.Now()
	for _, c := range []struct {
		tally   record.Tally
		lag     time.Duration
		state   state
		finding string
	}{
		{record.Tally{Counted: 5000, Late: 20}, time.Minute, healthy, ""},
		{record.Tally{Counted: 80, Late: 20}, 0, troubled, "20 of 100 events in the last minute were late"},
		{record.Tally{Malformed: 10}, 0, troubled, "10 of 10 events in the last minute were malformed"},
		{record.Tally{Counted: 1, Refused: 1}, 0, troubled, "refused 1"},
		{record.Tally{Counted: 1}, time.Hour, troubled, "far behind the clock"},
		{record.Tally{Filtered: 500}, 0, healthy, "where has kept no event"},
		{record.Tally{}, 0, healthy, "no event has come"},
	} {
		h := health{State: healthy}
		h.examine(plan, reading{at: now.Add(-time.Minute)}, reading{at: now, Tally: c.tally, watermark: now.Add(-c.lag)})
		found := strings.Join(h.Findings, "\n")
		if h.State != c.state || !strings.Contains(found, c.finding) || c.finding == "" && found != "" {
			t.Errorf("%+v: got %+v", c, h)
		}
	}
	stalled := runningHealth(true, pipelines.Status{Streaming: true, WaitingFor: "Pub/Sub", Stalled: time.Minute}, 0)
	if stalled.State != troubled || !strings.Contains(stalled.Findings[0], "waiting for Pub/Sub for 1m0s") {
		t.Errorf("a stalled job: %+v", stalled)
	}
	if slow := runningHealth(true, pipelines.Status{}, time.Minute); slow.State != troubled {
		t.Errorf("a job that cannot start: %+v", slow)
	}
}

func TestAWarningCountsForAnHourAndHidesNoWorseVerdict(t *testing.T) {
	for _, c := range []struct {
		before, after state
		age           time.Duration
	}{{healthy, warned, time.Minute}, {healthy, healthy, 2 * time.Hour}, {troubled, troubled, 0}} {
		h := health{State: c.before}
		h.heedWarning(c.age)
		if h.State != c.after {
			t.Errorf("%+v: got %s", c, h.State)
		}
	}
}

func TestASecretIsHiddenEvenWhereATextIsCut(t *testing.T) {
	const secret = "correct-horse-battery-staple"
	secrets.Add(secret, "${KEY}")
	for before := range 120 {
		shown := excerpt(strings.Repeat(".", before)+secret+strings.Repeat(".", 100_000), 120)
		if strings.ContainsAny(shown, "corect") {
			t.Fatalf("it shows %q", shown)
		}
	}
}
