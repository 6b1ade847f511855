// Package oracle works out, slowly and plainly, the rows that a job must give.
// It shares no arithmetic with the fold, so tests can hold one to the other:
//
//	job := oracle.Job{Window: oracle.Window{Type: "fixed", Size: 10_000}, Measures: []string{"count()", "sum(x)"}}
//	// Run job.Spec() over oracle.Lines(events), and gather every row written as log.
//	diff := oracle.Diff(job.Rows(events), oracle.View(log))
package oracle

import (
	"slices"
	"strings"

	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

// Job is an aggregation of Events, grouped by k. Lengths of time are in milliseconds.
type Job struct {
	Window Window
	// SecondKey, if not empty, is the group column g: "y > 1" or "item.kind".
	SecondKey string
	// Measures holds combiner calls, and formulas such as "m0 - previous(m0)". Their columns are m0, m1 and so on.
	Measures []string
	// Where counts only the events with y >= 0.
	Where bool
	// Table, if not nil, is a lookup. WhereItem counts only the events with item.weight > 0.
	Table     *Table
	WhereItem bool
	// Within, if not zero, dedupes by id.
	Within    int64
	Fill      string
	FillLimit int
	// Having keeps only the rows with m0 > 1, and HavingAlso those for which a formula is true.
	Having     bool
	HavingAlso string
	// Top, if not zero, keeps that many groups of each window, by the measure at the index By.
	Top, By int
	// Per names key columns, and Rank asks for the column position.
	Per  []string
	Rank bool

	Early, Late int64
}

// Spec returns the job as Mullion takes it. Its wait is zero.
func (j Job) Spec() spec.Aggregation {
	a := spec.Aggregation{
		Time: spec.Time{Field: "t", Format: "unix_ms"}, Window: j.Window.spec(), GroupBy: spec.Keys("k"),
		Fields: map[string]string{"x": "float", "y": "float", "n": "int", "d": "decimal", "s": "string"},
		Fill:   j.Fill, FillLimit: j.FillLimit, Wait: "0s", Early: duration(j.Early, 0), Late: duration(j.Late, 0),
	}
	for i, text := range j.Measures {
		a.Measures = append(a.Measures, spec.Column{Name: columnName(i), Expr: text})
	}
	if j.SecondKey != "" {
		a.GroupBy = append(a.GroupBy, spec.Column{Name: "g", Expr: j.SecondKey})
	}
	if j.Table != nil {
		a.Lookups = map[string]spec.Lookup{"item": j.Table.spec()}
		a.Fields["item.price"] = "decimal"
	}
	a.Where = j.where()
	if j.Within != 0 {
		a.Dedupe = spec.Dedupe{Field: "id", Within: duration(j.Within, 0)}
	}
	a.Having = j.having()
	if j.Top != 0 {
		a.Top = spec.Top{N: j.Top, By: columnName(j.By), Per: j.Per}
	}
	if j.Rank {
		a.Top.Rank = "position"
	}
	return a
}

func (j Job) where() string {
	var conditions []string
	if j.Where {
		conditions = append(conditions, "y >= 0")
	}
	if j.WhereItem {
		conditions = append(conditions, "item.weight > 0")
	}
	return strings.Join(conditions, " and ")
}

func (j Job) filters(e Event) bool {
	return j.Where && (e.Y.IsNull() || e.Y.Float() < 0) || j.WhereItem && !above(itemWeight, 0)(e)
}

func (j Job) having() string {
	var conditions []string
	if j.Having {
		conditions = append(conditions, "m0 > 1")
	}
	if j.HavingAlso != "" {
		conditions = append(conditions, j.HavingAlso)
	}
	return strings.Join(conditions, " and ")
}

// keys returns how many group columns there are.
func (j Job) keys() int {
	if j.SecondKey == "" {
		return 1
	}
	return 2
}

func (j Job) keyOf(e Event) [2]record.Value {
	switch j.SecondKey {
	case "y > 1":
		return [2]record.Value{e.Key, greater(e.Y, record.IntValue(1))}
	case "item.kind":
		return [2]record.Value{e.Key, e.item.Kind}
	}
	return [2]record.Value{e.Key}
}

// Row is a row that a job must give. Its values begin with the key.
type Row struct {
	record.Row
	// slack is how far off each value may be.
	slack []float64
}

// Rows returns the rows of a file of events, sorted by window and key.
func (j Job) Rows(events []Event) []Row {
	s := j.NewStream()
	s.Add(events...)
	return s.Rows()
}

// arrival is an event, and the end of the last window that took no more when it came.
type arrival struct {
	Event
	expired int64
}

func (j Job) rows(events []arrival, watermark int64) (rows []Row) {
	byKey := map[[2]record.Value][]arrival{}
	latest := watermark - 1
	for _, e := range events {
		key := j.keyOf(e.Event)
		byKey[key] = append(byKey[key], e)
		latest = max(latest, e.Time)
	}
	having := j.having()
	for key, own := range byKey {
		h := &history{job: j, key: key[:j.keys()], arrivals: own, members: j.Window.assign(own)}
		for _, d := range h.drafts(latest) {
			if having == "" || d.evaluate(having).value.Bool() {
				rows = append(rows, d.row())
			}
		}
	}
	if j.Top != 0 {
		rows = j.top(rows)
	}
	slices.SortFunc(rows, func(a, b Row) int { return compareRows(j.keys(), a.Row, b.Row) })
	return rows
}
