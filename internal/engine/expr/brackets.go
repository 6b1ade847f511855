package expr

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// What a tree prints is a stored form, which has no place for some round brackets that matter.
// So a node that was in round brackets has their location, and no other node has one.

func (p *parser) noteBrackets(node Node, open token) Node {
	node.SetLocation(file.Location{From: open.at, To: p.peek(-1).at + 1})
	return node
}

func isBracketed(node Node) bool { return node.Location() != file.Location{} }

// Brackets tells (not a) in b from not a in b, which print alike. It is empty for nearly every expression.
func Brackets(node Node) string {
	var places []int
	for i, part := range appendParts(nil, node) {
		test, isBinary := part.(*ast.BinaryNode)
		if !isBinary || precedences[test.Operator] != comparePrecedence {
			continue
		}
		if left, isUnary := test.Left.(*ast.UnaryNode); isUnary && left.Operator == "not" && isBracketed(left) {
			places = append(places, i)
		}
	}
	if places == nil {
		return ""
	}
	return fmt.Sprintf(" /* not in brackets at %v */", places)
}

// appendParts appends a node and all those below it.
func appendParts(parts []Node, node Node) []Node {
	var below []Node
	switch n := node.(type) {
	case *ast.UnaryNode:
		below = []Node{n.Node}
	case *ast.BinaryNode:
		below = []Node{n.Left, n.Right}
	case *ast.ConditionalNode:
		below = []Node{n.Cond, n.Exp1, n.Exp2}
	case *caseNode:
		below = slices.Concat(n.conditions, n.results)
	case *ast.ArrayNode:
		below = n.Nodes
	case *ast.CallNode:
		below = n.Arguments
	case *ast.ChainNode:
		below = []Node{n.Node}
	case *ast.MemberNode:
		below = []Node{n.Node}
	}
	parts = append(parts, node)
	for _, part := range below {
		parts = appendParts(parts, part)
	}
	return parts
}

// loneItem returns what a list in round brackets holds, if that is one expression.
func loneItem(list *ast.ArrayNode) (item Node, isLone bool) {
	if len(list.Nodes) != 1 || !isBracketed(list) {
		return nil, false
	}
	return list.Nodes[0], true
}

// outcomes returns the expressions that a choice is between, or any other expression itself.
func outcomes(node Node) []Node {
	var choices []Node
	switch n := node.(type) {
	case *ast.BinaryNode:
		if n.Operator == "??" {
			choices = []Node{n.Left, n.Right}
		}
	case *ast.ConditionalNode:
		choices = []Node{n.Exp1, n.Exp2}
	case *caseNode:
		choices = n.results
	case *ast.CallNode:
		if isCallOf(n, "coalesce") {
			choices = n.Arguments
		}
	}
	if choices == nil {
		return []Node{node}
	}
	var all []Node
	for _, choice := range choices {
		all = append(all, outcomes(choice)...)
	}
	return all
}

func isCallOf(node Node, function string) bool {
	call, isCall := node.(*ast.CallNode)
	if !isCall {
		return false
	}
	name, _ := Path(call.Callee)
	return strings.EqualFold(name, function)
}

// isSurelyList reports whether the spelling of an expression shows that it is a list, as in tags ?? [].
func isSurelyList(node Node) bool {
	return slices.ContainsFunc(outcomes(node), func(outcome Node) bool {
		_, isList := outcome.(*ast.ArrayNode)
		return isList || isCallOf(outcome, "split")
	})
}

// couldBeList reports whether only an event can show if an expression is a list, as in tags ?? old.
func (s Scope) couldBeList(node Node) bool {
	hasType := func(outcome Node) bool { return !s.isUndeclared(outcome) }
	return !s.IsDraft && !slices.ContainsFunc(outcomes(node), hasType)
}

// inListOrEqual seeks a value in the rows where node is a list, and compares it with node in the others.
func (s Scope) inListOrEqual(sought Expr, node Node) (Expr, error) {
	l, err := s.textOrList("in", node)
	if err != nil {
		return Expr{}, err
	}
	l.Expr = eachValue(l.Expr, record.Any, asList)
	return l.operation(record.Bool, func(env *Env, in lists) *column.Column {
		return env.seek(in, sought.Eval(env), false)
	}, sought), nil
}

// asList returns a list as it is, also one that is JSON in a text, and makes any other value a list of one.
func asList(v record.Value) record.Value {
	if text := v.Text(); strings.HasPrefix(text, "[") && json.Valid([]byte(text)) {
		return record.JSONValue(text)
	}
	return listOf([]record.Value{v})
}
