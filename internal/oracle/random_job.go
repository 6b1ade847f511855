package oracle

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/transforms/record"
)

// Job returns a job for files, with a window of one of the Shapes and some of every setting but those of Enrich.
func (g Generator) Job(shape string) Job {
	j := Job{Window: g.Window(shape), Where: g.IntN(4) == 0, Having: g.IntN(4) == 0}
	j.Measures = []string{oneOf(g, "count()", "sum(x)", "min(x)", "sum(d)")}
	for range g.IntN(6) {
		j.Measures = append(j.Measures, oneOf(g, Measures()...))
	}
	if g.IntN(4) == 0 {
		j.Within = 1 + g.Int64N(3*j.Window.Step())
	}
	if j.Window.Type != "session" && g.IntN(4) == 0 {
		j.Top = 1 + g.IntN(3)
	}
	if j.Window.hasSteps() && g.IntN(3) == 0 {
		j.Fill = oneOf(g, "zero", "previous")
		j.FillLimit = oneOf(g, 0, 1, 2, 5)
		if j.Window.Step() == 40*minute { // Whether a window that the clocks skip uses up the limit is left open.
			j.FillLimit = 0
		}
	}
	g.addOrder(&j)
	g.addFormulas(&j)
	j.Rank = j.Top != 0 && g.IntN(2) == 0
	return j
}

// addOrder gives some jobs measures that depend on the order of events.
func (g Generator) addOrder(j *Job) {
	for _, name := range []string{"funnel", "sequence", "increase", "time_weighted_mean"} {
		calls := measuresWhere(func(text string) bool { return strings.HasPrefix(text, name+"(") && !needsTable(text) })
		if g.IntN(5) > 0 {
			continue
		}
		j.Measures = append(j.Measures, oneOf(g, calls...))
		if j.Top != 0 && (name == "funnel" || name == "increase") && g.IntN(2) == 0 {
			j.By = len(j.Measures) - 1
		}
	}
}

// addFormulas gives some jobs the window's bounds and previous, in measures and in having.
func (g Generator) addFormulas(j *Job) {
	add := func(text string) (column string) {
		j.Measures = append(j.Measures, text)
		return columnName(len(j.Measures) - 1)
	}
	if g.IntN(5) == 0 {
		add(oneOf(g, "window_start", "window_end", "window_end - window_start"))
	}
	if g.IntN(10) == 0 {
		j.HavingAlso = "window_end - window_start > count()"
	}
	if !j.Window.hasSteps() {
		return
	}
	if g.IntN(4) == 0 {
		column := oneOf(g, columnName(g.IntN(len(j.Measures))), "count()", "sum(n)", "last(s)", "increase(x)")
		for range oneOf(g, 1, 1, 2, 3) {
			column = add("previous(" + column + ")")
		}
	}
	if g.IntN(6) == 0 {
		change := add("m0 - previous(m0)")
		add(oneOf(g, change+" ?? m0", "previous("+change+")", "count() - previous(count())"))
		if j.Top != 0 {
			j.By = len(j.Measures) - 1 - g.IntN(2)
		}
	}
	if g.IntN(6) == 0 {
		j.HavingAlso = oneOf(g, "m0 > previous(m0)", "previous(count()) is null", "previous(max(x)) > min(x)")
	}
}

// StreamJob is Job with, in some, early and late.
func (g Generator) StreamJob(shape string) Job {
	j := g.Job(shape)
	if g.IntN(2) == 0 {
		j.Late = 1 + g.Int64N(4*j.Window.Step())
	}
	if g.IntN(3) == 0 || shape == "global" {
		j.Early = 1000
	}
	return j
}

// StreamJobs returns jobs that suit the same events, since their steps are alike. The first has the shape.
func (g Generator) StreamJobs(shape string, count int) []Job {
	jobs := []Job{g.StreamJob(shape)}
	step := jobs[0].Window.Step()
	for len(jobs) < count {
		j := g.StreamJob(oneOf(g, Shapes...))
		if j.Window.Step() <= 8*step && step <= 8*j.Window.Step() {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// Enrich gives some jobs a lookup, whose file lasts as long as the test, and some a second key, which needs ViewOf.
func (g Generator) Enrich(t testing.TB, j Job) Job {
	if g.IntN(3) == 0 {
		table := oneOf(g, Table{Code: "s"}, Table{Code: "k"}, Table{ByNumber: true}, Table{Code: "k", ByNumber: true})
		table.Path = filepath.Join(t.TempDir(), "items.jsonl")
		j.Table = g.Changed(t, &table)
		j.WhereItem = g.IntN(4) == 0
		j.Measures = slices.Clone(j.Measures)
		for range 1 + g.IntN(2) {
			j.Measures = append(j.Measures, oneOf(g, measuresWhere(needsTable)...))
		}
	}
	if g.IntN(4) == 0 || j.Top != 0 && g.IntN(2) == 0 {
		j.SecondKey = "y > 1"
		if j.Table != nil {
			j.SecondKey = "item.kind"
		}
		if j.Top != 0 {
			j.Per = oneOf(g, nil, []string{"g"}, []string{"g"}, []string{"g"}, []string{"k"})
		}
	}
	return j
}

// Changed returns the table with new rows, and replaces its file. Some events match no row.
func (g Generator) Changed(t testing.TB, old *Table) *Table {
	codes, numbers := []record.Value{{}}, []record.Value{{}}
	for i := 0; old.Code != "" && i < len(awkwardText); i++ {
		codes = append(codes, record.StringValue(awkwardText[i]))
	}
	for n := int64(-2); old.ByNumber && n < 5; n++ {
		numbers = append(numbers, record.IntValue(n))
	}
	table := *old
	table.Items = nil
	for _, code := range codes {
		for _, number := range numbers {
			table.Items = append(table.Items, Item{
				Code:   code,
				Number: number,
				Kind:   g.nullable(record.StringValue(oneOf(g, "tool", "toy"))),
				Weight: g.nullable(record.FloatValue(float64(g.IntN(40)-5) / 10)),
				Price:  g.nullable(record.DecimalValue(udecimal.MustFromInt64(g.Int64N(2000), 2))),
			})
		}
	}
	g.Shuffle(len(table.Items), func(a, b int) { table.Items[a], table.Items[b] = table.Items[b], table.Items[a] })
	table.Items = table.Items[:len(table.Items)*3/4]
	if err := os.WriteFile(table.Path, table.Lines(), 0o600); err != nil {
		t.Fatal(err)
	}
	return &table
}

func columnName(measure int) string { return fmt.Sprint("m", measure) }
