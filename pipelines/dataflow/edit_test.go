package dataflow_test

import (
	"cmp"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/fake/standin"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/transforms/record"
)

var seeds = flag.Int("seeds", 1, "how many random streams to try for each edit")

const (
	second = int64(1000)
	minute = 60 * second
	wait   = 15 * second
)

var deadline = noon.UnixMilli() + 15*minute

// jobFile has the settings of an oracle's job that these tests use.
func jobFile(j oracle.Job) string {
	a := j.Spec()
	settings := map[string]string{
		"where": a.Where, "having": a.Having, "early": string(a.Early), "late": string(a.Late), "wait": "15s",
	}
	var measures []string
	for _, m := range a.Measures {
		measures = append(measures, m.Name+": "+m.Expr)
	}
	window := "type: " + a.Window.Type
	for name, length := range map[string]int64{"size": j.Window.Size, "every": j.Window.Every, "gap": j.Window.Gap} {
		if length != 0 {
			window += fmt.Sprintf(", %s: %dms", name, length)
		}
	}
	text := strings.Replace(shop, "time: ts", "time: {field: t, format: unix_ms}\nfields: {x: float, y: float, n: int}", 1)
	text += fmt.Sprintf("  rows:\n    group_by: [k]\n    window: {%s}\n    measures: {%s}\n", window, strings.Join(measures, ", "))
	for name, value := range settings {
		if value != "" {
			text += fmt.Sprintf("    %s: %s\n", name, value)
		}
	}
	return text
}

// randomMessages happen over the minutes round the deadline, and are published in order after some delay.
func randomMessages(g oracle.Generator, longestDelay int64) []message {
	messages := make([]message, 90)
	for i := range messages {
		e := oracle.Event{
			Time: deadline - 2*minute + g.Int64N(7*minute), Key: record.StringValue(fmt.Sprint("k", g.IntN(3))),
			X: record.FloatValue(float64(g.IntN(50))), Y: record.FloatValue(float64(g.IntN(6) - 2)), N: record.IntValue(int64(i)),
		}
		messages[i] = message{e, e.Time + g.Int64N(longestDelay)}
	}
	slices.SortFunc(messages, func(a, b message) int { return cmp.Compare(a.published, b.published) })
	return messages
}

func oracleOf(j oracle.Job, messages []message) *oracle.Stream {
	s := j.NewStream()
	s.Watermark = record.Forever
	for _, m := range messages {
		s.AddPublished(m.Event, m.published-wait)
	}
	return s
}

// editCase is a stream that is edited at noon.
type editCase struct {
	earlier, later oracle.Job
	// takesOver is when the update stops the earlier job.
	takesOver int64
	// handover is the one that is expected, and nil for a change in place.
	handover *engine.Handover
}

// run submits both jobs, and runs the second's staged graph with the first's fold before the takeover.
func (c editCase) run(t *testing.T, messages []message, watermarkEvery int) (p *project, said string) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	p = startAtNoon(t, jobFile(c.earlier))
	earlier, err := p.Dataflow.Graph(p.last())
	must(t, err)
	p.behave(standin.Behaviour{TakesOverAt: time.UnixMilli(c.takesOver)})
	said = p.update(jobFile(c.later))
	updated, err := p.Dataflow.Graph(p.last())
	must(t, err)
	feed(t, updated, messages, watermarkEvery)
	splice(t, updated, earlier, c.takesOver)
	counters, err := p.runGraph(p.last(), updated, p.self())
	must(t, err)
	p.behave(standin.Behaviour{Counters: counters})
	return p, said
}

// isEarliers reports whether a window is the earlier definition's.
func (c editCase) isEarliers(row record.Row, messages []message) bool {
	if c.handover == nil {
		return row.End <= deadline
	}
	cut := c.handover.At
	for before := int64(0); cut != before && c.handover.Pause != 0; {
		before = cut
		for _, m := range messages {
			if m.Key == row.Values[0] && m.Time < cut {
				cut = max(cut, m.Time+c.handover.Pause)
			}
		}
	}
	return row.Start < cut
}

