package oracle

import (
	"slices"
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
	want := Job{Window: Window{Type: "session", Gap: 10}, Measures: []string{"count()"}}.Rows([]Event{{Time: 0}, {Time: 5}})
	row := func(end, events int64, deleted bool) record.Row {
		return record.Row{End: end, Events: events, Deleted: deleted, Values: []record.Value{{}, record.IntValue(events)}}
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
