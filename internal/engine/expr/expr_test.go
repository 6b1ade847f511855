package expr_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/transforms/record"
)

var fields = []struct {
	name  string
	kind  record.Kind
	value record.Value
}{
	{"x", record.Float, record.FloatValue(2.5)},
	{"n", record.Int, record.IntValue(7)},
	{"big", record.Int, record.IntValue(9007199254740993)},
	{"price", record.Decimal, record.DecimalValue(udecimal.MustParse("19.99"))},
	{"s", record.String, record.StringValue("Héllo")},
	{"yes", record.Bool, record.BoolValue(true)},
	{"start", record.Timestamp, record.TimestampValue(1000)},
	{"end", record.Timestamp, record.TimestampValue(3500)},
	{"none", record.Float, record.Value{}},
	{"unknown", record.Bool, record.Value{}},
	{"mixed", record.Any, record.StringValue("text")},
	{"a.b[0].c", record.Int, record.IntValue(1)},
	{"unit price", record.Int, record.IntValue(2)},
	{"@t", record.Int, record.IntValue(3)},
	{"meta.@t", record.Int, record.IntValue(4)},
	{"user.in", record.Int, record.IntValue(5)},
	{"count", record.Int, record.IntValue(6)},
	{"case", record.Int, record.IntValue(8)},
	{"when", record.Int, record.IntValue(9)},
	{"date", record.Timestamp, record.TimeValue(time.Date(2026, 3, 1, 23, 30, 0, 100_000, time.UTC))},
	{"hour", record.Timestamp, record.TimeValue(time.Date(2026, 3, 1, 23, 30, 0, 900_000, time.UTC))},
	{"w", record.Decimal, record.DecimalValue(udecimal.MustParse("5000000000000000000"))},
	{"digits", record.String, record.StringValue(" 12.75")},
	{"seven", record.Any, record.StringValue("7")},
	{"csv", record.String, record.StringValue("a,7,,c")},
	{"tags", record.JSON, record.JSONValue(`["dark red",7.0,null,["a",","],"\"]\u00e9",true]`)},
}

func evaluate(text string) (expr.Expr, record.Value, error) {
	var names []string
	var typed, mixed expr.Env
	for _, f := range fields {
		names = append(names, f.name)
		typed.Columns = append(typed.Columns, columnOf(f.kind, f.value))
		mixed.Columns = append(mixed.Columns, columnOf(record.Any, f.value))
	}
	scope := expr.Scope{
		Declared: func(expr.Ref) bool { return true },
		Call: func(name string, _ []expr.Node) (expr.Expr, error) {
			return expr.Expr{}, errors.New("call " + name)
		},
		Search: func(search *expr.Search, _ *expr.Guard) (expr.Expr, error) {
			return expr.Expr{}, errors.New("search " + search.String())
		},
		Name: func(ref expr.Ref, _ record.Kind, _ expr.Use, _ *expr.Guard) (expr.Expr, error) {
			path := ref.String()
			if i := slices.Index(names, path); i >= 0 {
				return expr.Slot(i, fields[i].kind), nil
			}
			return expr.Expr{}, errors.New("no field " + path)
		},
	}
	node, err := expr.Parse(text)
	if err != nil {
		return expr.Expr{}, record.Value{}, err
	}
	e, err := scope.Compile(node, record.Any)
	if err != nil {
		return e, record.Value{}, err
	}
	typed.Begin(2)
	mixed.Begin(2)
	v := e.Eval(&typed).Value(1)
	if other := e.Eval(&mixed).Value(1); other != v { // Events have typed columns, and rows mixed ones.
		panic(fmt.Sprintf("%s is %v for an event, and %v for a row", text, v, other))
	}
	return e, v, nil
}

// columnOf returns a NULL and then v.
func columnOf(kind record.Kind, v record.Value) *column.Column {
	var c column.Column
	c.Reset(kind, 2)
	c.Set(0, record.Value{})
	c.Set(1, v)
	return &c
}

