package oracle

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/transforms/record"
)

// The oracle is itself held to answers that others have published.
func TestPublishedVectors(t *testing.T) {
	const bids = "5:4 7:2 9:5 11:3 13:1 17:6"
	for _, c := range []struct {
		window      Window
		input, want string
	}{
		{Window{Type: "fixed", Size: 10}, bids, "[0,10) 11 [10,20) 10"},
		{Window{Type: "sliding", Size: 10, Every: 5}, bids, "[0,10) 11 [5,15) 15 [10,20) 10 [15,25) 6"},
		{Window{Type: "cumulative", Size: 10, Every: 2}, bids, "[0,6) 4 [0,8) 6 [0,10) 11 [10,12) 3 [10,14) 4 [10,16) 4 [10,18) 10 [10,20) 10"},
		{Window{Type: "fixed", Size: 10, Offset: 5}, "1 2 5 9 10 11 100", "[-5,5) 2 [5,15) 4 [95,105) 1"},
		{Window{Type: "sliding", Size: 3, Every: 10}, "1 2 3 5 9 10 11 100", "[0,3) 2 [10,13) 2 [100,103) 1"},
		{Window{Type: "session", Gap: 10}, "0 10 101", "[0,10) 1 [10,20) 1 [101,111) 1"},
		{Window{Type: "session", Gap: 10}, "1 15 30 100 101 95 22 10", "[1,40) 5 [95,111) 3"},
		{Window{Type: "session", Gap: 10, MaxLength: 12}, "0 6 12 13", "[0,12) 2 [12,23) 2"},
	} {
		var events []Event
		for word := range strings.FieldsSeq(c.input) {
			at, value := int64(0), 1.0
			_, _ = fmt.Sscanf(word, "%d:%g", &at, &value) // The value may be absent.
			events = append(events, Event{Time: at, X: record.FloatValue(value)})
		}
		var got []string
		for _, r := range (Job{Window: c.window, Measures: []string{"sum(x)"}}).Rows(events) {
			got = append(got, fmt.Sprintf("[%d,%d) %s", r.Start, r.End, r.Values[1]))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %s, want %s", c.window, got, c.want)
		}
	}
}

func TestLocalDays(t *testing.T) {
	for text, hours := range map[string]int64{"2025-03-30T21:59:00Z": 23, "2025-03-30T22:00:00Z": 24, "2025-10-26T22:30:00Z": 25} {
		at, _ := time.Parse(time.RFC3339, text)
		got := Window{Type: "fixed", Size: day, Zone: "Europe/Berlin"}.overlapping(at.UnixMilli(), at.UnixMilli())
		if len(got) != 1 || got[0].end-got[0].start != hours*hour {
			t.Errorf("%s is in %v, want one day of %d hours", text, got, hours)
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
