package job

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

const defaults = plain + `where: x > 1
group_by: [k]
top: {n: 1, by: n}
fields: {x: int, y: int}
lookups:
  p: {from: p.csv, match: {id: k}}
output: [out/{name}.csv, -]
aggregations:
  same:
  cleared: {where: "", group_by: [], top: {}, fields: null, lookups: {}, output: null}
  own:
    window: {type: global}
    group_by: [a]
    fields: {y: null, z: bool}
    lookups: {q: {from: {name}.csv, match: {id: k}}}
    output: bq://p.d.{name}
`

func load(t *testing.T, text string, o Overrides) (j *Job, folder string) {
	t.Helper()
	folder = t.TempDir()
	path := filepath.Join(folder, "my-shop.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	j, err := Load(path, o)
	if err != nil {
		t.Fatal(err)
	}
	return j, folder
}

func TestTopLevelGivesDefaults(t *testing.T) {
	j, folder := load(t, defaults, Overrides{})
	lookup := func(file string) spec.Lookup {
		return spec.Lookup{From: filepath.Join(folder, file), Match: []spec.Column{{Name: "id", Expr: "k"}}}
	}
	cleared := spec.Aggregation{
		Time: spec.Time{Field: "ts"}, Window: windows.Window{Type: "fixed", Size: "1m"},
		Measures: []spec.Column{{Name: "n", Expr: "count()"}},
	}
	same := cleared
	same.Where = "x > 1"
	same.GroupBy = spec.Keys("k")
	same.Top = spec.Top{N: 1, By: "n"}
	same.Fields = map[string]string{"x": "int", "y": "int"}
	same.Lookups = map[string]spec.Lookup{"p": lookup("p.csv")}
	own := same
	own.Window = windows.Window{Type: "global"}
	own.GroupBy = spec.Keys("a")
	own.Fields = map[string]string{"x": "int", "z": "bool"}
	own.Lookups = map[string]spec.Lookup{"p": lookup("p.csv"), "q": lookup("own.csv")}
	want := []Aggregation{
		{"same", same, []string{filepath.Join(folder, "out/same.csv"), "-"}},
		{"cleared", cleared, []string{"-"}},
		{"own", own, []string{"bq://p.d.own"}},
	}
	if diff := cmp.Diff(want, j.Aggregations); diff != "" {
		t.Error(diff)
	}
	if len(j.Sinks()) != 4 || j.Measures != nil || j.Output != nil {
		t.Errorf("the top level passes for an aggregation: %+v", j)
	}
}

func TestResolvedKeepsAggregations(t *testing.T) {
	for _, o := range []Overrides{{}, {Only: []string{"own", "same"}, Output: []string{"{name}.jsonl"}}} {
		want, err := Parse("shop.yaml", []byte(defaults), o)
		if err != nil {
			t.Fatal(err)
		}
		got, err := Parse("other.json", want.Resolved(), Overrides{})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want.Aggregations, got.Aggregations); diff != "" || got.Rejected != want.Rejected {
			t.Error(diff, got.Rejected, want.Rejected)
		}
	}
}

func TestRejectsAreNamedAfterTheJob(t *testing.T) {
	const several = "aggregations: {a: {output: bq://x.y.a}, b: }\n"
	for settings, want := range map[string]string{
		several:                                           "my-shop.rejected.jsonl",
		several + "output: {name}.csv":                    "FOLDER/my-shop.rejected.jsonl",
		several + "output: out/b.csv":                     "FOLDER/out/my-shop.rejected.jsonl",
		several + "output: out/{name}/rows.csv":           "FOLDER/out/my-shop.rejected.jsonl",
		several + "output: bq://p.d.v_{name}":             "bq://p.d.my_shop_rejected",
		several + "output: bq://p.{name}.rows":            "my-shop.rejected.jsonl",
		several + "output: projects/p/topics/rows-{name}": "my-shop.rejected.jsonl",
		several + "rejected: bq://p.d.bad_{name}":         "bq://p.d.bad_my_shop",
	} {
		for _, only := range [][]string{nil, {"a"}, {"b"}} {
			j, folder := load(t, plain+settings, Overrides{Only: only})
			if got := strings.Replace(j.Rejected, folder, "FOLDER", 1); got != want {
				t.Errorf("with %q and only %v, rejects go to %s; want %s", settings, only, got, want)
			}
		}
	}
	j, _ := load(t, plain+"output: bq://p.d.{name}", Overrides{})
	if j.Output[0] != "bq://p.d.my_shop" {
		t.Errorf("a job with no aggregations writes to %s", j.Output[0])
	}
}

