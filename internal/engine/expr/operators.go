package expr

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

func (s Scope) binary(op string, left, right Node, want record.Kind) (Expr, error) {
	switch op {
	case "and", "&&":
		return s.logic(false, left, right)
	case "or", "||":
		return s.logic(true, left, right)
	case "??":
		return s.coalesce([]Node{left, right}, want)
	}
	if negated, ok := left.(*ast.UnaryNode); ok && negated.Operator == "not" { // As in SQL, not a = b is not (a = b).
		return s.call("not", []Node{&ast.BinaryNode{Operator: op, Left: negated.Node, Right: right}}, want)
	}
	if _, ok := comparisons[op]; ok {
		return s.compare(op, left, right)
	}
	if _, ok := arithmetic[op]; ok {
		return s.calculate(op, left, right)
	}
	switch op {
	case "in":
		return s.member(left, right)
	case "contains", "startsWith", "endsWith", "matches":
		return s.testText(op, left, right)
	}
	return Expr{}, fmt.Errorf("the operator %s is not available", op)
}

func (s Scope) requireBoth(left, right Node, kind record.Kind) (a, b Expr, err error) {
	a, errLeft := s.Require(left, kind)
	b, errRight := s.Require(right, kind)
	return a, b, cmp.Or(errLeft, errRight)
}

// logic compiles "or" if decisive is true, and "and" if it is false. NULL is unknown.
func (s Scope) logic(decisive bool, left, right Node) (Expr, error) {
	a, b, err := s.requireBoth(left, right, record.Bool)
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

var textTests = map[string]func(text, part string) bool{
	"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
}

func (s Scope) testText(op string, left, right Node) (Expr, error) {
	text, part, err := s.requireBoth(left, right, record.String)
	if err != nil {
		return Expr{}, err
	}
	test := textTests[op]
	if op == "matches" {
		if !part.Constant {
			return Expr{}, errors.New("matches needs a regular expression in quotes")
		}
		pattern, err := regexp.Compile(part.Value.Text())
		if err != nil {
			return Expr{}, err
		}
		test = func(text, _ string) bool { return pattern.MatchString(text) }
	}
	return eachPair(text, part, record.Bool, func(env *Env, out, x, y *column.Column) {
		x, y = env.cast(x, record.String), env.cast(y, record.String)
		for i, isNull := range out.Nulls {
			out.Ints[i] = column.Bit(!isNull && test(x.Text(i), y.Text(i)))
		}
	}), nil
}
