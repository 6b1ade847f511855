package expr

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/transforms/record"
)

// function takes one argument. Its result has the argument's kind unless result is set.
type function struct {
	arg, result record.Kind
	apply       func(record.Value) record.Value
}

var functions = map[string]function{
	"abs":     numeric(math.Abs, udecimal.Decimal.Abs),
	"floor":   numeric(math.Floor, udecimal.Decimal.Floor),
	"ceil":    numeric(math.Ceil, udecimal.Decimal.Ceil),
	"sqrt":    float(math.Sqrt),
	"ln":      float(math.Log),
	"lower":   text(strings.ToLower),
	"upper":   text(strings.ToUpper),
	"trim":    text(strings.TrimSpace),
	"seconds": {record.String, record.Float, seconds},
	"not":     {record.Bool, record.Bool, func(v record.Value) record.Value { return record.BoolValue(!v.Bool()) }},
}

// signature says how many arguments a function takes, with an example.
type signature struct {
	least, most int
	example     string
}

// signatures holds the functions that have a compiler of their own.
var signatures = map[string]signature{
	"int":            {1, 1, "x"},
	"float":          {1, 1, "x"},
	"string":         {1, 1, "x"},
	"len":            {1, 1, "x"},
	"round":          {1, 2, "x, 2"},
	"coalesce":       {0, math.MaxInt, "x, y"},
	"hour":           {1, 2, `t, "Europe/Berlin"`},
	"weekday":        {1, 2, `t, "Europe/Berlin"`},
	"date":           {1, 2, `t, "Europe/Berlin"`},
	"replace":        {3, 3, `x, "old", "new"`},
	"split":          {2, 2, `x, ","`},
	"regexp_extract": {2, 2, `x, "id=([0-9]+)"`},
	Any:              {2, 2, "items, .qty > 1"},
	All:              {2, 2, "items, .qty > 1"},
	Find:             {2, 2, `params, .key == "page"`},
}

func isFunction(name string) bool {
	return functions[name].apply != nil || signatures[name] != signature{}
}

// foreignFunctions holds what to write for the functions of other languages.
var foreignFunctions = map[string]string{
	"if": "case when CONDITION then VALUE else VALUE end", "iff": "case when CONDITION then VALUE else VALUE end",
	"ifnull": "coalesce(x, y)", "nvl": "coalesce(x, y)", "nullif": "case when x != y then x end",
	"length": "len(x)", "size": "len(x)", "array_length": "len(x)", "concat": "x + y",
	"substr": `regexp_extract(x, "^.{3}")`, "substring": `regexp_extract(x, "^.{3}")`,
	"pow": "x ** y", "power": "x ** y", "mod": "x % y", "log": "ln(x)", "safe_divide": "x / y",
	"contains": `x contains "text"`, "startswith": `x startsWith "text"`, "endswith": `x endsWith "text"`,
	"regexp_contains": `x matches "REGEXP"`, "dayofweek": "weekday(t)", "lag": "previous(MEASURE)",
}

// Suggest says what to write for a function that does not exist. It also knows of some other names.
func Suggest(name string, others ...string) string {
	if spelling, isForeign := foreignFunctions[name]; isForeign {
		return "write " + spelling
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(functions)), maps.Keys(signatures))
	slices.Sort(names)
	return mistake.Suggest(name, slices.Concat(others, names))
}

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
	if !isFunction(name) || s.Hides != nil && s.Hides(name) {
		return s.Call(name, args)
	}
	takes := cmp.Or(signatures[name], signature{1, 1, "x"})
	if len(args) < takes.least || len(args) > takes.most {
		return Expr{}, fmt.Errorf("%s has the wrong number of arguments; write %[1]s(%s)", name, takes.example)
	}
	if name == "coalesce" {
		return s.coalesce(args, want)
	}
	s = s.as(AsOneValue)
	switch name {
	case "int":
		return s.castCall(args[0], record.Int)
	case "float":
		return s.castCall(args[0], record.Float)
	case "string":
		return s.castCall(args[0], record.String)
	case "len":
		return s.length(args)
	case "round":
		return s.round(args)
	case "hour", "weekday", "date":
		return s.calendar(name, args)
	case "replace":
		return s.replace(args)
	case "split":
		return s.split(args)
	case "regexp_extract":
		return s.extract(args)
	case Any, All, Find:
		return s.search(name, args)
	}
	return s.apply(functions[name], args[0])
}

func (s Scope) apply(f function, node Node) (Expr, error) {
	arg, err := s.Require(node, f.arg)
	if err != nil {
		return Expr{}, err
	}
	return eachValue(arg, cmp.Or(f.result, arg.Kind), f.apply), nil
}

func (s Scope) round(args []Node) (Expr, error) {
	if len(args) == 1 {
		return s.apply(rounding(0), args[0])
	}
	places, err := s.Compile(args[1], record.Int)
	if err != nil || !places.Constant || places.Kind != record.Int || uint64(places.Value.Int()) > 15 {
		return Expr{}, errors.New("round takes from 0 to 15 places, as in round(x, 2)")
	}
	return s.apply(rounding(int(places.Value.Int())), args[0])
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