func TestValues(t *testing.T) {
	checkValues(t, map[string][]string{
		"bool true": {
			"x > 2 and n <= 7", "x = 2.5 AND NOT n <> 7", "none is null", "x IS NOT NULL", "none == null", "null == none", "null != x", "yes or unknown", "unknown or yes",
			`s in ("a", "Héllo")`, "n in [1, 7]", "n not in (1, 2)", "not x is null", "not n in [1]", `s contains "ll"`, `s matches "^H.l+o$"`, `s startsWith 'H'`, `"a = b" == 'a = b'`,
			"big > 9007199254740992", "big > 9007199254740992.0", "price == 19.99", "end > start", "!false", `mixed == "text"`, "mixed != 1",
		},
		"bool false":              {"unknown and false", "not yes", "n in []", "x is null", "x == 3"},
		"null ":                   {"none + 1", "none > 1", "unknown and yes", "not unknown", "none in [1]", "x / 0", "n % 0", "price / 0", "sqrt(-1)", "big * big", "1e308 * 10", "int(1e19)"},
		"int 9007199254740995":    {"big + 2"},
		"int 1":                   {"n % 3", "a.b[0].c", "`a.b[0].c`", "a?.b[0].c", "unknown ? 0 : 1", "int(1.9)", "int(1.9999999999)", "coalesce(null, 1)"},
		"int 2":                   {"`unit price`", "int(x)"},
		"int 3":                   {"@t"},
		"int 4":                   {"`meta.@t`"},
		"int 5":                   {"len(s)", "user.in"},
		"int 6":                   {"count"},
		"int -7":                  {"-n", "-abs(-n)"},
		"float 3.5":               {"n / 2", "x + 1", "none ?? 3.5"},
		"float 2.5":               {"end - start", "round(2.45, 1)", "coalesce(none, x)"},
		"float -3":                {"round(-x)", "floor(-x)"},
		"float 49":                {"n ** 2"},
		"decimal 23.7881":         {"price * 1.19"},
		"decimal 139.93":          {"price * n"},
		"decimal 6.663333333":     {"price / 3"},
		"decimal 20":              {"round(price, 1)", "ceil(price)"},
		"string héllo!":           {`lower(s) + "!"`},
		"string 7":                {"string(n)", `trim(" 7 ")`},
		"string is null and in (": {`"is null and in ("`},
	})
}

func checkValues(t *testing.T, textsByValue map[string][]string) {
	t.Helper()
	for want, texts := range textsByValue {
		for _, text := range texts {
			_, v, err := evaluate(text)
			if got := v.Kind().String() + " " + v.String(); err != nil || got != want {
				t.Errorf("%s gave %s, %v; want %s", text, got, err, want)
			}
		}
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"": "from 1 to", "x +": "cannot read", "unit price": "backticks", `x > "2"`: "does not go with", "s * 2": "does not go with", "s - s": "needs numbers",
		"x and yes": "bool is needed", "n in s": "needs a list", `s matches "("`: "regexp", "s matches s": "in quotes", "round(x, n)": "places", "abs(x, n)": "write abs(x)",
		"COUNT(*)": "call count", "count(DISTINCT s)": "call distinct", "99999999999999999999": "cannot read",
		strings.Repeat("(", 6000) + "x" + strings.Repeat(")", 6000): "from 1 to",
	} {
		if _, _, err := evaluate(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s gave %v, want %s", text, err, want)
		}
	}
}

// FuzzExpression checks that nothing panics, and that a value has the kind that its expression promised.
func FuzzExpression(f *testing.F) {
	for _, seed := range []string{"round(price * 1.19 / n, 2) ?? -x", `yes ? lower(s) + "a" : mixed`, "n in (1, big) or none is not null", "int(end - start) % n ** 2", "coalesce(mixed, x, nil)",
		`case n when 7 then split(csv, ",")[-1] else date(hour, "Asia/Tokyo") end`, "w * 1e-18 % (1 / 3) < 1e300",
		`len(tags) + float(regexp_extract(replace(s, "l", "1"), "[0-9]+")) - seconds("1s") * seven`, "7 in tags",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if e, v, err := evaluate(text); err == nil && !v.IsNull() && v.Kind() != e.Kind && e.Kind != record.Any {
			t.Errorf("%s has type %s, but gave the %s %s", text, e.Kind, v.Kind(), v)
		}
	})
}
