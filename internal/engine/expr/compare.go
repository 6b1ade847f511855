package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// comparison holds 1 for each order in which it is true: less, equal and greater.
type comparison [3]int64

var comparisons = map[string]comparison{
	"<": {1, 0, 0}, "<=": {1, 1, 0}, "==": {0, 1, 0},
	">": {0, 0, 1}, ">=": {0, 1, 1}, "!=": {1, 0, 1},
}

func (c *comparison) isEquality() bool { return c[0] == c[2] }

func (s Scope) compare(op string, left, right Node) (Expr, error) {
	want := record.Float
	if op == "==" || op == "!=" {
		want = record.Any
		if _, isNull := left.(*ast.NilNode); isNull {
			return s.testNull(right, op == "==")
		}
		if _, isNull := right.(*ast.NilNode); isNull {
			return s.testNull(left, op == "==")
		}
	}
	isOrder := want == record.Float
	sides, err := s.comparedSides(left, right, want)
	if err != nil {
		return Expr{}, err
	}
	s.makeComparable(sides, want)
	a, b := sides[0], sides[1]
	if isOrder {
		err = cmp.Or(s.refuseShortDate(a, b), s.refuseShortDate(b, a))
	}
	if err != nil {
		return Expr{}, err
	}
	test := s.comparer(comparisons[op], a, b)
	_, aMeetsTime := s.timeBeside(a, b)
	_, bMeetsTime := s.timeBeside(b, a)
	return eachPair(widen(a, b.Kind), widen(b, a.Kind), record.Bool, func(env *Env, out, x, y *column.Column) {
		test(env, out.Ints, x, y)
		if isOrder && (aMeetsTime || bMeetsTime) {
			blankMissing(out, x)
			blankMissing(out, y)
		}
	}), nil
}

// comparedSides takes Float for a comparison of order, and Any for one of equality.
func (s Scope) comparedSides(left, right Node, want record.Kind) ([]Expr, error) {
	if want == record.Float {
		if instant, isTime := s.timeWrittenBeside(left, right); isTime {
			times, err := s.fieldAsTimes(left)
			return []Expr{times, constant(instant)}, err
		}
		if instant, isTime := s.timeWrittenBeside(right, left); isTime {
			times, err := s.fieldAsTimes(right)
			return []Expr{constant(instant), times}, err
		}
	}
	sides, _, err := s.alike([]Node{left, right}, want)
	return sides, err
}

// makeComparable takes constants as they were written, and "7" as a number if it could be anything and meets one.
func (s Scope) makeComparable(sides []Expr, want record.Kind) {
	isNumeric := func(e Expr) bool { return e.Kind.Numeric() }
	isText := func(e Expr) bool { return e.Kind == record.String }
	areNumbers := slices.ContainsFunc(sides, isNumeric) || want == record.Float
	areNumbers = areNumbers && !slices.ContainsFunc(sides, isText)
	for i := range sides {
		sides[i] = sides[i].unrounded()
		if areNumbers {
			sides[i] = s.withNumbers(sides[i])
		}
	}
}

func (s Scope) testNull(node Node, wanted bool) (Expr, error) {
	e, err := s.as(AsIs).Compile(node, record.Any)
	return Expr{Kind: record.Bool, Eval: func(env *Env) *column.Column { return env.isNull(e.Eval(env), wanted) }}, err
}

// apply compares two columns as record.Compare would.
func (c *comparison) apply(env *Env, out []int64, x, y *column.Column) {
	if hasDigits(x) && hasDigits(y) {
		if xs, ys, _, ok := env.align(x, y); ok {
			compareNumbers(c, out, xs, ys)
			return
		}
	}
	switch {
	case x.Kind != y.Kind || x.Kind == record.Any || x.Kind == record.Decimal || len(x.Nanos)+len(y.Nanos) > 0:
		for i := range out {
			out[i] = c[1+record.Compare(x.Value(i), y.Value(i))]
		}
	case x.Kind == record.String && c.isEquality():
		column.EqualTexts(out, x, y)
		for i := range out {
			out[i] ^= c[0]
		}
	case x.Kind == record.String:
		for i := range out {
			out[i] = c[1+strings.Compare(x.Text(i), y.Text(i))]
		}
	case x.Kind == record.Float:
		compareNumbers(c, out, x.Floats, y.Floats)
	default:
		compareNumbers(c, out, x.Ints, y.Ints)
	}
}

// applyToMixed is apply for values that keep the type they came in. As among keys, 7 and "7" are equal.
func (c *comparison) applyToMixed(env *Env, out []int64, x, y *column.Column) {
	c.apply(env, out, x, y)
	for i := range out {
		a, b := x.Value(i), y.Value(i)
		if isTextOf(a, b) || isTextOf(b, a) {
			out[i] = c[1]
		}
	}
}

func isTextOf(text, number record.Value) bool {
	return text.Kind() == record.String && number.Kind().Numeric() && text.Text() == number.String()
}

func compareNumbers[T int64 | float64](c *comparison, out []int64, x, y []T) {
	holds := c[0] | c[1]<<1 | c[2]<<2
	x, y = x[:len(out)], y[:len(out)]
	for i := range out {
		order := column.Bit(x[i] >= y[i]) + column.Bit(x[i] > y[i])
		out[i] = holds >> (order & 3) & 1
	}
}

func (s Scope) member(left, right Node) (Expr, error) {
	list, isWrittenOut := right.(*ast.ArrayNode)
	if isWrittenOut {
		item, isLone := loneItem(list)
		if !isLone || !isSurelyList(item) && !s.couldBeList(item) {
			return s.among(left, list.Nodes)
		}
		right = item
	}
	sought, err := s.Compile(left, record.String)
	switch {
	case err != nil:
		return Expr{}, err
	case !isWrittenOut || isSurelyList(right):
		return s.inList(sought, right)
	case sought.Kind == record.Timestamp: // The items of a list are never read as times.
		return s.among(left, list.Nodes)
	}
	return s.inListOrEqual(sought, right)
}

// among seeks a value in a list that is written out.
func (s Scope) among(left Node, list []Node) (Expr, error) {
	all, _, err := s.alike(append([]Node{left}, list...), record.Any)
	if err != nil {
		return Expr{}, err
	}
	s.makeComparable(all, record.Any)
	sought, items := all[0], all[1:]
	equals := make([]comparer, len(items))
	for i := range items {
		items[i] = widen(items[i], sought.Kind)
		equals[i] = s.comparer(comparisons["=="], sought, items[i])
	}
	return Expr{Kind: record.Bool, Eval: func(env *Env) *column.Column {
		x := sought.Eval(env)
		out := env.newColumn(record.Bool)
		matches := env.newColumn(record.Bool).Ints
		used := env.used
		for number, item := range items {
			y := item.Eval(env)
			equals[number](env, matches, x, y)
			for i, match := range matches {
				out.Ints[i] |= match &^ column.Bit(y.Nulls[i])
				out.Nulls[i] = out.Nulls[i] || y.Nulls[i]
			}
			env.used = used // The next item can have this one's memory.
		}
		for i, isFound := range out.Ints { // As in SQL, a NULL item might have been the one.
			out.Nulls[i] = x.Nulls[i] || out.Nulls[i] && isFound == 0
		}
		return out
	}}, nil
}
