package expr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// A list is a JSON value in a column of mixed kinds. What split makes is not written out unless it has to be.

// listExpr gives a list, or perhaps a text, for each row.
type listExpr struct {
	Expr
	// separator is set if the lists are the parts of Expr's texts.
	separator *Expr
}

// lists is what a listExpr gave.
type lists struct{ values, separators *column.Column }

// list compiles an operand that is a list or, for AsTextOrList, may be a text.
func (s Scope) list(node Node, use Use) (l listExpr, isList bool, err error) {
	if call, isCall := node.(*ast.CallNode); isCall && len(call.Arguments) == 2 && isCallOf(call, "split") {
		l, err = s.parts(call.Arguments)
		return l, true, err
	}
	l.Expr, err = s.as(use).Compile(node, record.String)
	isList = l.Kind == record.JSON || l.Kind == record.Any || l.Kind == record.Null
	return l, isList || l.Kind == record.String && use == AsTextOrList, err
}

func (s Scope) parts(args []Node) (listExpr, error) {
	texts, err := s.requireTexts(args...)
	if err != nil {
		return listExpr{}, err
	}
	return listExpr{texts[0], &texts[1]}, nil
}

// operation returns an expression over the lists, and some other operands.
func (l listExpr) operation(kind record.Kind, eval func(*Env, lists) *column.Column, others ...Expr) Expr {
	operands := append([]Expr{l.Expr}, others...)
	if l.separator != nil {
		operands = append(operands, *l.separator)
	}
	return operation(kind, func(env *Env) *column.Column {
		if l.separator == nil {
			return eval(env, lists{values: l.Eval(env)})
		}
		return eval(env, lists{env.cast(l.Eval(env), record.String), env.cast(l.separator.Eval(env), record.String)})
	}, operands...)
}

func (l lists) isNull(row int) bool {
	return l.values.Nulls[row] || l.separators != nil && l.separators.Nulls[row]
}

// areTexts reports whether it is certain that no row has a list.
func (l lists) areTexts() bool { return l.separators == nil && l.values.Kind == record.String }

func (l lists) isList(row int) bool {
	if l.separators != nil {
		return !l.isNull(row)
	}
	v := l.values.Value(row)
	return v.Kind() == record.JSON && strings.HasPrefix(v.Text(), "[")
}

// each visits the items of a row's list, as texts or NULLs, until visit returns false.
func (l lists) each(row int, visit func(item record.Value) bool) {
	if l.separators == nil {
		read.EachItem(l.values.Value(row).Text(), visit)
		return
	}
	for part := range strings.SplitSeq(l.values.Text(row), l.separators.Text(row)) {
		if !visit(record.StringValue(part)) {
			return
		}
	}
}

func (l lists) count(row int) (n int) {
	l.each(row, func(record.Value) bool {
		n++
		return true
	})
	return n
}

// at returns an item by its index, which counts from the end if it is negative. Past either end it is NULL.
func (l lists) at(row, index int) (found record.Value) {
	if index < 0 {
		index += l.count(row)
	}
	l.each(row, func(item record.Value) bool {
		if index == 0 {
			found = item
		}
		index--
		return index >= 0
	})
	return found
}

// split writes out the lists, for a key or a combiner.
func (s Scope) split(args []Node) (Expr, error) {
	l, err := s.parts(args)
	if err != nil {
		return Expr{}, err
	}
	return l.operation(record.JSON, func(env *Env, in lists) *column.Column {
		out := env.newColumn(record.JSON)
		var items []record.Value
		for row := range out.Len() {
			out.Nulls[row] = in.isNull(row)
			if out.Nulls[row] {
				continue
			}
			items = items[:0]
			in.each(row, func(item record.Value) bool {
				items = append(items, item)
				return true
			})
			out.Set(row, listOf(items))
		}
		return out
	}), nil
}

func listOf(items []record.Value) record.Value {
	text := []byte{'['}
	for i, item := range items {
		if i > 0 {
			text = append(text, ',')
		}
		text = item.AppendJSON(text)
	}
	return record.JSONValue(column.View(append(text, ']')))
}

func (s Scope) constantList(n *ast.ArrayNode) (Expr, error) {
	misplaced := fmt.Errorf("a list such as %s belongs after in, as in x in %[1]s", n)
	if s.use != AsList && s.use != AsTextOrList {
		return Expr{}, misplaced
	}
	var items []record.Value
	for _, node := range n.Nodes {
		item, err := s.Compile(node, record.Any)
		if err != nil {
			return Expr{}, err
		}
		if !item.Constant {
			return Expr{}, misplaced
		}
		items = append(items, item.Value)
	}
	return constant(listOf(items)), nil
}

// index compiles a member that is not part of a field's path.
func (s Scope) index(n *ast.MemberNode) (Expr, error) {
	if _, isName := n.Property.(*ast.StringNode); isName {
		if _, err := s.as(AsList).Compile(n.Node, record.Any); err != nil {
			return Expr{}, err
		}
		return Expr{}, fmt.Errorf("%s has no fields; a path goes on only from a field or from find(…)", n.Node)
	}
	position, err := s.as(AsOneValue).Require(n.Property, record.Float)
	if err != nil {
		return Expr{}, err
	}
	if !position.Constant || position.Value.Kind() != record.Int {
		return Expr{}, errors.New("an index is a whole number, as in items[0]; " +
			"to pick an item by a condition, use find")
	}
	l, isList, err := s.list(n.Node, AsList)
	if err == nil && !isList {
		err = fmt.Errorf(`%s has type %s, and only a list has an index; make one with split(x, ",")`, n.Node, l.Kind)
	}
	if err != nil {
		return Expr{}, err
	}
	if l.separator == nil && !l.Constant { // The items would be texts, whatever the job needs them to be.
		return Expr{}, fmt.Errorf("%s cannot be read; a field takes an index from 0 up, as in items[0], "+
			"and only split(…) takes one from the end. To pick an item by a condition, use find", n)
	}
	return l.operation(record.String, func(env *Env, in lists) *column.Column {
		return env.newTexts(func(dst []byte, row int) ([]byte, bool) {
			if !in.isList(row) {
				return dst, false
			}
			item := in.at(row, int(position.Value.Int()))
			return append(dst, item.Text()...), !item.IsNull()
		})
	}), nil
}
