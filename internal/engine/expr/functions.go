package expr

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// function takes one argument. Its result has the argument's kind unless result is set.
type function struct {
	arg, result record.Kind
	apply       func(record.Value) record.Value
}

var functions = map[string]function{
	"abs":   numeric(math.Abs, udecimal.Decimal.Abs),
	"floor": numeric(math.Floor, udecimal.Decimal.Floor),
	"ceil":  numeric(math.Ceil, udecimal.Decimal.Ceil),
	"sqrt":  float(math.Sqrt),
	"ln":    float(math.Log),
	"float": float(func(x float64) float64 { return x }),
	"lower": text(strings.ToLower),
	"upper": text(strings.ToUpper),
	"trim":  text(strings.TrimSpace),
	"int": {record.Float, record.Int, func(v record.Value) record.Value {
		if math.Abs(v.Float()) > math.MaxInt64 {
			return record.Value{}
		} else if v.Kind() == record.Float { // As a decimal it would be rounded first.
			v = record.FloatValue(math.Trunc(v.Float()))
		}
		return record.DecimalAs(record.Int, v.Decimal())
	}},
	"len": {record.String, record.Int, func(v record.Value) record.Value {
		return record.IntValue(int64(utf8.RuneCountInString(v.Text())))
	}},
	"string": {record.Any, record.String, func(v record.Value) record.Value { return record.StringValue(v.String()) }},
	"not":    {record.Bool, record.Bool, func(v record.Value) record.Value { return record.BoolValue(!v.Bool()) }},
}

// Functions returns the names of the functions that work on single values.
func Functions() []string { return append(slices.Sorted(maps.Keys(functions)), "round", "coalesce") }

func numeric(inexact func(float64) float64, exact func(udecimal.Decimal) udecimal.Decimal) function {
	return function{arg: record.Float, apply: func(v record.Value) record.Value {
		if v.Kind() == record.Float {
			return record.FloatValue(inexact(v.Float()))
		}
		return record.DecimalAs(v.Kind(), exact(v.Decimal()))
	}}
}

func float(f func(float64) float64) function {
	apply := func(v record.Value) record.Value { return record.FloatValue(f(v.Float())) }
	return function{record.Float, record.Float, apply}
}

func text(f func(string) string) function {
	apply := func(v record.Value) record.Value { return record.StringValue(f(v.Text())) }
	return function{record.String, record.String, apply}
}

func (s Scope) call(name string, args []Node, want record.Kind) (Expr, error) {
	f, known := functions[name]
	switch {
	case name == "coalesce":
		return s.coalesce(args, want)
	case name == "round" && len(args) == 2:
		places, err := s.Compile(args[1], record.Int)
		if err != nil || !places.Constant || places.Kind != record.Int || uint64(places.Value.Int()) > 15 {
			return Expr{}, errors.New("round takes from 0 to 15 places, as in round(x, 2)")
		}
		f = rounding(int(places.Value.Int()))
		args = args[:1]
	case name == "round":
		f = rounding(0)
	case !known:
		return s.Call(name, args)
	}
	if len(args) != 1 {
		return Expr{}, fmt.Errorf("%s takes one value, as in %s(x)", name, name)
	}
	arg, err := s.Require(args[0], f.arg)
	if err != nil {
		return Expr{}, err
	}
	return eachValue(arg, cmp.Or(f.result, arg.Kind), f.apply), nil
}

// rounding rounds half away from zero, as BigQuery does.
func rounding(places int) function {
	scale := math.Pow10(places)
	return numeric(func(x float64) float64 {
		if math.Abs(x*scale) >= 1<<52 {
			return x
		}
		return math.Round(x*scale) / scale
	}, func(d udecimal.Decimal) udecimal.Decimal { return d.RoundHAZ(uint8(places)) })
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
	return Expr{Kind: kind, Eval: result.Eval}, nil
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
