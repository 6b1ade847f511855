package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mullion/mullion/internal/combiners"
	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// expression compiles the text of one setting. After a mistake it returns a NULL, which fits anywhere.
func (c *compiler) expression(path, text string, scope expr.Scope, want record.Kind) *expr.Expr {
	c.at = path
	e, err := c.noting(func() (expr.Expr, error) { return compileText(text, scope, want) })
	if err != nil {
		c.found.Check(path, err)
		*e = expr.Slot(0, record.Null)
	}
	return e
}

func compileText(text string, scope expr.Scope, want record.Kind) (expr.Expr, error) {
	node, err := expr.Parse(text)
	switch {
	case err != nil:
		return expr.Expr{}, err
	case want == record.Bool:
		return scope.Require(node, want)
	}
	return scope.Compile(node, want)
}

// eventScope is for expressions over one event, whose names are its fields.
func (c *compiler) eventScope() expr.Scope { return c.scopeOf(&c.event) }

func (c *compiler) scopeOf(f *frame) expr.Scope {
	return expr.Scope{
		Time:        c.constantTime,
		CheckTimes:  c.checkTimes,
		Zone:        c.zone,
		TimeFormat:  c.Spec.Time.Format,
		DecimalMark: c.decimalMark,
		IsDraft:     c.draft == nil,
		Declared:    func(ref expr.Ref) bool { return c.declaredKind(pathOf(ref, f.item)) != record.Null },
		Name: func(ref expr.Ref, want record.Kind, use expr.Use, guard *expr.Guard) (expr.Expr, error) {
			return c.name(f, ref, want, use, guard)
		},
		Search: func(call *expr.Search, guard *expr.Guard) (expr.Expr, error) {
			compile := func() (Source, error) { return c.search(call, f.item, nil) }
			i, err := f.slotFor(reading{name: call.String(), kind: record.Bool}, compile)
			if err != nil {
				return expr.Expr{}, err
			}
			c.noteUse(&f.slots[i], guard)
			return expr.Slot(i, record.Bool), nil
		},
		Call: func(name string, _ []expr.Node) (expr.Expr, error) {
			if combiners.Forms(name) != nil || name == previousName {
				return expr.Expr{}, fmt.Errorf("%s works on a whole window, and this expression on one event; "+
					"use it in measures or having, and not inside another combiner", name)
			}
			return expr.Expr{}, fmt.Errorf("there is no function %q; %s", name, expr.Suggest(name))
		},
	}
}

// constantTime reads a time as the events spell it, or as RFC 3339 in the job's zone.
func (c *compiler) constantTime(text string) (record.Value, error) {
	if instant, err := c.clock.Read(text); err == nil {
		return instant, nil
	}
	standard, _ := timeformat.NewClock("", c.zone) // The default format cannot be refused.
	return standard.Read(text)
}

// rowScope is for expressions over one window and key, whose names are its columns.
func (c *compiler) rowScope() expr.Scope {
	return expr.Scope{
		Time:        c.constantTime,
		CheckTimes:  c.checkTimes,
		Zone:        c.zone,
		TimeFormat:  c.Spec.Time.Format,
		DecimalMark: c.decimalMark,
		Declared:    func(expr.Ref) bool { return true },
		Call:        c.rowCall,
		Hides:       func(name string) bool { return combiners.Forms(name) != nil }, // A program may register any name.
		Name:        c.column,
		Search: func(call *expr.Search, _ *expr.Guard) (expr.Expr, error) {
			return expr.Expr{}, notOverRows(call.String(), "count_if")
		},
	}
}

func (c *compiler) rowCall(name string, args []expr.Node) (expr.Expr, error) {
	if name == previousName && combiners.Forms(name) == nil {
		return c.previous(args)
	}
	return c.combiner(name, args)
}

func notOverRows(search, combiner string) error {
	return fmt.Errorf("%s works on one event; give it to a combiner, as in %s(%[1]s)", search, combiner)
}

func (c *compiler) column(ref expr.Ref, _ record.Kind, _ expr.Use, _ *expr.Guard) (expr.Expr, error) {
	if !ref.IsPlain() {
		return expr.Expr{}, notOverRows(ref.String(), "last")
	}
	name := ref.Path
	column, isColumn := c.columns[name]
	switch {
	case isColumn:
		return c.use(column), nil
	case boundRole(name) != Plain:
		return c.bound(boundRole(name)), nil
	case c.HasRank() && name == c.Spec.Top.Rank:
		return expr.Expr{}, fmt.Errorf("%q is the rank, which is given after measures and having; "+
			"to keep fewer rows, lower top.n", name)
	case c.at == "having":
		advice := mistake.Suggest(name, slices.Sorted(maps.Keys(c.columns)))
		return expr.Expr{}, fmt.Errorf("%q is not a column; %s", name, advice)
	case combiners.Forms(name) != nil:
		return expr.Expr{}, fmt.Errorf("a combiner needs brackets, as in %s()", name)
	}
	return expr.Expr{}, fmt.Errorf("%q is not an earlier column; "+
		"to measure a field, give it to a combiner, as in sum(%[1]s)", name)
}