// want returns the rows of both definitions, with the later one's columns.
func (c editCase) want(t *testing.T, messages []message) []oracle.Row {
	widened := c.earlier
	widened.Measures = c.later.Measures
	earlier := slices.DeleteFunc(oracleOf(widened, messages).Rows(), func(r oracle.Row) bool {
		return !c.isEarliers(r.Row, messages)
	})
	for _, row := range earlier {
		clear(row.Values[1+len(c.earlier.Measures):])
	}
	later := slices.DeleteFunc(oracleOf(c.later, messages).Rows(), func(r oracle.Row) bool {
		return c.isEarliers(r.Row, messages)
	})
	if len(earlier) == 0 || len(later) == 0 {
		t.Fatalf("the definitions have %d and %d rows", len(earlier), len(later))
	}
	rows := slices.Concat(earlier, later)
	slices.SortStableFunc(rows, func(a, b oracle.Row) int { return strings.Compare(rowID(a.Row), rowID(b.Row)) })
	return rows
}

func rowID(r record.Row) string { return fmt.Sprint(r.Start, r.End, r.Values[0]) }

// view returns the rows that BigQuery shows, in the order of rowID.
func (p *project) view(j oracle.Job) (rows []record.Row) {
	p.Helper()
	columns := "k"
	for i := range j.Measures {
		columns += fmt.Sprint(", m", i)
	}
	_, found, err := p.data.Query(`SELECT unixepoch(window_start, 'subsec') * 1000, unixepoch(window_end, 'subsec') * 1000,
		_events, _partial + 0, ` + columns + ` FROM "web.rows"`)
	must(p.T, err)
	for _, v := range found {
		rows = append(rows, record.Row{
			Start: int64(v[0].Float() + 0.5), End: int64(v[1].Float() + 0.5),
			Events: v[2].Int(), Partial: v[3].Int() == 1, Values: v[4:],
		})
	}
	slices.SortFunc(rows, func(a, b record.Row) int { return strings.Compare(rowID(a), rowID(b)) })
	return rows
}

func (p *project) requireRows(c editCase, messages []message) {
	p.Helper()
	got := p.view(c.later)
	if diff := oracle.Diff(c.want(p.T, messages), got); diff != "" {
		p.Errorf("%s\nthe log has:\n%s", diff, p.log())
	}
	if at := slices.IndexFunc(got, func(r record.Row) bool { return r.Partial }); at >= 0 {
		p.Errorf("a row is partial: %s", oracle.Text(got[at]))
	}
}

func (p *project) log() string {
	const all = `SELECT k, window_start, window_end, _events, _deleted, _run FROM "web.rows_log" ORDER BY 1, 2, _written`
	return strings.Join(p.query(all), "\n")
}

func eachSeed(t *testing.T, name string, test func(*testing.T, oracle.Generator)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) { test(t, oracle.Seed(seed)) })
	}
}

var (
	minutes   = oracle.Window{Type: "fixed", Size: minute}
	counts    = []string{"count()", "sum(n)"}
	more      = []string{"count()", "sum(n)", "max(x)"}
	plain     = oracle.Job{Window: minutes, Measures: counts, Late: minute}
	inTime    = deadline - 20*second
	atSixteen = &engine.Handover{At: deadline + minute}
)

