package lookup

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
}

// write makes a file that looks as if it was written some seconds ago.
func write(t *testing.T, path, text string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(text), 0o600))
	check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-5*time.Second)))
}

func tableFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	write(t, path, text)
	return path
}

// plansOn returns an aggregation for each measure, with the lookup p.
func plansOn(t *testing.T, from string, measures ...string) []*engine.Plan {
	t.Helper()
	var definitions []engine.Definition
	for _, measure := range measures {
		definitions = append(definitions, engine.Definition{Aggregation: spec.Aggregation{
			Window:   windows.Fixed(time.Hour),
			Lookups:  map[string]spec.Lookup{"p": {From: from, Match: []spec.Column{{Name: "sku", Expr: "sku"}}}},
			Measures: []spec.Column{{Name: "m", Expr: measure}},
		}})
	}
	plans, err := engine.CompileTogether(definitions)
	check(t, err)
	return plans
}

func TestBadTablesAreRefused(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"t.csv", "", "t.csv has no rows"},
		{"t.csv", "sku,price\n", "t.csv has no rows"},
		{"t.csv", "1,2.5\n2,3.5\n", "t.csv has no header; add a first line"},
		{"t.json", "[]", "t.json has no rows"},
		{"t.csv", "sku,prize\na,1\n", `p.price means that column and no field of the event; did you mean "prize"?`},
		{"t.jsonl", `{"id":"a","price":1}`, `has no column "sku", which match names`},
		{"t.csv", "sku,price\na,1\nb,cheap\n", `t.csv:3: field "price": "cheap" is not a number`},
		{"t.csv", "sku,price\na,1\nb\n", "t.csv:3: the row has 1 cells"},
		{"t.jsonl", "{\"sku\":\"a\",\"price\":1}\n{\"sku\":", "t.jsonl:2: "},
		{"t.csv", "sku,price\n7.0,1\n,2\n8.0,3\n", `every "sku" of t.csv ends in .0`},
		{"t.csv", "sku,price\n,1\n", "every row of t.csv has a NULL in its key"},
		{"t.csv", "sku,price\na,1\nb,2\n\na,1\n", `the key sku = "a" is at t.csv:2 and again at t.csv:5`},
		{"t.json", `[{"sku":7,"price":1},{"sku":"7"}]`, `the key sku = "7" is at t.json`},
		{"t.csv", "sku,price\na-key-of-over-16-bytes,1\na-key-of-over-16-bytes,2\n", "and again at t.csv:3"},
	} {
		t.Chdir(filepath.Dir(tableFile(t, c.name, c.text)))
		_, err := Load(t.Context(), plansOn(t, c.name, "sum(p.price)"), nil)
		wantError(t, err, "lookups.p.from: ")
		wantError(t, err, c.want)
	}
	_, err := Load(t.Context(), plansOn(t, "absent.csv", "sum(p.price)"), nil)
	wantError(t, err, "no file matches")
}

func TestLimits(t *testing.T) {
	text := "sku,price\n"
	for i := range 100 {
		text += fmt.Sprintf("s%d,1\n", i)
	}
	tables := newTables(plansOn(t, tableFile(t, "t.csv", text), "sum(p.price)"), "")
	tables.loaders[0].limits.rows = 100
	check(t, tables.Reload(t.Context(), nil))
	tables.loaders[0].limits.rows = 99
	wantError(t, tables.Reload(t.Context(), nil), "more rows than the limit of 99")
	tables.loaders[0].limits = limits{rows: 100, bytes: 1000}
	wantError(t, tables.Reload(t.Context(), nil), "more than the limit of 1.0 kB")
}

func TestAggregationsShareOneTableOfTheColumnsInUse(t *testing.T) {
	path := tableFile(t, "t.csv", "sku,price,weight,unused\na,1,2,x\nTotal?,,,\n,many,,\n")
	tables, err := Load(t.Context(), plansOn(t, path, "sum(p.price)", "count()", "sum(p.price * p.weight)"), nil)
	check(t, err)
	if all := tables.Snapshot(); len(all) != 1 || len(all[0].values) != 2 || all[0].Len() != 2 {
		t.Errorf("got %d tables, the first with %d columns and %d rows", len(all), len(all[0].values), all[0].Len())
	}
	tables, err = Load(t.Context(), plansOn(t, "absent.csv", "count()"), nil)
	if err != nil || len(tables.Snapshot()) > 0 {
		t.Errorf("a lookup that is not used was loaded: %v", err)
	}
}

func TestAFailedRefreshKeepsTheLastTable(t *testing.T) {
	path := tableFile(t, "t.csv", "sku,price\na,10\n")
	tables, err := Load(t.Context(), plansOn(t, path, "sum(p.price)"), nil)
	check(t, err)
	l, first := tables.loaders[0], tables.Snapshot()[0]
	for text, want := range map[string]string{
		"":                       "half written",
		"sku,price\n":            "no rows",
		"sku,price\na,10\nb,2":   "half written",
		"sku,price\na,1\na,2\n":  "again at",
		"sku,cost\na,1\nb,2\n":   "no column",
		"sku,price\na,1\nb,no\n": "not a number",
	} {
		write(t, path, text)
		wantError(t, l.refreshOnce(t.Context()), want)
	}
	write(t, path, "sku,price\na,10\n")
	from, err := l.find(t.Context())
	check(t, err)
	write(t, path, "sku,price\na,10\nb,20\n")
	wantError(t, l.load(from), "is being written")
	check(t, os.Remove(path))
	wantError(t, l.refreshOnce(t.Context()), "no file matches")
	if tables.Snapshot()[0] != first {
		t.Fatal("the table was replaced")
	}

	write(t, path, "sku,price\na,10\nb,2")
	check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*cutLineSettle)))
	check(t, l.refreshOnce(t.Context()))
	if tables.Snapshot()[0].Len() != 2 || first.Len() != 1 {
		t.Error("want a new table beside the old one")
	}
}

func TestAWorkerLoadsOnceForEachGraph(t *testing.T) {
	path := tableFile(t, "t.csv", "sku\n")
	plans := plansOn(t, path, "count(p.sku)")
	share := NewShare(plans, true)
	_, err := share.Open(t.Context(), plans)
	wantError(t, err, "no rows")

	write(t, path, "sku\na\n")
	first, err := share.Open(t.Context(), plans)
	check(t, err)
	write(t, path, "sku\na\nb\n")
	again, err := share.Open(t.Context(), plans)
	check(t, err)
	next, err := NewShare(plans, false).Open(t.Context(), plans)
	check(t, err)
	if again != first || next.Snapshot()[0].Len() != 2 {
		t.Error("want the same tables within a graph, and new ones for the next")
	}

	refreshed := weak.Make(first.loaders[0])
	for deadline := time.Now().Add(time.Minute); refreshed.Value() != nil; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("the refresh goes on although nothing uses the tables")
		}
	}
}
