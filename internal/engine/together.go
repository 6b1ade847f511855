package engine

import (
	"slices"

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

// Compile checks an aggregation. The error is a mistake.List of everything wrong with it.
func Compile(a spec.Aggregation, setting Setting) (*Plan, error) {
	plans, err := CompileTogether([]Definition{{a, setting}})
	if err != nil {
		return nil, err
	}
	return plans[0], nil
}

// CompileTogether compiles the aggregations of one job, whose plans then share one query, and so one read.
// Each makes the same blocks and rows as it would alone. The error is that of the first that has mistakes.
func CompileTogether(definitions []Definition) ([]*Plan, error) {
	var plans []*Plan
	var fields []read.Field
	var lists []*read.List
	var c *compiler
	for _, d := range definitions {
		c = compile(d, fields, false)
		c.readFormat()
		if len(plans) > 0 {
			CheckSameReading(&c.found, plans[0].Spec, c.Spec)
		}
		if len(c.found) > 0 {
			return nil, c.found
		}
		c.listSources()
		c.shape = c.storedShape()
		plans = append(plans, c.Plan)
		fields = c.queried
		lists = append(lists, c.lists()...)
	}
	a := c.Spec
	query := read.NewQuery(read.Request{
		Fields: fields, Lists: lists,
		DecimalMark: c.decimalMark, Nulls: a.Nulls, Clock: c.clock, Columns: a.Columns,
	})
	shareQuery(plans, query)
	return plans, nil
}

// CheckSameReading refuses an aggregation that differs from another in how the input is read.
func CheckSameReading(found *mistake.List, first, other spec.Aggregation) {
	check := func(path string, isSame bool) {
		if !isSame {
			found.Add(path, "the aggregations share one read, so this must be the same for all; give it at the top level")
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

func shareQuery(plans []*Plan, query *read.Query) {
	var attributes []string
	for _, p := range plans {
		p.Query = query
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
