package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/internal/combiners"
	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/transforms/combine"
	"github.com/mullion/mullion/transforms/record"
)

// combiner compiles a call of a combiner.
func (c *compiler) combiner(name string, args []expr.Node) (expr.Expr, error) {
	switch {
	case combiners.Refusal(name) != nil:
		return expr.Expr{}, combiners.Refusal(name)
	case combiners.Replaced(name):
	case name == "funnel":
		return c.funnel(args)
	case name == "sequence":
		if err := c.checkSequence(args); err != nil {
			return expr.Expr{}, err
		}
	}
	form, err := formFor(name, len(args))
	if err != nil {
		return expr.Expr{}, err
	}
	param, err := c.param(name, form, args)
	if err != nil {
		return expr.Expr{}, err
	}
	arguments, kinds, err := c.arguments(form, args)
	if err != nil {
		return expr.Expr{}, err
	}
	if (name == "min_by" || name == "max_by") && !combiners.Replaced(name) {
		arguments.Exprs[1], arguments.ranker = c.eventScope().Ranks(arguments.Exprs[1])
		arguments.variant += " for order"
	}
	form, err = combiners.Lookup(name, kinds...)
	if err != nil && name == "sum" && kinds[0] == record.Bool {
		return expr.Expr{}, fmt.Errorf("sum adds numbers, and %s is true or false; write count_if(%[1]s)", args[0])
	}
	if err != nil && slices.Contains(kinds, record.Bool) {
		return expr.Expr{}, fmt.Errorf("%w; int(CONDITION) makes a condition 0 or 1", err)
	}
	if err != nil {
		return expr.Expr{}, fmt.Errorf("%w; check the types under fields", err)
	}
	return c.addCall(name, form, arguments, param), nil
}

// addCall returns the result of a call. Calls that are spelt alike share an accumulator.
func (c *compiler) addCall(name string, form combiners.Combiner, arguments Arguments, param float64) expr.Expr {
	text := name + arguments.text
	shared := c.share(arguments)
	call := slices.IndexFunc(c.Calls, func(other Call) bool { return other.text == text && other.Arguments == shared })
	if call < 0 {
		call = len(c.Calls)
		c.Calls = append(c.Calls, Call{Combiner: form, Arguments: shared, text: text})
	}
	result := c.addTerm(Term{Call: call, Param: param}, form.Result)
	if len(arguments.Exprs) > 0 {
		return result.Holding(arguments.Exprs[0])
	}
	return result
}

// formFor returns the first form of a combiner that takes so many arguments.
func formFor(name string, count int) (combiners.Combiner, error) {
	forms := combiners.Forms(name)
	if forms == nil {
		advice := expr.Suggest(name, combine.Names()...)
		return combiners.Combiner{}, fmt.Errorf("there is no combiner or function %q; %s", name, advice)
	}
	for _, form := range forms {
		if form.Param == nil && count == len(form.Args) || form.Param != nil && count == len(form.Args)+1 {
			return form, nil
		}
	}
	return combiners.Combiner{}, fmt.Errorf("%s has the wrong number of arguments; write %s",
		name, usage(name, forms[len(forms)-1]))
}

func usage(name string, form combiners.Combiner) string {
	args := [...]string{"", "x", "x, y"}[len(form.Args)]
	if form.Param != nil {
		args += ", NUMBER"
	}
	return name + "(" + args + ")"
}

// param returns the constant last argument of a combiner that takes one.
func (c *compiler) param(name string, form combiners.Combiner, args []expr.Node) (float64, error) {
	if form.Param == nil {
		return 0, nil
	}
	last, err := c.eventScope().Require(args[len(args)-1], record.Float)
	if err != nil || !last.Constant {
		return 0, errors.New("the last argument of " + name + " must be a constant number")
	}
	return last.Value.Float(), form.Param(last.Value.Float())
}

func (c *compiler) arguments(form combiners.Combiner, args []expr.Node) (Arguments, []record.Kind, error) {
	var list Arguments
	var kinds []record.Kind
	for i, want := range form.Args {
		typesResult := i == 0 && want == record.Any && form.Result == record.Null
		if typesResult && c.Setting.Typed {
			want = c.columnKindFor(args[i])
		}
		arg, err := c.eventScope().Compile(args[i], want)
		if err != nil {
			return list, nil, err
		}
		list.describe(args[i], arg.Kind)
		list.Exprs = append(list.Exprs, arg)
		kinds = append(kinds, arg.Kind)
	}
	return list, kinds, nil
}

// describe adds an argument to the text by which lists are told apart.
func (list *Arguments) describe(arg expr.Node, kind record.Kind) {
	list.text += fmt.Sprintf(" (%s) %s", arg, kind)
	list.variant += expr.Brackets(arg)
}

// columnKindFor returns how to read an argument that could be anything, where a column had best have one type.
func (c *compiler) columnKindFor(arg expr.Node) record.Kind {
	ref, isRef := expr.RefOf(arg)
	switch {
	case isRef && c.draftedAs(ref.String(), record.String):
		return record.String
	case c.assumesNumbers:
		return record.Float
	}
	return record.Any
}

// share returns the place of a list among the plan's Arguments, to which it is added if it is new.
func (c *compiler) share(list Arguments) int {
	isSame := func(other Arguments) bool { return other.text == list.text && other.variant == list.variant }
	i := slices.IndexFunc(c.Arguments, isSame)
	if i >= 0 {
		return i
	}
	c.Arguments = append(c.Arguments, list)
	return len(c.Arguments) - 1
}

func (c *compiler) addTerm(term Term, kind record.Kind) expr.Expr {
	if kind == record.Float {
		term.Zero = record.FloatValue(0)
	} else if kind.Numeric() {
		term.Zero = record.DecimalAs(kind, udecimal.Zero)
	}
	c.Terms = append(c.Terms, term)
	return expr.Slot(len(c.Keys)+len(c.Terms)-1, kind)
}
