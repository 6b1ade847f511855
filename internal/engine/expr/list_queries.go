package expr

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

func (s Scope) textOrList(user string, node Node) (listExpr, error) {
	l, fits, err := s.list(node, AsTextOrList)
	if err == nil && !fits {
		err = fmt.Errorf("%s takes a text or a list, and %s has type %s; convert it with string(x)", user, node, l.Kind)
	}
	return l, err
}

// length counts the items of a list, or the characters of a text.
func (s Scope) length(args []Node) (Expr, error) {
	l, err := s.textOrList("len", args[0])
	if err != nil {
		return Expr{}, err
	}
	return l.operation(record.Int, func(env *Env, in lists) *column.Column {
		out := env.newColumn(record.Int)
		areTexts := in.areTexts()
		for row := range out.Ints {
			switch {
			case in.isNull(row):
				out.Nulls[row] = true
			case areTexts:
				out.Ints[row] = int64(utf8.RuneCountInString(in.values.Text(row)))
			case in.isList(row):
				out.Ints[row] = int64(in.count(row))
			default:
				out.Ints[row] = int64(utf8.RuneCountInString(textOf(in.values.Value(row))))
			}
		}
		return out
	}), nil
}

// contains seeks an item in a list, or a part in a text.
func (s Scope) contains(left, right Node) (Expr, error) {
	sought, err := s.as(AsOneValue).Compile(right, record.String)
	if err != nil {
		return Expr{}, err
	}
	if sought.Kind != record.String && sought.Kind != record.Null && sought.Kind != record.Any {
		return s.inList(sought, left)
	}
	l, err := s.textOrList("contains", left)
	if err != nil {
		return Expr{}, err
	}
	return l.operation(record.Bool, func(env *Env, in lists) *column.Column {
		parts := sought.Eval(env)
		if !in.areTexts() {
			return env.seek(in, parts, true)
		}
		out := env.newPair(record.Bool, in.values, parts)
		env.testTexts(out, in.values, parts, strings.Contains)
		return out
	}, sought), nil
}

// inList seeks a value in a list that is not written out in the expression.
func (s Scope) inList(sought Expr, list Node) (Expr, error) {
	l, isList, err := s.list(list, AsList)
	if err == nil && !isList {
		err = fmt.Errorf(`this needs a list, such as ("DE", "FR") or a field that holds one, `+
			`and %s has type %s; for a part of a text, write TEXT contains "part"`, list, l.Kind)
	}
	if err != nil {
		return Expr{}, err
	}
	return l.operation(record.Bool, func(env *Env, in lists) *column.Column {
		return env.seek(in, sought.Eval(env), false)
	}, sought), nil
}

// seek gives NULL for a row that has no list, unless it may look in texts.
func (env *Env) seek(in lists, sought *column.Column, looksInTexts bool) *column.Column {
	out := env.newColumn(record.Bool)
	for row := range out.Ints {
		v := sought.Value(row)
		found := false
		switch isList := in.isList(row); {
		case v.IsNull() || in.isNull(row) || !isList && !looksInTexts:
			out.Nulls[row] = true
		case isList:
			in.each(row, func(item record.Value) bool {
				found = !item.IsNull() && spells(item.Text(), v)
				return !found
			})
		default:
			found = strings.Contains(textOf(in.values.Value(row)), textOf(v))
		}
		out.Ints[row] = column.Bit(found)
	}
	return out
}

// spells reports whether an item, read as a value's kind, is that value.
func spells(item string, v record.Value) bool {
	if !v.Kind().Numeric() && v.Kind() != record.Bool {
		return item == textOf(v)
	}
	other, _ := read.ParseValue(item, v.Kind(), '.') // It is NULL after an error.
	return record.Compare(other, v) == 0
}

// search compiles any and all. A find that is well formed is a Ref, and never comes here.
func (s Scope) search(name string, args []Node) (Expr, error) {
	search, isSearch := searchOf(name, args)
	if !isSearch {
		return Expr{}, fmt.Errorf("%s looks in a field that holds a list, and %s is not a field; "+
			"for any other list, use in", name, args[0])
	}
	return s.Search(search, s.guard)
}
