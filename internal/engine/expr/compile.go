package expr

import (
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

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

// Compile checks node's types and returns its expression. want is only a hint for undeclared fields.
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
	return Expr{Kind: kind, Eval: func(env *Env) *column.Column {
		picks := env.Holds(&condition)
		switch {
		case no.Kind == record.Null:
			return env.nullUnless(yes.Eval(env), picks, 1)
		case yes.Kind == record.Null:
			return env.nullUnless(no.Eval(env), picks, 0)
		}
		return env.choose(picks, yes.Eval(env), no.Eval(env))
	}}, nil
}
