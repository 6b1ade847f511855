package expr_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/transforms/record"
)

func TestListsAfterInHoldAnyExpression(t *testing.T) {
	checkValues(t, map[string][]string{
		"bool true": {
			"yes in (TRUE)", `"a" in (lower("A"))`, "n in ((1), (3 + 4))", "2 in (`unit price`)", "3 IN (@t)",
			`"a\"b" in ("a\"b")`, "n in (null, 7)", "yes in (n = 7)", "yes in (none is null)", "not n + 1 > 8",
			"(not yes) in (true, false)", "(not unknown) is null", `"c" in (split(csv, ","))`,
		},
		"bool false": {"n in ()", "n not in (null, 7)"},
		"null ":      {"n in (NULL)", "n not in (1, null)", "n in (1, none)"},
	})
}

func TestCase(t *testing.T) {
	checkValues(t, map[string][]string{
		"string b": {
			`case when n > 9 then "a" when n > 5 then "b" when n > 1 then "c" else "d" end`,
			`CASE n WHEN 1 THEN "a" WHEN 7 THEN "b" END`, `case when unknown then "a" else "b" end`,
			`case (n + 1) when case then "b" end`, `case end when start then "a" when end then "b" end`,
			`case when yes then case when not yes then "a" else "b" end end`, `case none when null then "b" end`,
		},
		"null ":     {`case n when 1 then "a" end`, "case when yes then null else 1 end"},
		"float 1":   {"case when yes then 1 when unknown then null else x end"},
		"int 17":    {"case + when", "case when case in (8) then case + when else case end"},
		"bool true": {"case is not null", "case not in (1)", "case when when > case then end else start end == end"},
	})
}

func TestDecimalsMeetConstantsAsTheyAreWritten(t *testing.T) {
	checkValues(t, map[string][]string{
		"decimal 5":                    {"w * 1e-18", "1e-18 * w", "-w * -1e-18", "w * (1e-9 * 1e-9)"},
		"decimal 500000000000000000":   {"w * (1 - 0.9)"},
		"decimal 5000000000500000000":  {"w * 1.0000000001"},
		"decimal 0.05":                 {"w / 1e20"},
		"decimal 0":                    {"w / 1e300"},
		"decimal 19.99":                {"price % 1e300", "price + 1e-30"},
		"decimal 123456809.09":         {"price + 123456789.1"},
		"decimal 199900000000":         {"price / 1e-10"},
		"decimal 12345678901.12345678": {"price - price + 12345678901.12345678"},
		"null ":                        {"w * 1e300", "w + 1e300", "yes ? 1e300 : w"},
		"bool true": {
			"w < 1e300", "w > -1e300", "price > 19.9899999999", "price - price < 1e-18", "w not in (1e300)",
			"price != 19.9900000001", "price == 19.89 + 0.1",
		},
	})
}

func TestCasts(t *testing.T) {
	checkValues(t, map[string][]string{
		"float 12.75":          {"float(digits)"},
		"float 1":              {"float(yes)", "float(start)"},
		"float 14":             {"seven * 2", "seven + seven", "round(seven) + 7"},
		"float 19.99":          {"float(price)"},
		"int 12":               {"int(digits)"},
		"int -19":              {"int(-price)"},
		"int 1":                {"int(yes)", "int(start)"},
		"int 9007199254740993": {`int("9007199254740993")`, "int(string(big))"},
		"null ":                {"int(s)", "float(mixed)", "float(tags)", `float("n/a")`, "mixed * 2", "string(none)"},
		"string true":          {"string(yes)"},
		"string TEXT7":         {`upper(mixed) + seven`},
		"bool true":            {"seven == 7", "seven < 10", `seven == "7"`, "seven in (7)"},
	})
}