// Here wait is a multiple of the period, so no timer comes after Beam's windows. Prism holds the watermark behind
// those until they expire, so such a timer would see only the last firing.
func TestAnEditedStreamFiresLateOnASeparateWorker(t *testing.T) {
	sliding := oracle.Window{Type: "sliding", Size: minute, Every: wait}
	inWindows := oracle.Job{Window: sliding, Measures: counts, Late: minute}
	paged := oracle.Job{Window: minutes, Measures: counts, Having: true, Late: minute}
	filtered := oracle.Job{Window: sliding, Measures: more, Where: true, Late: minute}
	derived := oracle.Job{Window: sliding, Measures: []string{"count()", "sum(n)", "m0 - m1"}, Late: minute}
	nextStart := &engine.Handover{At: deadline + wait}
	for name, c := range map[string]editCase{
		"a filter and a combiner": {inWindows, filtered, inTime, nextStart},
		"a formula":               {inWindows, derived, inTime, nil},
		"to paged state":          {inWindows, paged, inTime, atSixteen},
		"from paged state":        {paged, filtered, inTime, nextStart},
	} {
		eachSeed(t, name, func(t *testing.T, g oracle.Generator) {
			messages := randomMessages(g, 2*minute)
			p, _ := c.run(t, messages, 4)
			p.requireRows(c, messages)
			corrected := p.query(`SELECT DISTINCT _run FROM "web.rows_log"
				GROUP BY window_start, k, _run HAVING MIN(_events) < MAX(_events)`)
			equal(t, "definitions that corrected a row", len(corrected), len(p.runs(p.last())))
		})
	}
}

func TestEachDefinitionJudgesItsOwnStragglersAndThenFinishes(t *testing.T) {
	c := editCase{plain, oracle.Job{Window: minutes, Measures: counts, Late: 10 * second}, inTime, atSixteen}
	eachSeed(t, "late", func(t *testing.T, g oracle.Generator) {
		messages := randomMessages(g, 2*minute)
		p, _ := c.run(t, messages, 4)
		p.requireRows(c, messages)
		late := int64(0)
		for _, m := range messages {
			owner := c.later
			if m.Time < c.handover.At {
				owner = c.earlier
			}
			late += oracleOf(owner, []message{m}).Tally.Late
		}
		equal(t, "late events", p.query(`SELECT COUNT(*) FROM "web.shop_rejected"`), []string{fmt.Sprintf("[%d]", late)})
		holds(t, p.mullion(0, "status"), "rows: ", "rows (retiring): ")
		holds(t, p.update(jobFile(c.later)), "whose steps are deleted")
	})
}

// Prism may split Beam's own sessions once its watermark moves, so here it moves only at the end.
func TestEditedSessionsOnASeparateWorker(t *testing.T) {
	sessions := func(gap int64) oracle.Job {
		return oracle.Job{Window: oracle.Window{Type: "session", Gap: gap}, Measures: counts, Late: minute}
	}
	handover := &engine.Handover{At: deadline + 20*second, Pause: 20 * second}
	c := editCase{sessions(12 * second), sessions(20 * second), inTime, handover}
	eachSeed(t, "a longer gap", func(t *testing.T, g oracle.Generator) {
		messages := randomMessages(g, wait)
		p, _ := c.run(t, messages, len(messages))
		p.requireRows(c, messages)
		holds(t, p.mullion(0, "status"), "stays until the job is drained")
		equal(t, "a second update says", strings.Contains(p.update(jobFile(c.later)), "Update:"), false)
	})
}

func TestALateUpdateMarksTheRowsThatLackEvents(t *testing.T) {
	c := editCase{plain, oracle.Job{Window: minutes, Measures: more, Late: minute}, deadline + 150*second, atSixteen}
	eachSeed(t, "late", func(t *testing.T, g oracle.Generator) {
		messages := randomMessages(g, minute)
		p, said := c.run(t, messages, 4)
		holds(t, said, "should have taken over by 2026-01-01T12:15:00Z")
		isCut := func(r record.Row) bool { return r.Start >= c.handover.At && r.Start < c.takesOver }
		got := p.view(c.later)
		for _, row := range got {
			equal(t, "partial in "+oracle.Text(row), row.Partial, isCut(row))
		}
		equal(t, "some row is cut", slices.ContainsFunc(got, isCut), true)
		whole := slices.DeleteFunc(c.want(t, messages), func(r oracle.Row) bool { return isCut(r.Row) })
		equal(t, "the other rows", oracle.Diff(whole, slices.DeleteFunc(got, isCut)), "")
	})
}
