package engine_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// measuring returns a job with measures m0, m1 and so on, over all time.
func measuring(measures ...string) spec.Aggregation {
	a := spec.Aggregation{Time: spec.Time{Field: "t", Format: "unix_ms"}, Window: windows.Window{Type: "global"}}
	for i, measure := range measures {
		a.Measures = append(a.Measures, spec.Column{Name: fmt.Sprint("m", i), Expr: measure})
	}
	return a
}

// timed gives each of some members of JSON objects a line, and a time that is later than the last.
func timed(events ...string) (lines string) {
	for i, members := range events {
		lines += fmt.Sprintf(`{"t":%d,%s}`+"\n", i, members)
	}
	return lines
}

// outcome is what a job makes of a file: each row's values in JSON, the reasons of its rejects, and its missing fields.
type outcome struct {
	rows, reasons []string
	missing       error
}

func outcomeOf(t *testing.T, a spec.Aggregation, setting engine.Setting, file string) (o outcome) {
	t.Helper()
	plan, err := engine.Compile(a, setting)
	if err != nil {
		t.Fatal(err)
	}
	folder := fold.NewFolder(plan)
	var ledger record.Batch
	o.rows, ledger = rowsOfFile(plan, folder, file)
	for _, reject := range ledger.Rejects {
		o.reasons = append(o.reasons, reject.Reason)
	}
	var survey read.Survey
	folder.Survey(&survey)
	o.missing = plan.CheckFields(survey)
	return o
}

// rowsOfFile folds a file, and returns the values of each row in JSON.
func rowsOfFile(plan *engine.Plan, folder *fold.Folder, file string) (rows []string, ledger record.Batch) {
	open := func() read.Source { return must(read.Open("events", strings.NewReader(file), plan.Query)) }
	folder.LookAhead(read.NewLookahead(func(_ string, visit func(read.Source) error) error { return visit(open()) }))
	source := open()
	for batch, err := source.Next(nil); err == nil; batch, err = source.Next(nil) {
		folder.FoldChunk(batch, nil)
	}
	parts, ledger := folder.Flush()
	var blocks [][]byte
	for _, part := range parts {
		blocks = append(blocks, part.Block)
	}
	for row := range finish.RowsOf(plan.Schema, must(finish.Rows(plan, blocks, everything))) {
		var values []string
		for _, v := range row.Values {
			values = append(values, string(v.AppendJSON(nil)))
		}
		rows = append(rows, strings.Join(values, " "))
	}
	return rows, ledger
}

// check takes the rows with | between them, and a part of each reject's reason.
func (o outcome) check(t *testing.T, rows string, reasons ...string) {
	t.Helper()
	if got := strings.Join(o.rows, "|"); got != rows || !slices.EqualFunc(o.reasons, reasons, strings.Contains) {
		t.Errorf("got %.300s and %.300q, want %s and %q",
			got, o.reasons[:min(len(o.reasons), 5)], rows, reasons[:min(len(reasons), 5)])
	}
}

// Each line has the fingerprints that state folders hold for a measure, with a file as output and with BigQuery.
func TestStoredFingerprints(t *testing.T) {
	for line := range strings.Lines(string(must(os.ReadFile("testdata/fingerprints.tsv")))) {
		cells := strings.Split(strings.TrimSpace(line), "\t")
		a := countByKey()
		a.Fields = map[string]string{"price": "decimal"}
		a.Measures = []spec.Column{{Name: "m", Expr: cells[2]}}
		for i, want := range cells[:2] {
			plan, err := engine.Compile(a, engine.Setting{Typed: i == 1})
			if err != nil || want != "refused" && plan.Fingerprint() != want {
				t.Errorf("%s, in column %d, has another fingerprint, or %v", cells[2], i+1, err)
			}
		}
	}
}

func TestValuesOfAnyKindTakeTheKindThatIsNeeded(t *testing.T) {
	events := timed(`"x":"oops"`, `"x":"9","page":"/A","ok":"yes","at":1000`, `"x":12.5,"page":"/b","at":7200000`)
	const notANumber = `field "x": "oops" is not a number`
	for _, setting := range []engine.Setting{{}, {Typed: true}} {
		outcomeOf(t, measuring("last(x) - first(x)"), setting, events).check(t, "3.5", notANumber)
		outcomeOf(t, measuring("first(x)", "last(x) ?? 0", "round(m1) / m0 > 1"), setting, events).
			check(t, "9 12.5 true", notANumber)
		a := measuring(`lower(first(page)) + last(page)`, "not first(ok)", "hour(last(at))", "max(t) - first(at)")
		outcomeOf(t, a, setting, events).check(t, `"/a/b" false 2 -0.998`)
	}
}

func TestAnOutputsTypesChangeNoValue(t *testing.T) {
	events := timed(`"page":"/home","n":1,"v":true`, `"page":"/cart","n":"2","v":[1, 2]`)
	a := measuring("first(page)", "count(page)", `last(page) ?? "none"`, "max_by(page, t)", "first(n)", "last(n) > 1",
		"first(v)", "last(v)", `first(t > 0 ? page : v)`)
	for _, setting := range []engine.Setting{{}, {Typed: true}} {
		outcomeOf(t, a, setting, events).check(t, `"/home" 2 "/cart" "/cart" 1 true true [1,2] true`)
	}
}