func TestTexts(t *testing.T) {
	checkValues(t, map[string][]string{
		"string HéLLo": {`replace(s, "l", "L")`},
		"string Héllo": {`replace(s, "", "x")`, `replace(s, "z", "x")`},
		"string ll":    {`regexp_extract(s, "l+")`, `regexp_extract(s, "(?:é)(l+)o")`},
		"float 0.25":   {`seconds("0.250s")`, `seconds("250ms")`, `seconds("PT0.25S")`, `seconds("0.25")`},
		"float -5400":  {`seconds("-1h30m")`},
		"float 1.1":    {`seconds("1.100s")`},
		"null ":        {`regexp_extract(s, "z")`, `regexp_extract(s, "H(z)?")`, "seconds(s)", `replace(s, null, "a")`},
	})
}

func TestLists(t *testing.T) {
	checkValues(t, map[string][]string{
		"int 2":                 {`len(["a", "b"])`},
		"int 4":                 {`len(split(csv, ","))`, "len(mixed)"},
		"int 6":                 {"len(tags)"},
		"string c":              {`split(csv, ",")[3]`, `split(csv, ",")[-1]`, `["b", "c"][1]`},
		"string ":               {`split(csv, ",")[2]`},
		"null ":                 {`split(csv, ",")[4]`, `split(csv, ",")[-5]`, "len(split(csv, null))", "none in tags"},
		`json ["a","7","","c"]`: {`split(csv, ",")`},
		"bool true": {
			`"dark red" in tags`, `tags contains "dark red"`, "7 in tags", "tags contains n", `"7" in tags`,
			"yes in tags", `"\"]é" in tags`, `"red" not in tags`, `7 in split(csv, ",")`, `split(csv, ",") contains "c"`,
			`mixed contains "ex"`,
		},
		"bool false": {
			`tags contains "red"`, `"a" in tags`, `"," in tags`, `"null" in tags`, `"a,7" in split(csv, ",")`,
		},
	})
}

func TestTimes(t *testing.T) {
	checkValues(t, map[string][]string{
		"int 23":                                {"hour(date)"},
		"int 0":                                 {`hour(hour, "Europe/Berlin")`},
		"int 7":                                 {"weekday(date)"},
		"string 2026-03-02":                     {`date(date, "Asia/Kolkata")`},
		"float 0.0008":                          {"hour - date"},
		"bool true":                             {"date < hour", "date != hour", "date not in (hour)"},
		"timestamp 2026-03-01T23:30:00.000900Z": {"yes ? hour : date", "coalesce(yes ? hour : null, date)"},
	})
}

func TestPartsOfTimesAgreeWithTheTimePackage(t *testing.T) {
	const rows, year = 300, 365 * 86_400_000
	random := rand.New(rand.NewPCG(1, 1))
	scope := expr.Scope{
		Declared: func(expr.Ref) bool { return true },
		Name: func(expr.Ref, record.Kind, expr.Use, *expr.Guard) (expr.Expr, error) {
			return expr.Slot(0, record.Timestamp), nil
		},
	}
	for _, name := range []string{"UTC", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		var parts []expr.Expr
		for _, function := range []string{"hour", "weekday", "date"} {
			e, err := scope.Compile(mustParse(t, function+`(t, "`+name+`")`), record.Any)
			if err != nil {
				t.Fatal(err)
			}
			parts = append(parts, e)
		}
		times := &column.Column{}
		env := expr.Env{Columns: []*column.Column{times}}
		for range 20 {
			start := random.Int64N(200*year) - 100*year
			times.Reset(record.Timestamp, rows)
			for i := range rows {
				times.Ints[i] = start + random.Int64N(year)
			}
			env.Begin(rows)
			hours, weekdays, dates := parts[0].Eval(&env), parts[1].Eval(&env), parts[2].Eval(&env)
			for i, millis := range times.Ints {
				want := time.UnixMilli(millis).In(zone)
				isRight := hours.Ints[i] == int64(want.Hour()) && dates.Text(i) == want.Format(time.DateOnly)
				if !isRight || weekdays.Ints[i] != int64(want.Weekday()+6)%7+1 {
					t.Fatalf("%v gave hour %d of %s, which is day %d",
						want, hours.Ints[i], dates.Text(i), weekdays.Ints[i])
				}
			}
		}
	}
}
