package engine

import (
	"maps"
	"slices"

	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/transforms/record"
)

// RowForm says how a row is made of its keys and terms.
type RowForm struct {
	// Measures holds each measure's place among those, or NoPlace for one that is NULL.
	Measures []int
	// Having may be nil.
	Having *expr.Expr
}

// NoPlace is that of a measure which earlier formulas lacked.
const NoPlace = -1

// earlierForm is compiled Formulas.
type earlierForm struct {
	RowForm
	until   int64
	columns []record.Column
}

// FormOf returns the form of a row whose window has an end.
func (p *Plan) FormOf(end int64) *RowForm {
	for i := range p.earlier {
		if end <= p.earlier[i].until {
			return &p.earlier[i].RowForm
		}
	}
	return &p.RowForm
}

// readRowForms compiles the earlier formulas first, so that the accumulators stay in the order that is stored.
func (c *compiler) readRowForms() {
	keys := c.columns
	for _, formulas := range c.Tenure().Earlier {
		c.columns = maps.Clone(keys)
		c.readFormulas(formulas)
		c.earlier = append(c.earlier, earlierForm{c.RowForm, formulas.Until, c.Schema.Measures})
		c.RowForm = RowForm{}
		c.Schema.Measures = nil
	}
	c.columns = keys
	c.readFormulas(Formulas{Measures: c.Spec.Measures, Having: c.Spec.Having})
	for i := range c.earlier {
		c.earlier[i].fitTo(c.Schema.Measures)
	}
}

func (c *compiler) readFormulas(formulas Formulas) {
	if len(formulas.Measures) == 0 {
		c.found.Add("measures", "a job needs at least one measure, such as events: count()")
	}
	for _, column := range formulas.Measures {
		path := "measures." + column.Name
		measure := c.expression(path, column.Expr, c.rowScope(), record.Any)
		c.checkName(path, column.Name)
		if kind, isAsked := c.Setting.MeasureKinds[column.Name]; isAsked && measure.Narrow != nil {
			measure.Narrow(kind)
		}
		c.Measures = append(c.Measures, len(c.Keys)+len(c.Terms))
		c.columns[column.Name] = c.addTerm(Term{Expr: measure}, measure.Kind).Holding(*measure)
		c.Schema.Measures = append(c.Schema.Measures, schemaColumn(column.Name, measure))
	}
	if formulas.Having != "" {
		c.Having = c.expression("having", formulas.Having, c.rowScope(), record.Bool)
	}
}

// fitTo gives the form's rows the columns that the plan has now.
func (f *earlierForm) fitTo(columns []record.Column) {
	places := make([]int, len(columns))
	for i, column := range columns {
		places[i] = NoPlace
		if own := slices.Index(f.columns, column); own >= 0 {
			places[i] = f.Measures[own]
		}
	}
	f.Measures = places
}
