package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

func TestUndeclaredTimesCompareAsTimes(t *testing.T) {
	events := timed(`"s":"2026-03-02T09:00:00Z","l":[{"at":"2026-03-02T00:30:00Z"}]`,
		`"s":"2026-03-02T09:00:00-04:00","l":[{"at":"2026-03-02T01:30:00Z"}]`)
	a := measuring(`count_if(s > "2026-03-02 12:00:00")`, `count_if("2026-03-02 12:00" > (s ?? l[0].at))`,
		`count_if(any(l, .at > "2026-03-02 01:00:00"))`, `count_if(s in ("2026-03-02 13:00", "x"))`,
		`first(s) < "2026-03-02 12:00"`, `count_if(string(s) > "2026-03-02 12:00:00")`)
	for _, setting := range []engine.Setting{{}, {Typed: true}} {
		outcomeOf(t, a, setting, events).check(t, "1 1 1 1 true 2")
	}

	a = measuring(`count_if(s > "2026-03-02 09:30")`)
	a.Time.Zone = "Europe/Berlin"
	outcomeOf(t, a, engine.Setting{}, events).check(t, "2")

	a = measuring(`count_if(day == "2026-03-02")`, `count_if(version > "2026-01")`)
	events = timed(`"day":"2026-03-02","version":"2026-02"`, `"day":"soon","version":"2025-12"`)
	outcomeOf(t, a, engine.Setting{}, events).check(t, "1 1")
}

func TestAValueThatIsNoTimeIsNeverOrderedAsText(t *testing.T) {
	a := measuring(`count_if(d > "2026-03-01")`, "count()")
	settled := timed(`"d":"02/03/2026"`, `"d":"28/02/2026"`, `"d":"-"`)
	outcomeOf(t, a, engine.Setting{}, settled).check(t, "1 3")
	unsettled := timed(`"d":"02/03/2026"`, `"d":"soon"`, `"d":"2026-03-02 10:00 PST"`, `"d":"2026-03-02"`)
	outcomeOf(t, a, engine.Setting{}, unsettled).check(t, "1 1", "no date in the file tells", `"soon"`, `PST`)

	const dayOrMonth, unreadable = "could have the day or the month first", "cannot be read as one"
	for _, measure := range []string{`count_if("2026-03-01" < (d ?? e))`, `int(last(d) > "2026-03-01")`} {
		outcomeOf(t, measuring(measure), engine.Setting{}, unsettled).check(t, "1", dayOrMonth, unreadable, unreadable)
	}
	for _, measure := range []string{`count_if(d == "2026-03-02")`, `count_if(d in ("2026-03-02", "x"))`} {
		outcomeOf(t, measuring(measure, "count()"), engine.Setting{}, unsettled).check(t, "1 2", dayOrMonth, unreadable)
	}

	a = measuring("count()")
	a.GroupBy = spec.Keys("d")
	a.Having = `d > "2026-03-01"`
	outcomeOf(t, a, engine.Setting{}, unsettled).check(t, `"2026-03-02" 1`, dayOrMonth, unreadable, unreadable)
	a.Fields = map[string]string{"d": "string"}
	outcomeOf(t, a, engine.Setting{}, settled).check(t, `"28/02/2026" 1`)
}

func TestMaxByOrdersWhatATextMeans(t *testing.T) {
	a := measuring("min_by(x, y)", "max_by(x, y)")
	for _, pair := range [][2]string{
		{"9", "10"}, {"a", "b"}, {"2026-03-02T10:00:00+05:00", "2026-03-02T09:00:00Z"},
		{"2026-03-02T10:00:05Z", "2026-03-02T10:00:05.5Z"}, {"31.1.2026", "2 Feb 2026"},
		{"March 2, 2026", "April 1, 2026"}, {"100", "0101"}, {"099", "100"}, {"9,5", "10,5"}, {"+9", "10"},
	} {
		events := timed(`"x":"less","y":"`+pair[0]+`"`, `"x":"more","y":"`+pair[1]+`"`)
		outcomeOf(t, a, engine.Setting{}, events).check(t, `"less" "more"`)
	}
	events := timed(`"x":1,"y":""`, `"x":2,"y":"2026-03-02"`, `"x":3,"y":"NA"`)
	outcomeOf(t, a, engine.Setting{}, events).check(t, "2 2")
	outcomeOf(t, a, engine.Setting{}, "t,x,y\n1,1,9\n2,2,\"1,234\"\n").check(t, "1 1", "set decimal_mark")
	events = timed(`"x":1,"y":"9"`, `"x":2,"y":"10"`, `"x":3,"y":"02/03/2026"`)
	outcomeOf(t, a, engine.Setting{}, events).check(t, "1 2", "could have the day or the month first")
	a.Fields = map[string]string{"y": "string"}
	outcomeOf(t, a, engine.Setting{}, events).check(t, "3 1")
}

