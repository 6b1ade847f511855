package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mullion/mullion/internal/combiners"
	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// Lookback is what a plan knows of the terms that need more than their window's accumulators.
type Lookback struct {
	// Roles holds the role of each term. It is nil if they are all plain.
	Roles []Role
	// NeedsPrior says that a combiner starts from the last value before its window.
	NeedsPrior bool

	// depth is how many windows back previous reaches, through the measures that use it themselves.
	depth int
	// needs describes each expression that has been compiled, and pending the one that is being.
	needs   map[*expr.Expr]need
	pending need
}

// Role says where a term's value comes from.
type Role uint8

// The roles. A filled row works out anew the terms from Previous on.
const (
	// Plain is the result of a combiner, or an expression over such results.
	Plain Role = iota
	// Trend is the result of a combiners.TrendVector.
	Trend
	// Previous is the value that the slot of the term's Expr had in the window before.
	Previous
	WindowStart
	WindowEnd
	// Derived is an expression that uses one of the three above, or another that does.
	Derived
)

// IsNewWhenFilled reports whether a filled row works such a term out, where fill would otherwise give its value.
func (r Role) IsNewWhenFilled() bool { return r >= Previous }

// RoleOf returns the role of the term at a place in Plan.Terms.
func (l *Lookback) RoleOf(term int) Role {
	if l.Roles == nil {
		return Plain
	}
	return l.Roles[term]
}

// need is the role of an expression, and how many windows back it reaches.
type need struct {
	role  Role
	depth int
}

const previousName = "previous"

// noting compiles an expression that may become a term, and notes what it needs.
func (c *compiler) noting(compile func() (expr.Expr, error)) (*expr.Expr, error) {
	outer := c.pending
	c.pending = need{}
	e, err := compile()
	c.note(&e, c.pending)
	c.pending = outer
	return &e, err
}

func (c *compiler) note(e *expr.Expr, n need) {
	if c.needs == nil {
		c.needs = map[*expr.Expr]need{}
	}
	c.needs[e] = n
}

// needOf returns what a key or a term needs.
func (c *compiler) needOf(slot expr.Expr) need {
	if slot.Slot < len(c.Keys) {
		return need{}
	}
	return c.needs[c.Terms[slot.Slot-len(c.Keys)].Expr]
}

// use passes on what a key or a term needs to the expression that is being compiled.
func (c *compiler) use(slot expr.Expr) expr.Expr {
	n := c.needOf(slot)
	if n.role.IsNewWhenFilled() {
		c.pending = need{Derived, max(c.pending.depth, n.depth)}
	}
	return slot
}

// bound compiles window_start or window_end.
func (c *compiler) bound(role Role) expr.Expr {
	unread := new(expr.Expr)
	c.note(unread, need{role: role})
	bound := c.addTerm(Term{Expr: unread}, record.Timestamp)
	if name := c.Spec.Window.Zone; name != "" {
		bound.Zone, _ = windows.LoadZone(name) // A bad one is reported with the window.
	}
	return c.use(bound)
}

// previous compiles a call of previous.
func (c *compiler) previous(args []expr.Node) (expr.Expr, error) {
	if err := c.checkPrevious(args); err != nil {
		return expr.Expr{}, err
	}
	measure, err := c.noting(func() (expr.Expr, error) { return c.rowScope().Compile(args[0], record.Any) })
	if err != nil {
		return expr.Expr{}, err
	}
	source := *measure
	if !source.IsSlot {
		source = c.addTerm(Term{Expr: measure}, measure.Kind)
	}
	c.note(&source, need{Previous, c.needOf(source).depth + 1})
	result := c.addTerm(Term{Expr: &source}, measure.Kind)
	return c.use(result.Holding(*measure)), nil
}

func (c *compiler) checkPrevious(args []expr.Node) error {
	switch {
	case c.Schema.Sessions:
		return errors.New("sessions do not follow each other in steps, so previous has no window to look at; " +
			"use a fixed, sliding or cumulative window")
	case c.IsGlobal():
		return errors.New("there is only one global window, so previous has none to look at; " +
			"use a fixed, sliding or cumulative window")
	case len(args) != 1:
		return errors.New("previous has the wrong number of arguments; " +
			"write previous(MEASURE), or previous(previous(MEASURE)) for two windows back")
	}
	ref, isRef := expr.RefOf(args[0])
	if !isRef || !ref.IsPlain() || boundRole(ref.Path) != Plain {
		return nil
	}
	return c.checkEarlierMeasure(ref.Path)
}

func (c *compiler) checkEarlierMeasure(name string) error {
	column, isColumn := c.columns[name]
	switch {
	case isColumn && column.Slot >= len(c.Keys):
		return nil
	case isColumn:
		return fmt.Errorf("%q is a key, which is the same in the window before; give previous a measure", name)
	case c.at == "measures."+name:
		return fmt.Errorf("%q cannot look back at itself; give previous an earlier measure or a combiner, "+
			"as in previous(count()), or use a cumulative window for a running total", name)
	case slices.ContainsFunc(c.Spec.Measures, func(m spec.Column) bool { return m.Name == name }):
		return fmt.Errorf("%q comes later among the measures; move it before this one", name)
	}
	return fmt.Errorf("%q is not an earlier measure; "+
		"to look back at a field, give it to a combiner, as in previous(last(%[1]s))", name)
}

// boundRole returns Plain for a name that is neither window_start nor window_end.
func boundRole(name string) Role {
	switch name {
	case record.WindowStartColumn:
		return WindowStart
	case record.WindowEndColumn:
		return WindowEnd
	}
	return Plain
}

// readLookback comes after the measures and having.
func (c *compiler) readLookback() {
	roles := make([]Role, len(c.Terms))
	for i, term := range c.Terms {
		n := c.needs[term.Expr]
		roles[i] = n.role
		c.depth = max(c.depth, n.depth)
		if term.Expr == nil && c.Calls[term.Call].isTrend() {
			roles[i] = Trend
		}
	}
	if slices.ContainsFunc(roles, func(r Role) bool { return r != Plain }) {
		c.Roles = roles
	}
	hasEarlierWindows := !c.Schema.Sessions && !c.IsGlobal()
	c.NeedsPrior = hasEarlierWindows && slices.Contains(roles, Trend)
	c.needs = nil
}

func (c Call) isTrend() bool {
	_, isTrend := c.NewVector().(combiners.TrendVector)
	return isTrend
}
