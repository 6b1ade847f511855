package jobtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
)

// expectation is one of a test's lists, beside what the job gave.
type expectation struct {
	// key is rows or rejected. aggregation is empty in a job that has only one.
	key, aggregation string
	columns          []string
	// usual is how many of the columns are written if the test names none.
	usual int
	want  []map[string]json.RawMessage
	got   [][]record.Value
}

// path leads from the test to the list.
func (e *expectation) path() string { return strings.TrimSuffix(e.key+"."+e.aggregation, ".") }

func expectations(test job.Test, trials []trial) (all []expectation) {
	for _, t := range trials {
		name := t.job.AggregationName()
		rows, rejected := test.Rows, test.Rejected
		if name != "" {
			rows, rejected = test.RowsOf[name], test.RejectedOf[name]
		}
		if _, hasRows := test.RowsOf[name]; hasRows || namesNone(test) {
			all = append(all, expectedRows(name, rows, t.outcome))
		}
		all = append(all, expectedRejects(name, rejected, t.outcome))
	}
	return all
}

func expectedRows(aggregation string, items []job.Object, o pipelines.Outcome) expectation {
	usual := record.Names(append(record.WindowColumns(), o.Schema.Columns()...))
	e := expectation{
		key: "rows", aggregation: aggregation,
		columns: append(usual, record.EventsColumn), usual: len(usual), want: membersOfEach(items),
	}
	for _, row := range o.Rows {
		start, end := row.Bounds()
		values := slices.Concat([]record.Value{start, end}, row.Values)
		e.got = append(e.got, append(values, record.IntValue(row.Events)))
	}
	return e
}

func expectedRejects(aggregation string, items []job.Object, o pipelines.Outcome) expectation {
	e := expectation{
		key: "rejected", aggregation: aggregation,
		columns: []string{"cause", "reason"}, usual: 1, want: membersOfEach(items),
	}
	for _, r := range o.Rejects {
		e.got = append(e.got, []record.Value{record.StringValue(r.Cause), record.StringValue(r.Reason)})
	}
	return e
}

func membersOfEach(items []job.Object) (each []map[string]json.RawMessage) {
	for _, item := range items {
		each = append(each, membersOf(item))
	}
	return each
}

// membersOf returns nil for anything but a map.
func membersOf(item job.Object) (members map[string]json.RawMessage) {
	_ = json.Unmarshal([]byte(item), &members)
	return members
}

// jsonText returns a string's text, and any other value as it is written.
func jsonText(value json.RawMessage) string {
	text := string(value)
	_ = json.Unmarshal(value, &text)
	return text
}

func (e *expectation) fits(want map[string]json.RawMessage, got []record.Value) bool {
	for name, value := range want {
		i := slices.Index(e.columns, name)
		if i < 0 {
			return false
		}
		isPartOfReason := e.key == "rejected" && name == "reason" && strings.Contains(got[i].Text(), jsonText(value))
		if !isPartOfReason && !sameValue(value, got[i]) {
			return false
		}
	}
	return true
}

// sameValue lets 1.50 stand for 1.5, a time be in any zone, and 7 stand for the key "7".
func sameValue(want json.RawMessage, got record.Value) bool {
	switch text := jsonText(want); {
	case got.IsNull() || string(want) == "null":
		return got.IsNull() && string(want) == "null"
	case got.Kind().Numeric():
		x, ok := new(big.Rat).SetString(text)
		y, _ := new(big.Rat).SetString(got.String())
		return ok && x.Cmp(y) == 0
	case got.Kind() == record.Timestamp:
		clock, _ := timeformat.NewClock("", time.UTC) // The default format cannot be refused.
		at, err := clock.Read(text)
		return err == nil && at == got
	case got.Kind() == record.JSON:
		var x, y any
		err := errors.Join(json.Unmarshal([]byte(text), &x), json.Unmarshal([]byte(got.Text()), &y))
		return err == nil && reflect.DeepEqual(x, y)
	default:
		return text == got.String()
	}
}

// unmatched pairs as many items as it can, in any order, and returns the positions of those that are left.
func (e *expectation) unmatched() (missing, extra []int) {
	taker := slices.Repeat([]int{-1}, len(e.got))
	var place func(want int, tried []bool) bool
	place = func(want int, tried []bool) bool {
		for i, got := range e.got {
			if tried[i] || !e.fits(e.want[want], got) {
				continue
			}
			tried[i] = true
			// An item that names few columns may fit several, so it gives way to one that fits only its own.
			if taker[i] < 0 || place(taker[i], tried) {
				taker[i] = want
				return true
			}
		}
		return false
	}
	for i := range e.want {
		if !place(i, make([]bool, len(e.got))) {
			missing = append(missing, i)
		}
	}
	for i, want := range taker {
		if want < 0 {
			extra = append(extra, i)
		}
	}
	return missing, extra
}

// differences returns the lines of a diff, or none if the test passes.
func differences(test job.Test, trials []trial) (lines []string) {
	for _, e := range expectations(test, trials) {
		missing, extra := e.unmatched()
		if len(missing)+len(extra) > 0 {
			counts := fmt.Sprintf("expected %d, got %d, %d alike", len(e.want), len(e.got), len(e.got)-len(extra))
			lines = append(lines, e.path()+": "+counts)
		}
		for i := range max(len(missing), len(extra)) {
			if i < len(missing) {
				lines = append(lines, "- "+e.wanted(missing[i]))
			}
			if i < len(extra) {
				lines = append(lines, "+ "+e.written(extra[i]))
			}
		}
	}
	return lines
}

func (e *expectation) wanted(i int) string {
	var members []string
	for _, name := range e.columns {
		if value, ok := e.want[i][name]; ok {
			members = append(members, name+": "+yamlValue(value))
		}
	}
	text := "{" + strings.Join(members, ", ") + "}"
	for _, name := range slices.Sorted(maps.Keys(e.want[i])) {
		if !slices.Contains(e.columns, name) {
			text += fmt.Sprintf(" and %q, which is not a column; %s", name, mistake.Suggest(name, e.columns))
		}
	}
	return text
}

// written returns what the job gave as a test would write it, with the columns that the test names.
func (e *expectation) written(i int) string {
	named, known := map[string]bool{}, 0
	for _, want := range e.want {
		for name := range want {
			named[name] = true
		}
	}
	for _, name := range e.columns {
		if named[name] {
			known++
		}
	}
	var members []string
	for n, name := range e.columns {
		if named[name] || n < e.usual && (known == 0 || known < len(named)) { // A column may have been renamed.
			members = append(members, name+": "+yamlValue(e.got[i][n].AppendJSON(nil)))
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

var (
	needsNoQuotes = regexp.MustCompile(`^"([A-Za-z/][\w./-]*|\d{4}-[\dT:.-]+Z)"$`)
	needsQuotes   = regexp.MustCompile(`(?i)^"(null|true|false)"$`)
)

// yamlValue relies on JSON being YAML. It spells a dollar so that no variable is read.
func yamlValue(value []byte) string {
	if needsNoQuotes.Match(value) && !needsQuotes.Match(value) {
		return jsonText(value)
	}
	return strings.ReplaceAll(string(value), "${", `\u0024{`)
}
