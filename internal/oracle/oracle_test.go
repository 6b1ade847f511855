package oracle

import (
	"slices"
	"strings"
	"testing"

	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/testkit"
)

func TestOracleGivesTheKnownAnswers(t *testing.T) {
	for _, v := range Vectors {
		var got []string
		for _, row := range v.Job().Rows(Parse(v.Input)[0].Events) {
			got = append(got, testkit.Describe(row.Row))
		}
		if !slices.Equal(got, v.Want) {
			t.Errorf("%s: got %q, want %q", v.Name, got, v.Want)
		}
	}
}

func TestViewAndDiff(t *testing.T) {
	job := Job{Window: Window{Type: "session", Gap: 10}, Measures: []string{"count()"}}
	want := job.Rows([]Event{{Time: 0}, {Time: 5}})
	row := func(end, events int64, deleted bool) record.Row {
		values := []record.Value{{}, record.IntValue(events)}
		return record.Row{End: end, Events: events, Deleted: deleted, Values: values}
	}
	log := []record.Row{row(10, 1, false), row(15, 1, false), row(10, 1, true), row(15, 2, false)}
	if diff := Diff(want, View(log)); diff != "" {
		t.Error(diff)
	}
	for _, lost := range []int{2, 3} {
		if Diff(want, View(slices.Delete(slices.Clone(log), lost, lost+1))) == "" {
			t.Errorf("a log without row %d passed", lost)
		}
	}
}

func TestOracleLooksBack(t *testing.T) {
	fixed := func(seconds int64) Window { return Window{Type: "fixed", Size: 1000 * seconds} }
	increase, mean := []string{"increase(x)"}, []string{"time_weighted_mean(x)"}
	funnel, sequence := []string{"funnel(x > 1, n < 1)"}, []string{"sequence(x, 2)"}
	for name, c := range map[string]struct {
		job         Job
		input, want string
	}{
		"a reset": {Job{Window: fixed(10), Measures: increase}, "1:100 2:110 3:4 4:9", "[0,10) 19"},
		"two windows": {
			Job{Window: fixed(10), Measures: increase}, "1:100 2:110 11:120 12:4", "[0,10) 10, [10,20) 14",
		},
		"a stale prior": {Job{Window: fixed(10), Measures: increase}, "9:1 20:5", "[0,10) 0, [20,30) 0"},
		"a spike":       {Job{Window: fixed(3600), Measures: mean}, "0:10 3240:110", "[0,3600) 20"},
		"a prior holds": {Job{Window: fixed(10), Measures: mean}, "5:2 15:4", "[0,10) 2, [10,20) 3"},
		"no end":        {Job{Window: Window{Type: "global"}, Measures: mean}, "0:2 1:5 3:99", "global 4"},
		"a missed step": {Job{Window: fixed(10), Measures: funnel}, "1:0 2:5 11:0", "[0,10) 1, [10,20) 0"},
		"a sequence":    {Job{Window: fixed(10), Measures: sequence}, "3:1 2:9 2:8 1", "[0,10) [8,9]"},
		"previous, filled": {
			Job{Window: fixed(10), Measures: []string{"sum(x)", "m0 - previous(m0)", "previous(m1)"}, Fill: "zero"},
			"1:3 11:5 31:9", "[0,10) 3 null null, [10,20) 5 2 null, [20,30) 0 -5 2, [30,40) 9 null null",
		},
		"previous, not kept": {
			Job{Window: fixed(10), Measures: []string{"sum(x)", "previous(m0)"}, Having: true},
			"1:1 11:5", "[10,20) 5 1",
		},
	} {
		var got []string
		for _, row := range c.job.Rows(Parse(c.input)[0].Events) {
			row.Values = row.Values[1:]
			got = append(got, testkit.Describe(row.Row))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %s", name, got, c.want)
		}
	}
}

// The property tests draw some hundreds of jobs, so each feature has to be common beside each setting.
func TestGeneratorDrawsEveryFeature(t *testing.T) {
	drawn := map[string]int{}
	for seed := range 500 {
		g := Seed(seed)
		j := g.Enrich(t, g.StreamJob(Shapes[seed%len(Shapes)]))
		for _, feature := range j.Features() {
			for setting, isSet := range settingsOf(j) {
				if isSet {
					drawn[feature+" with "+setting]++
				}
			}
		}
	}
	for _, feature := range Features {
		for setting := range settingsOf(Job{}) {
			if pair := feature + " with " + setting; drawn[pair] < 2 {
				t.Errorf("%s was drawn %d times", pair, drawn[pair])
			}
		}
	}
}

func settingsOf(j Job) map[string]bool {
	return map[string]bool{
		"late": j.Late != 0, "early": j.Early != 0, "fill": j.Fill != "", "having": j.having() != "",
		"top": j.Top != 0, "dedupe": j.Within != 0,
	}
}
