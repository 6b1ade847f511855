package expr

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// Use says what is done with a field, and so what becomes of a value that is not of the kind that it is read as.
type Use uint8

const (
	// AsIs takes a list or an object as its JSON.
	AsIs Use = iota
	// AsOneValue rejects the event if it has a list or an object.
	AsOneValue
	// AsTextOrList gives an expression of the kind Any, whose values are texts and lists in JSON.
	AsTextOrList
	// AsList gives one of the kind JSON.
	AsList
	// AsNumber keeps a flag, or an integer that is too long for a float, as it came.
	AsNumber
	// AsText is AsIs for string(x), which takes text even from a field that is a number in some branch.
	AsText
)

// Scope gives meaning to names.
type Scope struct {
	// Name resolves a field or column. One with no declared type is read as want.
	Name func(ref Ref, want record.Kind, use Use, guard *Guard) (Expr, error)
	// Declared reports whether a name has a type of its own.
	Declared func(ref Ref) bool
	// Search resolves a call of any or all.
	Search func(search *Search, guard *Guard) (Expr, error)
	// Call resolves a call to something that is not one of this package's functions.
	Call func(name string, args []Node) (Expr, error)
	// Hides, if set, reports whether Call takes a name although a function has it.
	Hides func(name string) bool
	// Time, if set, reads a constant that stands beside a timestamp.
	Time func(text string) (record.Value, error)
	// CheckTimes, if set, is told of the undeclared fields whose texts are compared with a time.
	CheckTimes func(names []string, check read.TimeCheck)
	// Zone is that of the times with no offset, and of hour, weekday and date. Nil is UTC.
	Zone *time.Location
	// TimeFormat is the job's, in which an undeclared value beside a time may be written.
	TimeFormat string
	// DecimalMark is that of numbers in text, or zero if unknown.
	DecimalMark byte
	// IsDraft says that the result only shows which types the job takes its fields for. There, x in (y) is x == y.
	IsDraft bool

	use   Use
	guard *Guard
}

// as returns the scope for an operand.
func (s Scope) as(use Use) Scope {
	s.use = use
	return s
}

// Compile checks node's types and returns its expression. want is only a hint for undeclared fields.
func (s Scope) Compile(node Node, want record.Kind) (Expr, error) {
	if ref, isRef := RefOf(node); isRef {
		e, err := s.Name(ref, want, s.use, s.guard)
		if !s.Declared(ref) {
			e.Undeclared = []string{ref.String()}
		}
		return e, err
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
	case *fractionNode:
		return fraction(n), nil
	case *ast.ArrayNode:
		return s.constantList(n)
	case *ast.UnaryNode:
		if n.Operator == "-" || n.Operator == "+" {
			return s.binary(n.Operator, &ast.IntegerNode{}, n.Node, want)
		}
		return s.call("not", []Node{n.Node}, want)
	case *ast.BinaryNode:
		return s.binary(n.Operator, n.Left, n.Right, want)
	case *ast.ConditionalNode:
		return s.conditional([]Node{n.Cond}, []Node{n.Exp1, n.Exp2}, want)
	case *caseNode:
		return s.conditional(n.conditions, n.results, want)
	case *ast.ChainNode:
		return s.Compile(n.Node, want)
	case *ast.MemberNode:
		return s.index(n)
	case *ast.CallNode:
		return s.namedCall(n, want)
	}
	return Expr{}, fmt.Errorf("%s is not something that an expression can hold", node)
}

func (s Scope) namedCall(n *ast.CallNode, want record.Kind) (Expr, error) {
	name, isNamed := Path(n.Callee)
	method := name[strings.LastIndexByte(name, '.')+1:]
	if !isNamed || method != name && isFunction(strings.ToLower(method)) {
		return Expr{}, errors.New("a function takes its value in brackets, as in lower(x), and not before a dot")
	}
	return s.call(strings.ToLower(name), n.Arguments, want)
}

// Require compiles node, which must have the kind want. Float stands for any number.
func (s Scope) Require(node Node, want record.Kind) (Expr, error) {
	e, err := s.Compile(node, want)
	if err != nil {
		return e, err
	}
	return s.require(node, e, want)
}

// require is Require for a node that has been compiled.
func (s Scope) require(node Node, e Expr, want record.Kind) (Expr, error) {
	e = s.settle(e, want)
	fits := e.Kind == want || want == record.Any || e.Kind == record.Null || want == record.Float && e.Kind.Numeric()
	if !fits {
		return e, fmt.Errorf("%s has type %s, where %s is needed; %s", node, e.Kind, want, remedyFor(e.Kind, want))
	}
	return e, nil
}

// remedyFor says how to make a value of one kind fit where another is wanted.
func remedyFor(kind, want record.Kind) string {
	switch {
	case want == record.Bool:
		return "compare it with something, or write is not null"
	case kind == record.JSON:
		return "take an item of it with [0], or use len or in"
	case want == record.Timestamp:
		return "declare the field as a timestamp under fields"
	case want == record.String:
		return "convert it with string(x)"
	}
	return "convert it with int(x) or float(x), or change its type under fields"
}
