package fold

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/combine"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/windows"
)

// expression compiles the text of one setting. After a mistake it returns a NULL, which fits anywhere.
func (c *compiler) expression(path, text string, scope expr.Scope, want record.Kind) *expr.Expr {
	c.at = path
	compile := scope.Compile
	if want == record.Bool {
		compile = scope.Require
	}
	node, err := expr.Parse(text)
	if err == nil {
		var e expr.Expr
		if e, err = compile(node, want); err == nil {
			return &e
		}
	}
	c.found.Check(path, err)
	null := expr.Slot(0, record.Null)
	return &null
}

// eventScope is for expressions over one event, whose names are its fields.
func (c *compiler) eventScope() expr.Scope {
	return expr.Scope{
		Time:     c.constantTime,
		Declared: func(path string) bool { return c.declared[path] != record.Null },
		Name: func(path string, want record.Kind) (expr.Expr, error) {
			return c.field(path, cmp.Or(c.declared[path], c.infer(path, want)))
		},
		Call: func(name string, _ []expr.Node) (expr.Expr, error) {
			if combine.Forms(name) != nil {
				return expr.Expr{}, fmt.Errorf("%s works on a whole window, and this expression on one event; use it in measures or having, and not inside another combiner", name)
			}
			return expr.Expr{}, fmt.Errorf("there is no function %q; %s", name, mistake.Suggest(name, expr.Functions()))
		},
	}
}

// constantTime reads a time as the events spell it, or as RFC 3339 in the job's zone.
func (c *compiler) constantTime(text string) (int64, error) {
	if millis, err := c.clock.Parse(text); err == nil {
		return millis, nil
	}
	zone, _ := windows.LoadZone(c.Spec.Time.Zone) // readTime reports a wrong one.
	standard, _ := read.NewClock("", zone)
	return standard.Parse(text)
}

// infer narrows a field that may be anything to a number if the job uses it as one elsewhere.
func (c *compiler) infer(path string, want record.Kind) record.Kind {
	if want == record.Any && c.draftedAs(path, record.Float) {
		return record.Float
	}
	return want
}

func (c *compiler) draftedAs(path string, kind record.Kind) bool {
	return slices.ContainsFunc(c.drafted, func(f read.Field) bool { return f.Path == path && f.Kind == kind })
}

func (c *compiler) field(path string, kind record.Kind) (expr.Expr, error) {
	if known := c.Setting.Known; known != nil && known[path] == record.Null {
		return expr.Expr{}, fmt.Errorf("the events have no field %q; %s", path, mistake.Suggest(path, slices.Sorted(maps.Keys(known))))
	}
	i := slices.IndexFunc(c.fields, func(f read.Field) bool { return f.Path == path && f.Kind == kind })
	if i < 0 {
		i = len(c.fields)
		c.fields, c.users = append(c.fields, read.Field{Path: path, Kind: kind, Clock: c.clock}), append(c.users, c.at)
	}
	return expr.Slot(i, kind), nil
}

// rowScope is for expressions over one window and key, whose names are its columns.
func (c *compiler) rowScope() expr.Scope {
	return expr.Scope{
		Time:     c.constantTime,
		Declared: func(string) bool { return true },
		Call:     c.combiner,
		Name: func(name string, _ record.Kind) (expr.Expr, error) {
			if column, ok := c.columns[name]; ok {
				return column, nil
			}
			if c.at == "having" {
				return expr.Expr{}, fmt.Errorf("%q is not a column; %s", name, mistake.Suggest(name, slices.Sorted(maps.Keys(c.columns))))
			}
			if combine.Forms(name) != nil {
				return expr.Expr{}, fmt.Errorf("a combiner needs brackets, as in %s()", name)
			}
			return expr.Expr{}, fmt.Errorf("%q is not an earlier column; to measure a field, give it to a combiner, as in sum(%s)", name, name)
		},
	}
}

func (c *compiler) combiner(name string, args []expr.Node) (expr.Expr, error) {
	forms := combine.Forms(name)
	if forms == nil {
		return expr.Expr{}, fmt.Errorf("there is no combiner or function %q; %s", name, mistake.Suggest(name, append(combine.Names(), expr.Functions()...)))
	}
	fits := slices.IndexFunc(forms, func(f combine.Combiner) bool {
		return len(args) == len(f.Args) && f.Param == nil || len(args) == len(f.Args)+1 && f.Param != nil
	})
	if fits < 0 {
		return expr.Expr{}, fmt.Errorf("%s has the wrong number of arguments; write %s", name, usage(name, forms[len(forms)-1]))
	}
	form, param := forms[fits], 0.0
	if form.Param != nil {
		last, err := c.eventScope().Require(args[len(args)-1], record.Float)
		if err != nil || !last.Constant {
			return expr.Expr{}, errors.New("the last argument of " + name + " must be a constant number")
		}
		if param = last.Eval(nil).Float(); form.Param(param) != nil {
			return expr.Expr{}, form.Param(param)
		}
	}
	list, kinds, err := c.argumentList(form, args)
	if err != nil {
		return expr.Expr{}, err
	}
	if form, err = combine.Lookup(name, kinds...); err != nil {
		return expr.Expr{}, fmt.Errorf("%w; check the types under fields", err)
	}
	text := name + list.text
	i := slices.IndexFunc(c.calls, func(other call) bool { return other.text == text })
	if i < 0 {
		shared := slices.IndexFunc(c.arguments, func(other argumentList) bool { return other.text == list.text })
		if shared < 0 {
			shared, c.arguments = len(c.arguments), append(c.arguments, list)
		}
		i, c.calls = len(c.calls), append(c.calls, call{form, text, shared})
	}
	return c.addStep(step{call: i, param: param}, form.Result), nil
}

func (c *compiler) argumentList(form combine.Combiner, args []expr.Node) (list argumentList, kinds []record.Kind, err error) {
	for i, want := range form.Args {
		if path, _ := expr.Path(args[i]); i == 0 && want == record.Any && form.Result == record.Null && c.Setting.Typed {
			if want = record.Float; c.draftedAs(path, record.String) {
				want = record.String
			}
		}
		arg, err := c.eventScope().Compile(args[i], want)
		if err != nil {
			return list, nil, err
		}
		list.text += fmt.Sprintf(" (%s) %s", args[i], arg.Kind)
		list.exprs, kinds = append(list.exprs, arg), append(kinds, arg.Kind)
	}
	return list, kinds, nil
}

func usage(name string, form combine.Combiner) string {
	args := [...]string{"", "x", "x, y"}[len(form.Args)]
	if form.Param != nil {
		args += ", NUMBER"
	}
	return name + "(" + args + ")"
}

func (c *compiler) addStep(s step, kind record.Kind) expr.Expr {
	if kind == record.Float {
		s.zero = record.FloatValue(0)
	} else if kind.Numeric() {
		s.zero = record.DecimalAs(kind, udecimal.Zero)
	}
	c.steps = append(c.steps, s)
	return expr.Slot(len(c.keys)+len(c.steps)-1, kind)
}

func instant(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }
