package engine

import (
	"slices"
	"sync"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/spec"
)

// Definition is all that a plan depends on.
type Definition struct {
	Aggregation spec.Aggregation
	Setting     Setting
}

// Definition returns what the plan was compiled from.
func (p *Plan) Definition() Definition { return Definition{p.Spec, p.Setting} }

// Compile checks an aggregation. The error lists everything wrong with it.
func Compile(a spec.Aggregation, setting Setting) (*Plan, error) {
	plans, err := CompileTogether([]Definition{{a, setting}})
	if err != nil {
		return nil, err
	}
	return plans[0], nil
}

// CompileTogether compiles the aggregations of one job, whose plans then share one query, and so one read.
// Each makes the same blocks and rows as it would alone. The error is that of the first that has mistakes.
// A retiring definition that reads values in another way than the first gets a query of its own.
func CompileTogether(definitions []Definition) ([]*Plan, error) {
	var plans []*Plan
	shared := &sharedQuery{}
	queries := []*sharedQuery{shared}
	for _, d := range definitions {
		var differences mistake.List
		CheckSameReading(&differences, definitions[0].Aggregation, d.Aggregation)
		query := shared
		isRetiring := d.Setting.Tenure != nil && d.Setting.Tenure.Until != nil
		if isRetiring && len(differences) > 0 {
			query = &sharedQuery{}
			queries = append(queries, query)
			differences = nil
		}
		c := compile(d, query.Fields, false)
		c.readFormat()
		if found := slices.Concat(c.found, differences); len(found) > 0 {
			return nil, found.Err()
		}
		c.listSources()
		c.findShare()
		c.formulasDigest = sync.OnceValue(c.digestFormulas)
		c.shape = c.storedShape()
		query.add(c)
		plans = append(plans, c.Plan)
	}
	for _, query := range queries {
		query.share()
	}
	shareEnvelopes(plans)
	return plans, nil
}

// sharedQuery gathers what some plans read.
type sharedQuery struct {
	read.Request
	plans []*Plan
}

func (q *sharedQuery) add(c *compiler) {
	q.plans = append(q.plans, c.Plan)
	q.Request = read.Request{
		Fields: c.queried, Lists: append(q.Lists, c.lists()...),
		DecimalMark: c.decimalMark, Nulls: c.Spec.Nulls, Clock: c.clock, Columns: c.Spec.Columns,
	}
}

func (q *sharedQuery) share() {
	query := read.NewQuery(q.Request)
	for _, p := range q.plans {
		p.Query = query
	}
}

// CheckSameReading refuses an aggregation that differs from another in how the input is read.
func CheckSameReading(found *mistake.List, first, other spec.Aggregation) {
	check := func(path string, isSame bool) {
		if !isSame {
			found.Add(path, "the aggregations share one read, so this must be the same for all; "+
				"give it at the top level")
		}
	}
	check("format", first.Format == other.Format)
	check("payload", first.Payload == other.Payload)
	check("columns", slices.Equal(first.Columns, other.Columns))
	check("nulls", slices.Equal(first.Nulls, other.Nulls))
	check("decimal_mark", first.DecimalMark == other.DecimalMark)
	check("time.attribute", first.Time.Attribute == other.Time.Attribute)
	check("time.zone", first.Time.Zone == other.Time.Zone)
}

func shareEnvelopes(plans []*Plan) {
	var attributes []string
	for _, p := range plans {
		attributes = append(attributes, p.Attributes()...)
	}
	a := plans[0].Spec
	if a.Payload == "" {
		return
	}
	slices.Sort(attributes)
	envelopes := read.NewEnvelopes(a.Payload, slices.Compact(attributes), a.Columns)
	for _, p := range plans {
		p.Envelopes = envelopes
	}
}

// Named puts the aggregation's name, if it has one, before the path of each mistake in an error.
func (p *Plan) Named(err error) error {
	if p.Name() == "" {
		return err
	}
	var found mistake.List
	found.Check("", err)
	return found.InAggregation(p.Name()).Err()
}
