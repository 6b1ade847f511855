package jobtest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/jobplans"
	"github.com/mullion/mullion/internal/lookup"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/spec"
)

// trial is a test of one aggregation.
type trial struct {
	job      *job.Job
	arrivals []pipelines.Arrival
	tables   []pipelines.Table
	outcome  pipelines.Outcome
}

// testTrials returns the trials of each test, or every mistake in the tests.
func testTrials(j *job.Job) ([][]trial, error) {
	var found mistake.List
	if len(j.Tests) == 0 {
		found.Add("tests", "the job has none; "+
			"add one with a name and events, and `mullion test --update` fills in its rows")
	}
	compiled, err := jobplans.Compile(j)
	if err != nil {
		return nil, err
	}
	trials := make([][]trial, len(j.Tests))
	for i, test := range j.Tests {
		c := testChecker{&found, fmt.Sprint("tests.", i), test}
		c.checkNames(j)
		c.checkItems()
		for n, one := range j.Each() {
			if isCompared(test, one.AggregationName()) {
				t := trial{job: one, arrivals: c.arrivals(compiled[n]), tables: c.tables(compiled[n])}
				trials[i] = append(trials[i], t)
			}
		}
	}
	return trials, found.Err()
}

// isCompared reports whether a test expects anything of an aggregation.
func isCompared(test job.Test, aggregation string) bool {
	_, hasRows := test.RowsOf[aggregation]
	_, hasRejects := test.RejectedOf[aggregation]
	return hasRows || hasRejects || namesNone(test)
}

// namesNone is true of a test that is held to all aggregations, since it would otherwise assert nothing.
func namesNone(test job.Test) bool { return len(test.RowsOf) == 0 && len(test.RejectedOf) == 0 }

// testChecker reads one test, and records its mistakes.
type testChecker struct {
	found *mistake.List
	path  string
	test  job.Test
}

// add records a mistake once, though each aggregation may meet it.
func (c testChecker) add(setting, format string, args ...any) {
	m := spec.Mistake{Path: c.path + "." + setting, Message: fmt.Sprintf(format, args...)}
	if !slices.Contains(*c.found, m) {
		*c.found = append(*c.found, m)
	}
}

func (c testChecker) checkNames(j *job.Job) {
	aggregations := j.LeftOut()
	lookups := map[string]bool{}
	for _, one := range j.Each() {
		aggregations = append(aggregations, one.AggregationName())
		for name := range one.Lookups {
			lookups[name] = true
		}
	}
	check := func(key, what string, lists map[string][]job.Object, known []string) {
		for _, name := range slices.Sorted(maps.Keys(lists)) {
			if len(known) == 0 {
				c.add(key+"."+name, "the job has no %s; remove this", key)
			} else if !slices.Contains(known, name) {
				c.add(key+"."+name, "there is no such %s; %s", what, mistake.Suggest(name, known))
			}
		}
	}
	check("rows", "aggregation", c.test.RowsOf, aggregations)
	check("rejected", "aggregation", c.test.RejectedOf, aggregations)
	if len(j.LeftOut()) == 0 { // Or else it may be a lookup of one of those.
		check("lookups", "lookup", c.test.Lookups, slices.Sorted(maps.Keys(lookups)))
	}
}

func (c testChecker) checkItems() {
	check := func(list string, items []job.Object) {
		for n, item := range items {
			if item[0] != '{' {
				c.add(fmt.Sprint(list, ".", n), "it takes a map, "+
					"such as {events: 2} for a row or {cause: late} for a reject")
			}
		}
	}
	checkEach := func(key string, lists map[string][]job.Object) {
		for _, name := range slices.Sorted(maps.Keys(lists)) {
			check(key+"."+name, lists[name])
		}
	}
	check("rows", c.test.Rows)
	check("rejected", c.test.Rejected)
	checkEach("rows", c.test.RowsOf)
	checkEach("rejected", c.test.RejectedOf)
	checkEach("lookups", c.test.Lookups)
}

func (c testChecker) arrivals(plan *engine.Plan) (arrivals []pipelines.Arrival) {
	for n, event := range c.test.Events {
		arrival, err := testArrival(plan, event)
		if err != nil {
			c.add(fmt.Sprint("events.", n), "%v", err)
		}
		arrivals = append(arrivals, arrival)
	}
	return arrivals
}

// tables returns those that the test gives. It must give each that is not a local file.
func (c testChecker) tables(plan *engine.Plan) (tables []pipelines.Table) {
	for _, used := range plan.Lookups {
		rows, isGiven := c.test.Lookups[used.Name]
		if isGiven {
			table := pipelines.Table{Lookup: used.Name}
			for _, row := range rows {
				table.Rows = append(table.Rows, string(row))
			}
			tables = append(tables, table)
		} else if !lookup.IsLocal(used.From) {
			c.add("lookups", "a test uses no service, so it cannot read %s; "+
				"give the rows, as in lookups: {%s: [{%s: …}]}",
				used.From, used.Name, plan.Spec.Lookups[used.Name].Match[0].Name)
		}
	}
	return tables
}
