package expr

import (
	"cmp"
	"fmt"

	"github.com/expr-lang/expr/ast"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

func (s Scope) binary(op string, left, right Node, want record.Kind) (Expr, error) {
	if op == "??" {
		return s.coalesce([]Node{left, right}, want)
	}
	s = s.as(AsOneValue)
	switch op {
	case "and", "&&":
		return s.logic(false, left, right)
	case "or", "||":
		return s.logic(true, left, right)
	}
	if _, isArithmetic := arithmetic[op]; isArithmetic {
		return s.calculate(op, left, right)
	}
	if plain, isNegated := withoutNot(left); isNegated { // As in SQL, not a = b is not (a = b).
		return s.call("not", []Node{&ast.BinaryNode{Operator: op, Left: plain, Right: right}}, want)
	}
	switch op {
	case "in":
		return s.member(left, right)
	case "contains":
		return s.contains(left, right)
	case "startsWith", "endsWith", "matches":
		return s.testText(op, left, right)
	}
	return s.compare(op, left, right)
}

// withoutNot takes the "not" off the start of an operand, such as the left side of not a + b > c.
func withoutNot(node Node) (plain Node, isNegated bool) {
	switch n := node.(type) {
	case *ast.UnaryNode:
		return n.Node, n.Operator == "not" && !isBracketed(n)
	case *ast.BinaryNode:
		if n.Operator == "+" || n.Operator == "-" {
			left, isNegated := withoutNot(n.Left)
			return &ast.BinaryNode{Operator: n.Operator, Left: left, Right: n.Right}, isNegated
		}
	}
	return nil, false
}

// logic compiles "or" if decisive is true, and "and" if it is false. NULL is unknown.
func (s Scope) logic(decisive bool, left, right Node) (Expr, error) {
	a, leftErr := s.Require(left, record.Bool)
	s.guard = s.guard.unless(a, decisive)
	b, rightErr := s.Require(right, record.Bool)
	err := cmp.Or(leftErr, rightErr)
	if err != nil && decisive && (a.Kind == record.String || b.Kind == record.String) {
		return Expr{}, fmt.Errorf("%w. To join texts, write + and not ||", err)
	}
	if err != nil {
		return Expr{}, err
	}
	undecided := column.Bit(!decisive)
	return Expr{Kind: record.Bool, Eval: func(env *Env) *column.Column {
		x := env.cast(a.Eval(env), record.Bool)
		y := env.cast(b.Eval(env), record.Bool)
		out := env.newColumn(record.Bool)
		for i := range out.Ints { // With no branch, since the values are often random.
			xIsNull, yIsNull := column.Bit(x.Nulls[i]), column.Bit(y.Nulls[i])
			decided := (x.Ints[i]^undecided)&^xIsNull | (y.Ints[i]^undecided)&^yIsNull
			out.Ints[i] = undecided ^ decided
			out.Nulls[i] = (xIsNull|yIsNull)&^decided != 0
		}
		return out
	}}, nil
}
