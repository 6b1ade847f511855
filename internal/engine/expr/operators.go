package expr

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/transforms/record"
)

var (
	// comparisons says whether each operator holds for less, equal and greater.
	comparisons = map[string][3]bool{
		"<": {true, false, false}, "<=": {true, true, false}, "==": {false, true, false},
		">": {false, false, true}, ">=": {false, true, true}, "!=": {true, false, true},
	}
	textTests = map[string]func(text, part string) bool{
		"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
	}
	arithmetic = map[string]struct {
		float func(x, y float64) float64
		exact func(x, y udecimal.Decimal) (udecimal.Decimal, error)
	}{
		"+":  {func(x, y float64) float64 { return x + y }, infallible(udecimal.Decimal.Add)},
		"-":  {func(x, y float64) float64 { return x - y }, infallible(udecimal.Decimal.Sub)},
		"*":  {func(x, y float64) float64 { return x * y }, infallible(udecimal.Decimal.Mul)},
		"/":  {func(x, y float64) float64 { return x / y }, udecimal.Decimal.Div},
		"%":  {math.Mod, udecimal.Decimal.Mod},
		"**": {math.Pow, nil},
		"^":  {math.Pow, nil},
	}
)

func infallible(f func(x, y udecimal.Decimal) udecimal.Decimal) func(x, y udecimal.Decimal) (udecimal.Decimal, error) {
	return func(x, y udecimal.Decimal) (udecimal.Decimal, error) { return f(x, y), nil }
}

func (s Scope) binary(op string, left, right Node, want record.Kind) (Expr, error) {
	connects := op == "and" || op == "&&" || op == "or" || op == "||" || op == "??"
	if negated, ok := left.(*ast.UnaryNode); ok && negated.Operator == "not" && !connects { // As in SQL, "not a = b" is "not (a = b)".
		return s.call("not", []Node{&ast.BinaryNode{Operator: op, Left: negated.Node, Right: right}}, want)
	}
	if _, ok := comparisons[op]; ok {
		return s.compare(op, left, right)
	}
	if _, ok := arithmetic[op]; ok {
		return s.calculate(op, left, right)
	}
	switch op {
	case "and", "&&", "or", "||":
		return s.logic(op == "or" || op == "||", left, right)
	case "??":
		return s.coalesce([]Node{left, right}, want)
	case "in":
		return s.member(left, right)
	case "contains", "startsWith", "endsWith", "matches":
		return s.testText(op, left, right)
	}
	return Expr{}, fmt.Errorf("the operator %s is not available", op)
}

func (s Scope) compare(op string, left, right Node) (Expr, error) {
	holds, want := comparisons[op], record.Float
	if op == "==" || op == "!=" {
		want = record.Any
		if _, isNull := left.(*ast.NilNode); isNull {
			left, right = right, left
		}
		if _, isNull := right.(*ast.NilNode); isNull {
			e, err := s.Compile(left, want)
			return Expr{Kind: record.Bool, Eval: func(env Env) record.Value {
				return record.BoolValue(e.Eval(env).IsNull() == holds[1])
			}}, err
		}
	}
	sides, _, err := s.alike([]Node{left, right}, want)
	if err != nil {
		return Expr{}, err
	}
	return pair(sides[0], sides[1], record.Bool, func(x, y record.Value) record.Value {
		return record.BoolValue(holds[record.Compare(x, y)+1])
	}), nil
}

func (s Scope) calculate(op string, left, right Node) (Expr, error) {
	s.Time = nil // The 60 of ts - 60 is not a time.
	sides, kind, err := s.alike([]Node{left, right}, record.Float)
	if err != nil {
		return Expr{}, err
	}
	a, b, how := sides[0], sides[1], arithmetic[op]
	switch {
	case kind == record.String && op == "+":
		return pair(a, b, kind, func(x, y record.Value) record.Value { return record.StringValue(x.Text() + y.Text()) }), nil
	case kind == record.Timestamp && op == "-":
		return pair(a, b, record.Float, func(x, y record.Value) record.Value {
			return record.FloatValue(float64(x.Int()-y.Int()) / 1000)
		}), nil
	case !kind.Numeric():
		return Expr{}, fmt.Errorf("%s %s %s needs numbers, not type %s; declare the type under fields", left, op, right, kind)
	case kind == record.Float || how.exact == nil || kind == record.Int && op == "/":
		return pair(a, b, record.Float, func(x, y record.Value) record.Value {
			return record.FloatValue(how.float(x.Float(), y.Float()))
		}), nil
	}
	return pair(a, b, kind, func(x, y record.Value) record.Value {
		result, err := how.exact(x.Decimal(), y.Decimal())
		if err != nil { // Division by zero.
			return record.Value{}
		}
		return record.DecimalAs(kind, result)
	}), nil
}

// logic compiles "or" if decisive is true, and "and" if it is false.
func (s Scope) logic(decisive bool, left, right Node) (Expr, error) {
	a, errLeft := s.Require(left, record.Bool)
	b, errRight := s.Require(right, record.Bool)
	answer := record.BoolValue(decisive)
	return Expr{Kind: record.Bool, Eval: func(env Env) record.Value {
		x := a.Eval(env)
		if x == answer {
			return x
		}
		if y := b.Eval(env); y == answer || y.IsNull() {
			return y
		}
		return x
	}}, firstError(errLeft, errRight)
}

func firstError(a, b error) error {
	if a != nil {
		return a
	}
	return b
}

func (s Scope) member(left, right Node) (Expr, error) {
	list, ok := right.(*ast.ArrayNode)
	if !ok {
		return Expr{}, errors.New(`"in" needs a list, such as country in ["DE", "FR"]`)
	}
	all, _, err := s.alike(append([]Node{left}, list.Nodes...), record.Any)
	return Expr{Kind: record.Bool, Eval: func(env Env) record.Value {
		x := all[0].Eval(env)
		if x.IsNull() {
			return x
		}
		for _, item := range all[1:] {
			if record.Compare(x, item.Eval(env)) == 0 {
				return record.BoolValue(true)
			}
		}
		return record.BoolValue(false)
	}}, err
}

func (s Scope) testText(op string, left, right Node) (Expr, error) {
	text, errLeft := s.Require(left, record.String)
	part, errRight := s.Require(right, record.String)
	if err := firstError(errLeft, errRight); err != nil {
		return Expr{}, err
	}
	test := textTests[op]
	if op == "matches" {
		if !part.Constant {
			return Expr{}, errors.New("matches needs a regular expression in quotes")
		}
		pattern, err := regexp.Compile(part.Eval(nil).Text())
		if err != nil {
			return Expr{}, err
		}
		test = func(text, _ string) bool { return pattern.MatchString(text) }
	}
	return pair(text, part, record.Bool, func(x, y record.Value) record.Value {
		return record.BoolValue(test(x.Text(), y.Text()))
	}), nil
}