func TestConstantTimesAreAsFineAsTheyAreWritten(t *testing.T) {
	a := measuring(`count_if(t > "1970-01-01T00:00:00.0005Z")`, `hour("2026-03-02T10:00:00Z", "Asia/Tokyo")`)
	a.Time.Format = "unix_us"
	outcomeOf(t, a, engine.Setting{}, `{"t":400}`+"\n"+`{"t":500}`+"\n"+`{"t":600}`).check(t, "1 19")
}

func TestCastsOfFields(t *testing.T) {
	a := measuring("sum(int(v))", "sum(float(s))", "count()")
	a.Fields = map[string]string{"s": "string"}
	a.DecimalMark = "comma"
	events := timed(`"v":true,"s":"1,5"`, `"v":9007199254740993,"s":"free"`, `"v":"2,9","s":2`, `"v":"many"`)
	outcomeOf(t, a, engine.Setting{}, events).check(t, "9007199254740996 3.5 3", `"many" is not a number`)
}

func TestAFieldMustFitOnlyWhereItsValueMatters(t *testing.T) {
	events := timed(`"k":"temp","v":20.5`, `"k":"door","v":"open"`, `"k":"temp","v":"hot"`, `"k":"wind","v":3`)
	for measure, want := range map[string]string{
		`sum(case when k == "temp" then v end)`:                   "20.5 3",
		`sum(k == "door" ? 1 : v)`:                                "24.5 3",
		`sum(case when k == "door" then 0 when v > 5 then v end)`: "20.5 3",
		`sum(k == "temp" ? v : 0) + sum(k == "wind" ? v : 0)`:     "23.5 3",
		`sum(k != "door" ? (k == "wind" ? 1 : v) : 0)`:            "21.5 3",
		`count_if(k == "temp" and v > 5)`:                         "1 3",
		`count_if(k == "door" or v > 5)`:                          "2 3",
	} {
		t.Run(measure, func(t *testing.T) {
			outcomeOf(t, measuring(measure, "count()"), engine.Setting{}, events).check(t, want, `"hot"`)
		})
	}
	a := measuring(`sum(k == "temp" ? v : 0)`, "sum(v)")
	outcomeOf(t, a, engine.Setting{}, events).check(t, "20.5 23.5", `"open"`, `"hot"`)

	a = measuring(`sum(k == "temp" ? v : 0)`, `last(case k when "door" then string(v) end)`)
	outcomeOf(t, a, engine.Setting{}, events).check(t, `20.5 "open"`, `"hot"`)

	a = measuring("sum(v)")
	a.Where = `k == "temp" and v > 5`
	outcomeOf(t, a, engine.Setting{}, events).check(t, "20.5", `"hot"`)
	a.Where = `k == "door" or v > 5`
	outcomeOf(t, a, engine.Setting{}, events).check(t, "20.5", `"open"`, `"hot"`)
}

func TestListsAndObjectsMustFitOnlyWhereTheyMatter(t *testing.T) {
	events := timed(`"k":"door","v":"open"`, `"k":"gps","v":{"lat":1}`, `"k":"order","v":[{"qty":2}]`,
		`"k":"refund","v":[{"qty":"all"}]`)
	for _, condition := range []string{
		`k == "door" and v == "open"`, `k == "door" and v startsWith "o"`, `k == "order" and any(v, .qty > 1)`,
		`k == "order" and find(v, .qty > 1).qty == 2`, `k == "order" and len(v) == 1`,
	} {
		t.Run(condition, func(t *testing.T) {
			outcomeOf(t, measuring("count_if("+condition+")", "count()"), engine.Setting{}, events).check(t, "1 4")
			a := measuring("count()")
			a.Where = condition
			outcomeOf(t, a, engine.Setting{}, events).check(t, "1")
		})
	}
}

func TestAnAddressInACellIsNoNumber(t *testing.T) {
	const cells = "t,ip,phone,change\n1,192.168.100.200,+4915112345678,+5\n"
	outcomeOf(t, measuring("last(ip)", "last(phone)", "last(change)"), engine.Setting{}, cells).
		check(t, `"192.168.100.200" "+4915112345678" 5`)
}

func TestNotStaysInItsBrackets(t *testing.T) {
	a := measuring("count_if((not b) in (true, false))", "count_if(not b in (true, false))",
		"count_if(any(l, (not .) in (true, false)))", "count_if(any(l, not . in (true, false)))")
	outcomeOf(t, a, engine.Setting{}, timed(`"b":true,"l":[true]`, `"b":false`)).check(t, "2 0 1 0")
}

func TestRemediesOfMeasures(t *testing.T) {
	for measure, want := range map[string]string{
		`sum(a == "u")`:              `write count_if(a == "u")`,
		`mean(a == "u")`:             "int(CONDITION)",
		`last(s || "x")`:             "write +",
		`count_if(d > "02/03/2026")`: "could have the day or the month first",
		`"02/03/2026" <= last(d)`:    "could have the day or the month first",
		"max(t + 3600)":              "one time minus another",
	} {
		if _, err := engine.Compile(measuring(measure), engine.Setting{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %s", measure, err, want)
		}
	}
}