func TestFlagsApplyToEachAggregation(t *testing.T) {
	j, _ := load(t, defaults, Overrides{Output: []string{"{name}.jsonl"}, Only: []string{"own", "cleared"}})
	got := fmt.Sprint(j.Aggregations[0].Output, j.Aggregations[1].Output, j.LeftOut())
	if want := "[cleared.jsonl] [own.jsonl] [same]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for want, o := range map[string]Overrides{
		"job.yaml: --output: same and cleared would both write": {Output: []string{"o.csv"}},
		`job.yaml: --only: there is no aggregation "onw"; did`:  {Only: []string{"onw"}},
	} {
		_, err := Parse("job.yaml", []byte(defaults), o)
		if got := fmt.Sprint(err); !strings.HasPrefix(got, want) || strings.Contains(got, "\n") {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func manyAggregations(n int) string {
	text := "aggregations:\n"
	for i := range n {
		text += fmt.Sprintf("  a%d:\n", i)
	}
	return text
}

const three = "aggregations:\n  a:\n  b:\n  c:\n"

var mistakesOfAggregations = []mistakeCase{
	{"no aggregation", plain + "aggregations: {}", []string{"6: aggregations: it is empty"}},
	{"list of aggregations", plain + "aggregations: [a]", []string{"6: aggregations: it takes a map"}},
	{"too many aggregations", plain + manyAggregations(MaxAggregations+1), []string{"6: aggregations: …may have 50"}},
	{"names", plain + three + "  A:\n  a.b:\n  c:\n", []string{
		"10: aggregations.A: …letter case", "11: aggregations.a.b: …cannot name", "12: aggregations.c: …line 9"}},
	{"required of each", "input: in.jsonl\ntime: ts\naggregations:\n  a: {window: {type: global}}\n  b: {measures: {n: count()}}",
		[]string{"4: aggregations.a.measures: it is missing", "5: aggregations.b.window: it is missing"}},
	{"cleared window", plain + three + "    window:", []string{"10: aggregations.c.window: it is missing"}},
	{"own mistake", plain + three + "    group_by:\n    - a\n    - lower(b)", []string{"12: aggregations.c.group_by.1: "}},
	{"inherited mistake", plain + "where: a ==\n" + three, []string{"6: where: "}},
	{"inherited unread", edit("{type: fixed, size: 1m}", "1m") + three, []string{"3: window: it takes a map"}},
	{"mistake for some", plain + "top: {n: 1, by: n}\n" + three + "    measures: {m: count()}", []string{"6: top.by: for c, "}},
	{"no time for any", edit("time: {field: ts}\n", "") + three, []string{"1: time: files have no"}},
	{"no time for one", edit("time: {field: ts}\n", "") + "aggregations:\n  a: {time: ts}\n  b:", []string{"7: aggregations.b.time: "}},
	{"two readings", plain + "aggregations:\n  a: {nulls: x}\n  b:\n  c:", []string{"7: aggregations.a.nulls: …one read"}},
	{"keys of the job", plain + three + "    input: b.jsonl\n    size: 1m", []string{
		"10: aggregations.c.input: …top level", "11: aggregations.c.size: …aggregations.c.window.size"}},
	{"one place", plain + "output: o.csv\n" + three, []string{"6: output: a and b …{name}"}},
	{"one bad place", plain + "output: {name}.xlsx\n" + three, []string{"6: output: ….csv"}},
	{"one log", plain + "output: bq://p.d.{name}\n" + three + "  a_log:", []string{"6: output: a and a_log …rename"}},
	{"output is a table", plain + "output: {name}.csv\nlookups: {p: {from: b.csv, match: {id: k}}}\n" + three, []string{
		"6: output: …lookup p"}},
	{"table in a topic", plain + "lookups: {p: {from: projects/p/topics/top, match: {id: k}}}\n" + three, []string{
		"6: lookups.p.from: "}},
	{"rows not by name", plain + three + "tests:\n- {name: t, events: [], rows: [{n: 1}]}", []string{"11: tests.0.rows: …NAME:"}},
}
