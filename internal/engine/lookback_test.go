package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// readingsAt takes pairs of a time in seconds and a value of x.
func readingsAt(pairs ...int64) (lines string) {
	for i := 0; i < len(pairs); i += 2 {
		lines += fmt.Sprintf(`{"t":%d,"x":%d}`+"\n", 1000*pairs[i], pairs[i+1])
	}
	return lines
}

func TestLookingBack(t *testing.T) {
	var (
		fixed      = windows.Window{Type: "fixed", Size: "10s"}
		sliding    = windows.Window{Type: "sliding", Size: "10s", Every: "5s"}
		gapped     = windows.Window{Type: "sliding", Size: "10s", Every: "15s"}
		cumulative = windows.Window{Type: "cumulative", Size: "10s", Every: "5s"}
		session    = windows.Window{Type: "session", Gap: "10s"}
		global     = windows.Window{Type: "global"}
	)
	for _, c := range []struct {
		name     string
		window   windows.Window
		fill     string
		measures string
		lines    string
		want     string
	}{
		{"a prior is one length old at most", fixed, "", "increase(x)", readingsAt(0, 1, 10, 3, 30, 9), "0|2|0"},
		{"a prior comes before a fall at the start", fixed, "", "increase(x)", readingsAt(9, 100, 10, 4), "0|4"},
		{"a prior alone", fixed, "", "increase(x); time_weighted_mean(x)", readingsAt(9, 7) + `{"t":15000}`, "0 7|0 7"},
		{"a prior holds from the start", fixed, "", "time_weighted_mean(x)", readingsAt(5, 10, 18, 60), "10|20"},
		{"sliding", sliding, "", "increase(x)", readingsAt(0, 1, 5, 3, 10, 7), "0|2|6|4"},
		{"an event between windows is no prior", gapped, "", "increase(x)", readingsAt(6, 1, 12, 50, 15, 4), "0|3"},
		{"a longer window looks further", cumulative, "", "increase(x)", readingsAt(2, 1, 11, 5), "0|0|0|4"},
		{"sessions", session, "", "increase(x); time_weighted_mean(x)", readingsAt(0, 1, 5, 4, 15, 9), "3 3|0 9"},
		{"global", global, "", "time_weighted_mean(x); window_end", readingsAt(0, 1, 5, 4), "1 null"},
		{
			"previous of previous", fixed, "", "sum(x); m0 - previous(m0); previous(m1)",
			readingsAt(0, 1, 10, 3, 20, 9, 40, 2), "1 null null|3 2 null|9 6 2|2 null null",
		},
		{"previous of an expression", fixed, "", "previous(sum(x) * 2)", readingsAt(0, 1, 10, 3), "null|2"},
		{"previous crosses a period", cumulative, "", "previous(sum(x))", readingsAt(0, 1, 5, 2, 10, 9), "null|1|3|9"},
		{
			"fill with zero", fixed, "zero", "sum(x); m0 - previous(m0); m1 * 2; m0 + 1",
			readingsAt(0, 5, 30, 1), "5 null null 6|0 -5 -10 0|0 null null 0|1 null null 2",
		},
		{
			"fill with the row before", fixed, "previous", "sum(x); m0 - previous(m0); window_end - max(t)",
			readingsAt(0, 5, 30, 1), "5 null 10|5 0 20|5 null 30|1 null 10",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := measuring(strings.Split(c.measures, "; ")...)
			a.Window = c.window
			a.Fill = c.fill
			outcomeOf(t, a, engine.Setting{}, c.lines).check(t, c.want)
		})
	}
}

func TestPreviousStepsOverASkippedDay(t *testing.T) {
	a := measuring("previous(sum(x))")
	a.Window = windows.Window{Type: "fixed", Size: "1d", Zone: "Pacific/Apia"}
	jump := time.Date(2011, time.December, 30, 10, 0, 0, 0, time.UTC).Unix()
	outcomeOf(t, a, engine.Setting{}, readingsAt(jump-1, 5, jump, 7)).check(t, "null|5")
}

func TestMistakesInLookingBack(t *testing.T) {
	measures := func(texts ...string) func(*spec.Aggregation) {
		return func(a *spec.Aggregation) { a.Measures = measuring(texts...).Measures }
	}
	window := func(w windows.Window) func(*spec.Aggregation) {
		return func(a *spec.Aggregation) { a.Window = w }
	}
	for want, change := range map[string]func(*spec.Aggregation){
		`"m0" cannot look back at itself`:        measures("count() + previous(m0)"),
		"move it before this one":                measures("previous(m1)", "count()"),
		"as in previous(last(x))":                measures("previous(x)"),
		`"k" is a key`:                           measures("previous(k)"),
		"previous(previous(MEASURE))":            measures("previous(count(), 2)"),
		"not inside another combiner":            measures("sum(previous(x))"),
		"[string]; check the types under fields": measures("increase(s)"),
		"int(CONDITION)":                         measures("time_weighted_mean(x > 1)"),
		"use it in measures or having":           func(a *spec.Aggregation) { a.Where = "previous(x) > 1" },
		"sessions do not follow":                 window(windows.Sessions(time.Minute)),
		"only one global window":                 window(windows.Window{Type: "global"}),
	} {
		a := measuring("previous(count())")
		a.Window = windows.Window{Type: "fixed", Size: "1m"}
		a.GroupBy = []spec.Column{{Name: "k", Expr: "k"}}
		a.Fields = map[string]string{"s": "string"}
		change(&a)
		if _, err := engine.Compile(a, engine.Setting{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