func TestTextsThatWereStoredAsWrittenGetTheirRanks(t *testing.T) {
	a := measuring("count()", "min_by(x, y)", "max_by(x, y)", "last(x)")
	plan := must(engine.Compile(a, engine.Setting{}))
	a.Fields = map[string]string{"y": "string"}
	asWritten := must(engine.Compile(a, engine.Setting{}))
	blockOf := func(plan *engine.Plan, x, y string) []byte {
		folder := fold.NewFolder(plan)
		folder.QueueMessage(&record.Message{Data: fmt.Appendf(nil, `{"t":1,"x":%q,"y":%q}`, x, y)}, 0)
		parts, _ := folder.Flush()
		return parts[0].Block
	}
	for _, pair := range [][2]string{{"9", "10"}, {"2026-03-02 09:00", "2026-03-02 10:00"}} {
		blocks := [][]byte{blockOf(plan, "less", pair[0]), plan.WithRanks(blockOf(asWritten, "more", pair[1]))}
		batches := must(finish.Rows(plan, blocks, finish.Windows(-record.Forever, record.Forever)))
		var got string
		for row := range finish.RowsOf(plan.Schema, batches) {
			got += fmt.Sprint(row.Values)
		}
		if got != "[2 less more more]" {
			t.Errorf("%q gave %s", pair, got)
		}
	}
}

func TestAPublishTimeShowsThatACountIsInALargerUnit(t *testing.T) {
	const published = 1772445605_000
	folder := fold.NewFolder(must(engine.Compile(measuring("count()"), engine.Setting{})))
	for _, count := range []int64{published, published / 1000, 1_000_000_000} {
		folder.QueueMessage(&record.Message{Data: fmt.Appendf(nil, `{"t":%d}`, count), Published: published}, published)
	}
	_, ledger := folder.Flush()
	if ledger.Tally.Counted != 2 || !strings.Contains(ledger.Rejects[0].Reason, "would be in 2026 as unix_s") {
		t.Errorf("got %+v", ledger)
	}
}

func TestAWindowsBoundsAreOnItsOwnClock(t *testing.T) {
	a := measuring("date(window_start)", "window_end", "hour(m1)", `hour(window_start, "UTC")`)
	a.Time = spec.Time{Field: "t"}
	a.Window = windows.Window{Type: "fixed", Size: "1d", Zone: "Asia/Tokyo"}
	outcomeOf(t, a, engine.Setting{}, "t,k\n2026-03-02 10:00,a\n").check(t, `"2026-03-02" "2026-03-02T15:00:00Z" 0 15`)
}

func TestOnlyTheEventsOwnTimeIsHeldToTheFormat(t *testing.T) {
	a := measuring("max(_published - t)", "max(t - created)", "max(weekday(d))")
	const events = `{"t":1772445600000,"_published":"2026-03-02T10:00:05Z","created":"2026-03-02T09:59:00Z","d":"2026-03-03"}
{"t":1772445600000,"created":1772445599000}
{"t":1772445600000,"created":"soon"}
{"t":"2026-03-02T10:00:00Z"}`
	outcomeOf(t, a, engine.Setting{}, events).check(t, "5 60 2", `field "created"`, `field "t"`)

	a = measuring("sum(t - created)")
	a.Time.Format = "%Y-%d-%m %H:%M"
	const cells = "t,created\n2026-02-03 10:00,2026-02-03 09:59\n2026-02-03 10:00,2026-03-02T09:59:59Z\n"
	outcomeOf(t, a, engine.Setting{}, cells).check(t, "61")
}

func TestATimeThatIsMeasuredAsksForItsType(t *testing.T) {
	events := timed(`"s":"2026-03-02T09:00:00Z"`, `"s":"2026-03-02"`, `"s":"13/03/2026"`, `"s":"order 12345"`, `"s":1`)
	for measure, want := range map[string]string{"max(s)": "1", "sum(s - s)": "0", "last(s) - first(s)": "0"} {
		outcomeOf(t, measuring(measure), engine.Setting{}, events).
			check(t, want, "as a timestamp", "as a timestamp", "as a timestamp", "as a string")
	}
}

func TestCalendarFunctionsAreInTheJobsZone(t *testing.T) {
	a := measuring("max(hour(t))", "last(date(d))", "weekday(max(t))", `max(hour(t, "UTC"))`)
	a.Time = spec.Time{Field: "t", Zone: "Europe/Berlin"}
	outcomeOf(t, a, engine.Setting{}, "t,d\n2026-03-02 00:30,2026-03-02\n").check(t, `0 "2026-03-02" 1 23`)
}

func TestGMTWithAnOffset(t *testing.T) {
	for _, written := range []string{
		"2026-03-02 11:00:05 GMT+1", "2026-03-02 06:30:05 UTC-3:30", "2026-03-02 11:00:05 GMT+01:00",
		"Mon, 02 Mar 2026 11:00:05 GMT+1", "March 2, 2026 2:00 AM GMT-8",
	} {
		outcomeOf(t, measuring("max(hour(s))"), engine.Setting{}, timed(`"s":"`+written+`"`)).check(t, "10")
	}
}
