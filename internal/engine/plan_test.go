package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

func baseJob() spec.Aggregation {
	return oracle.Job{Window: oracle.Window{Type: "fixed", Size: 60_000}, Measures: []string{`count_if(s == "a b")`, "sum(x)"}}.Spec()
}

func TestFingerprint(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*spec.Aggregation)
		same   bool
	}{
		"spelling of the window": {func(a *spec.Aggregation) { a.Window.Type, a.Window.Size = "tumbling", "1m" }, true},
		"spaces":                 {func(a *spec.Aggregation) { a.Measures[1].Expr = "sum( x )" }, true},
		"wait":                   {func(a *spec.Aggregation) { a.Wait = "1h" }, true},
		"size":                   {func(a *spec.Aggregation) { a.Window.Size = "2m" }, false},
		"offset":                 {func(a *spec.Aggregation) { a.Window.Offset = "1s" }, false},
		"combiner":               {func(a *spec.Aggregation) { a.Measures[1].Expr = "max(x)" }, false},
		"spaces in text":         {func(a *spec.Aggregation) { a.Measures[0].Expr = `count_if(s == "ab")` }, false},
		"type of a field":        {func(a *spec.Aggregation) { a.Fields["x"] = "decimal" }, false},
		"type of the key":        {func(a *spec.Aggregation) { a.Fields["k"] = "int" }, false},
		"key":                    {func(a *spec.Aggregation) { a.GroupBy = []spec.Column{{Name: "k", Expr: "s"}} }, false},
	} {
		changed := baseJob()
		if c.change(&changed); (compile(t, changed).Fingerprint() == compile(t, baseJob()).Fingerprint()) != c.same {
			t.Errorf("%s: want the same fingerprint: %t", name, c.same)
		}
	}
}

func TestEveryMistakeAtOnce(t *testing.T) {
	a := baseJob()
	a.Where, a.Having, a.Wait, a.Fill, a.Top = "sum(x) > 1", "totl > 1", "-1s", "zeros", spec.Top{N: 1, By: "k"}
	a.Measures = []spec.Column{
		{Name: "total", Expr: "summ(x)"}, {Name: "bare", Expr: "x"}, {Name: "text", Expr: "sum(s)"}, {Name: "p", Expr: "quantile(x, 99)"},
		{Name: "nested", Expr: "max(sum(x))"}, {Name: "arity", Expr: "min_by(x)"}, {Name: "K", Expr: "count()"},
	}
	_, err := engine.Compile(a, engine.Setting{})
	for _, want := range []string{
		"where: sum works on a whole window", `having: "totl" is not a column; did you mean "total"`, "wait: ", `fill: "zeros"`, "top.by: ", `did you mean "sum"`,
		"as in sum(x)", "measures.text: ", "such as 0.99", "measures.nested: ", "write min_by(x, y)", "measures.K: there is already",
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("no %q in:\n%v", want, err)
		}
	}
}

func TestBlockOfANewerVersionIsRefused(t *testing.T) {
	if _, err := finish.Rows(compile(t, baseJob()), [][]byte{{99, 1, 2}}, everything); !strings.Contains(fmt.Sprint(err), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestWrongClockLeavesTheWatermarkAlone(t *testing.T) {
	const now, day = 1_750_000_000_000, 86_400_000
	folder := fold.NewFolder(compile(t, baseJob()))
	for _, at := range []int64{now, now + 400*day, now + 1000, now + 2000} {
		folder.QueueMessage(&record.Message{Data: oracle.Event{Time: at}.JSON(), Published: now + 2000}, 0)
	}
	latest := int64(0)
	folder.FoldQueue()
	for _, seen := range folder.Seen() {
		latest = max(latest, seen.Time)
	}
	if _, rest := folder.Flush(); latest != now+2000 || rest.Tally != (record.Tally{Counted: 3, Malformed: 1}) || !strings.Contains(rest.Rejects[0].Reason, "clock") {
		t.Errorf("the latest time is %d, with %+v", latest, rest)
	}
}

// FuzzMeasure checks that any measure which compiles gives values of its column's type.
func FuzzMeasure(f *testing.F) {
	for _, seed := range append(oracle.Measures(), "round(sum(d * n) / count(*), 2)", "first(other) ?? k", "max(x > 1 ? s : null)", "min(null)",
		`count_if(any(s, . > x) or "a" in s)`, `last(find(other, .a == k).b) - first(x)`, "sum(int(other) + len(s))",
	) {
		f.Add(seed)
	}
	job := oracle.Job{Window: oracle.Window{Type: "fixed", Size: 1000}, Fill: "zero"}
	events := oracle.Seed(1).Events(job.Window, 30, 2)
	f.Fuzz(func(t *testing.T, measure string) {
		job.Measures = []string{measure}
		plan, err := engine.Compile(job.Spec(), engine.Setting{Typed: true})
		if err != nil {
			return
		}
		folder := fold.NewFolder(plan)
		for _, e := range events {
			folder.QueueMessage(&record.Message{Data: e.JSON()}, 0)
		}
		parts, _ := folder.Flush()
		kind := plan.Schema.Measures[0].Kind
		for _, part := range parts {
			rows, _ := oracle.Log(plan.Schema, must(finish.Rows(plan, [][]byte{part.Block}, everything)))
			for _, row := range rows {
				if v := row.Values[1]; !v.IsNull() && v.Kind() != kind && kind != record.Any {
					t.Fatalf("%s has type %s, but gave the %s %s", measure, kind, v.Kind(), v)
				}
			}
		}
	})
}
