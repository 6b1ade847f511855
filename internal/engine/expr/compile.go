package expr

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/mullion/mullion/transforms/record"
)

// Env holds the values that an expression's names stand for.
type Env = []record.Value

// Expr is a compiled expression. It keeps no state, so goroutines may share it.
type Expr struct {
	Kind record.Kind
	Eval func(Env) record.Value
	// Constant says that Eval ignores its argument.
	Constant bool
}

// Slot returns the expression whose value is env[i].
func Slot(i int, kind record.Kind) Expr {
	return Expr{Kind: kind, Eval: func(env Env) record.Value { return env[i] }}
}

func constant(v record.Value) Expr {
	return Expr{Kind: v.Kind(), Eval: func(Env) record.Value { return v }, Constant: true}
}

// Scope gives meaning to names.
type Scope struct {
	// Name resolves a field or column. One with no declared type is read as want.
	Name func(path string, want record.Kind) (Expr, error)
	// Declared reports whether a name has a type of its own.
	Declared func(path string) bool
	// Call resolves a call to something that is not one of this package's functions.
	Call func(name string, args []Node) (Expr, error)
	// Time, if set, reads a constant that stands beside a timestamp.
	Time func(text string) (millis int64, err error)
}

// Compile checks node's types and returns its function. want is only a hint for undeclared fields.
func (s Scope) Compile(node Node, want record.Kind) (Expr, error) {
	if path, ok := Path(node); ok {
		return s.Name(path, want)
	}
	switch n := node.(type) {
	case *ast.NilNode:
		return constant(record.Value{}), nil
	case *ast.BoolNode:
		return constant(record.BoolValue(n.Value)), nil
	case *ast.StringNode:
		return constant(record.StringValue(n.Value)), nil
	case *ast.IntegerNode:
		return constant(record.IntValue(int64(n.Value))), nil
	case *ast.FloatNode:
		return constant(record.FloatValue(n.Value)), nil
	case *ast.UnaryNode:
		if n.Operator == "-" || n.Operator == "+" {
			return s.binary(n.Operator, &ast.IntegerNode{}, n.Node, want)
		}
		return s.call("not", []Node{n.Node}, want)
	case *ast.BinaryNode:
		return s.binary(n.Operator, n.Left, n.Right, want)
	case *ast.ConditionalNode:
		return s.conditional(n, want)
	case *ast.CallNode:
		if name, ok := Path(n.Callee); ok {
			return s.call(strings.ToLower(name), n.Arguments, want)
		}
	}
	return Expr{}, fmt.Errorf("%s is not something that an expression can hold", node)
}

// Require compiles node, which must have the kind want. Float stands for any number.
func (s Scope) Require(node Node, want record.Kind) (Expr, error) {
	e, err := s.Compile(node, want)
	fits := e.Kind == want || want == record.Any || e.Kind == record.Null || want == record.Float && e.Kind.Numeric()
	if err == nil && !fits {
		err = fmt.Errorf("%s has type %s, where %s is needed", node, e.Kind, want)
	}
	return e, err
}

// alike compiles nodes that must share a type, and returns that type. Undeclared
// fields take the type of the others, or want if the others do not tell.
func (s Scope) alike(nodes []Node, want record.Kind) ([]Expr, record.Kind, error) {
	exprs, kind := make([]Expr, len(nodes)), record.Null
	for _, undeclared := range []bool{false, true} {
		for i, node := range nodes {
			if path, ok := Path(node); undeclared != (ok && !s.Declared(path)) {
				continue
			}
			e, err := s.Compile(node, want)
			if err != nil {
				return nil, 0, err
			}
			exprs[i], want = e, hint(e, want)
		}
	}
	isDecimal := func(e Expr) bool { return e.Kind == record.Decimal }
	isTime := func(e Expr) bool { return e.Kind == record.Timestamp }
	for i, e := range exprs {
		if e.Constant && e.Kind != record.Null && s.Time != nil && slices.ContainsFunc(exprs, isTime) {
			millis, err := s.Time(e.Eval(nil).String())
			if err != nil {
				return nil, 0, err
			}
			e = constant(record.TimestampValue(millis))
		}
		if e.Constant && e.Kind == record.Float && slices.ContainsFunc(exprs, isDecimal) {
			e = convert(e, record.Decimal) // price * 1.19 stays exact.
		}
		switch exprs[i] = e; {
		case kind == record.Null || e.Kind == record.Any:
			kind = e.Kind
		case kind.Numeric() && e.Kind.Numeric():
			if kind == record.Int || e.Kind == record.Float {
				kind = e.Kind
			}
		case e.Kind != kind && e.Kind != record.Null && kind != record.Any:
			return nil, 0, fmt.Errorf("%s has type %s, which does not go with %s; check the quotes, or the type under fields", nodes[i], e.Kind, kind)
		}
	}
	return exprs, kind, nil
}

// hint returns how an undeclared field beside e should be read.
func hint(e Expr, want record.Kind) record.Kind {
	switch {
	case e.Kind == record.Null || want == record.Decimal && e.Kind.Numeric():
		return want
	case e.Kind == record.Int && (!e.Constant || math.Abs(e.Eval(nil).Float()) < 1<<53):
		return record.Float
	}
	return e.Kind
}

// convert changes a number's kind, and leaves anything else alone.
func convert(e Expr, kind record.Kind) Expr {
	if e.Kind == kind || !kind.Numeric() {
		return e
	}
	return unary(e, kind, func(v record.Value) record.Value {
		if kind == record.Float {
			return record.FloatValue(v.Float())
		}
		return record.DecimalAs(kind, v.Decimal())
	})
}

// unary and pair apply f unless an operand is NULL.
func unary(a Expr, kind record.Kind, f func(record.Value) record.Value) Expr {
	return folded(Expr{Kind: kind, Constant: a.Constant, Eval: func(env Env) record.Value {
		if x := a.Eval(env); !x.IsNull() {
			return f(x)
		}
		return record.Value{}
	}})
}

func pair(a, b Expr, kind record.Kind, f func(x, y record.Value) record.Value) Expr {
	return folded(Expr{Kind: kind, Constant: a.Constant && b.Constant, Eval: func(env Env) record.Value {
		if x, y := a.Eval(env), b.Eval(env); !x.IsNull() && !y.IsNull() {
			return f(x, y)
		}
		return record.Value{}
	}})
}

func folded(e Expr) Expr {
	if e.Constant {
		e.Eval = constant(e.Eval(nil)).Eval
	}
	return e
}

func (s Scope) conditional(n *ast.ConditionalNode, want record.Kind) (Expr, error) {
	condition, err := s.Require(n.Cond, record.Bool)
	if err != nil {
		return Expr{}, err
	}
	branches, kind, err := s.alike([]Node{n.Exp1, n.Exp2}, want)
	if err != nil {
		return Expr{}, err
	}
	yes, no := convert(branches[0], kind), convert(branches[1], kind)
	return Expr{Kind: kind, Eval: func(env Env) record.Value {
		if condition.Eval(env).Bool() {
			return yes.Eval(env)
		}
		return no.Eval(env)
	}}, nil
}
