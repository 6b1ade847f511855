package expr

import (
	"cmp"
	"slices"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// conditional gives the result of the first condition that holds, or else the last result.
func (s Scope) conditional(conditions, results []Node, want record.Kind) (Expr, error) {
	var tests []Expr
	var guards []*Guard
	for _, condition := range conditions {
		test, err := s.as(AsOneValue).Require(condition, record.Bool)
		if err != nil {
			return Expr{}, err
		}
		tests = append(tests, test)
		guards = append(guards, s.guard.onlyIf(test, true))
		s.guard = s.guard.unless(test, true)
	}
	branches, kind, err := s.alikeUnder(append(guards, s.guard), results, want)
	if err != nil {
		return Expr{}, err
	}
	result := convert(branches[len(tests)], kind)
	for i, test := range slices.Backward(tests) {
		result = either(test, convert(branches[i], kind), result)
	}
	return choiceAmong(branches, kind, result), nil
}

// choiceAmong returns the result of a choice, with what is known of the values that it is between.
func choiceAmong(choices []Expr, kind record.Kind, result Expr) Expr {
	e := Expr{Kind: kind, Eval: result.Eval, Narrow: narrowAll(choices)}
	for _, choice := range choices {
		e.Undeclared = append(e.Undeclared, choice.Undeclared...)
		e.Zone = cmp.Or(e.Zone, choice.Zone)
	}
	return e
}

func either(condition, yes, no Expr) Expr {
	kind := yes.Kind
	if kind == record.Null {
		kind = no.Kind
	}
	return Expr{Kind: kind, Eval: func(env *Env) *column.Column {
		picks := env.Holds(&condition)
		switch {
		case no.Kind == record.Null:
			return env.nullUnless(yes.Eval(env), picks, 1)
		case yes.Kind == record.Null:
			return env.nullUnless(no.Eval(env), picks, 0)
		}
		return env.choose(picks, yes.Eval(env), no.Eval(env))
	}}
}

func (s Scope) coalesce(args []Node, want record.Kind) (Expr, error) {
	choices, kind, err := s.alike(args, want)
	if err != nil {
		return Expr{}, err
	}
	result := constant(record.Value{})
	for _, choice := range slices.Backward(choices) {
		result = orElse(convert(choice, kind), result)
	}
	return choiceAmong(choices, kind, result), nil
}

// orElse returns the expression that is first unless that is NULL, and then second.
func orElse(first, second Expr) Expr {
	switch {
	case first.Kind == record.Null:
		return second
	case second.Kind == record.Null:
		return first
	}
	return Expr{Kind: first.Kind, Eval: func(env *Env) *column.Column {
		values := first.Eval(env)
		if !values.HasNulls() {
			return values
		}
		return env.choose(env.isNull(values, true).Ints, second.Eval(env), values)
	}}
}

// nullUnless returns the values of in where picks is wanted, and NULL elsewhere.
func (env *Env) nullUnless(in *column.Column, picks []int64, wanted int64) *column.Column {
	out := env.nextColumn()
	out.Copy(in)
	nulls := out.Nulls[:len(picks)]
	for i, pick := range picks {
		nulls[i] = column.Bit(nulls[i])|(pick^wanted) != 0
	}
	return out
}

// choose returns the values of yes where picks is 1, and those of no where it is 0.
func (env *Env) choose(picks []int64, yes, no *column.Column) *column.Column {
	sources := [2]*column.Column{no, yes}
	if yes.Kind == record.String && no.Kind == record.String {
		return env.newTexts(func(dst []byte, row int) ([]byte, bool) {
			source := sources[picks[row]]
			return append(dst, source.Text(row)...), !source.Nulls[row]
		})
	}
	out := env.newColumn(yes.Kind)
	var yesDigits, noDigits []int64
	var places int
	areAligned := false
	if yes.Kind == no.Kind && hasDigits(yes) {
		yesDigits, noDigits, places, areAligned = env.align(yes, no)
	}
	switch {
	case areAligned:
		out.Places = places
		chooseItems(out.Ints, picks, yesDigits, noDigits)
	case yes.Kind == record.Float && no.Kind == record.Float:
		chooseItems(out.Floats, picks, yes.Floats, no.Floats)
	default:
		for i, pick := range picks {
			out.Set(i, sources[pick].Value(i))
		}
	}
	chooseItems(out.Nulls, picks, yes.Nulls, no.Nulls)
	return out
}

func chooseItems[T any](out []T, picks []int64, yes, no []T) {
	sources := [2][]T{no, yes}
	for i, pick := range picks {
		out[i] = sources[pick][i]
	}
}
