package expr

import (
	"fmt"
	"math"
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// alike compiles nodes that must share a type, and returns that type. Undeclared
// fields take the type of the others, or want if the others do not tell.
func (s Scope) alike(nodes []Node, want record.Kind) ([]Expr, record.Kind, error) {
	return s.alikeUnder(slices.Repeat([]*Guard{s.guard}, len(nodes)), nodes, want)
}

// alikeUnder is alike for nodes that each have a guard of their own.
func (s Scope) alikeUnder(guards []*Guard, nodes []Node, want record.Kind) ([]Expr, record.Kind, error) {
	exprs := make([]Expr, len(nodes))
	for _, undeclared := range []bool{false, true} {
		for i, node := range nodes {
			if s.isUndeclared(node) != undeclared {
				continue
			}
			s.guard = guards[i]
			e, err := s.Compile(node, want)
			if err != nil {
				return nil, 0, err
			}
			exprs[i] = e
			want = hint(e, want)
		}
	}
	kind := record.Null
	for i := range exprs {
		e, err := s.fitConstant(exprs[i], exprs)
		if err != nil {
			return nil, 0, err
		}
		exprs[i] = e
		common, fits := commonKind(kind, e.Kind)
		if !fits && (kind == record.Timestamp && e.Kind.Numeric() || kind.Numeric() && e.Kind == record.Timestamp) {
			return nil, 0, fmt.Errorf("%s has type %s, which does not go with %s; one time minus another is seconds, "+
				"as in paid - ordered > 3600, and float(t) is a time's seconds since 1970", nodes[i], e.Kind, kind)
		}
		if !fits {
			return nil, 0, fmt.Errorf("%s has type %s, which does not go with %s; "+
				"check the quotes or the type under fields, or convert it with int, float or string",
				nodes[i], e.Kind, kind)
		}
		kind = common
	}
	return exprs, kind, nil
}

func (s Scope) isUndeclared(node Node) bool {
	ref, isRef := RefOf(node)
	return isRef && !s.Declared(ref)
}

// hint returns how an undeclared field beside e should be read.
func hint(e Expr, want record.Kind) record.Kind {
	switch {
	case e.Kind == record.Null || want == record.Decimal && e.Kind.Numeric():
		return want
	case e.Kind == record.Int && (!e.Constant || fitsFloat(e.Value)):
		return record.Float
	case e.Kind == record.JSON:
		return record.String
	}
	return e.Kind
}

func fitsFloat(integer record.Value) bool { return math.Abs(integer.Float()) < 1<<53 }

// fitConstant makes a constant beside a time a time, and a float beside a decimal a decimal, so that it stays exact.
func (s Scope) fitConstant(e Expr, others []Expr) (Expr, error) {
	isBeside := func(kind record.Kind) bool {
		return slices.ContainsFunc(others, func(other Expr) bool { return other.Kind == kind })
	}
	switch {
	case !e.Constant || e.Kind == record.Null:
		return e, nil
	case s.Time != nil && isBeside(record.Timestamp):
		instant, err := s.Time(e.Value.String())
		return constant(instant), err
	case e.Kind == record.Float && isBeside(record.Decimal):
		return decimalConstant(e), nil
	}
	return e, nil
}

func commonKind(a, b record.Kind) (common record.Kind, fits bool) {
	switch {
	case a == record.Null || b == record.Any:
		return b, true
	case a.Numeric() && b.Numeric() && (a == record.Int || b == record.Float):
		return b, true
	}
	return a, a == b || b == record.Null || a == record.Any || a.Numeric() && b.Numeric()
}

// convert changes a number's kind, and leaves anything else alone.
func convert(e Expr, kind record.Kind) Expr {
	if e.Kind == kind || e.Kind == record.Null || !kind.Numeric() {
		return e
	}
	return eachValue(e.unrounded(), kind, func(v record.Value) record.Value {
		if kind == record.Float {
			return record.FloatValue(v.Float())
		}
		return record.DecimalAs(kind, v.Decimal())
	})
}

// widen gives an integer constant the kind of what it meets where nothing is lost, which spares converting each copy.
func widen(e Expr, kind record.Kind) Expr {
	if e.Constant && e.Kind == record.Int && fitsFloat(e.Value) {
		return convert(e, kind)
	}
	return e
}
