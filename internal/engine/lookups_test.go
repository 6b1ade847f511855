package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/lookup"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

// matching takes a table's column and its expression, in turn.
func matching(pairs ...string) spec.Lookup {
	l := spec.Lookup{From: "table.csv"}
	for pair := range slices.Chunk(pairs, 2) {
		l.Match = append(l.Match, spec.Column{Name: pair[0], Expr: pair[1]})
	}
	return l
}

// joined returns the values of each row, sorted, and the tally.
func joined(t *testing.T, a spec.Aggregation, given lookup.Given, events string) (rows []string, tally record.Tally) {
	t.Helper()
	plan, err := engine.Compile(a, engine.Setting{})
	if err != nil {
		t.Fatal(err)
	}
	folder := fold.NewFolder(plan)
	folder.Tables, err = lookup.Load(t.Context(), []*engine.Plan{plan}, given)
	if err != nil {
		t.Fatal(err)
	}
	rows, ledger := rowsOfFile(plan, folder, events)
	slices.Sort(rows)
	return rows, ledger.Tally
}

// A local run drops repeats in the fold. On Dataflow they are diverted to a later step, which takes back only counted.
func TestUnmatchedIsTheSameWhoeverDropsRepeats(t *testing.T) {
	a := measuring("last(p.cat)")
	a.Lookups = map[string]spec.Lookup{"p": matching("sku", "sku")}
	a.Dedupe = spec.Dedupe{Field: "id"}
	plan := must(engine.Compile(a, engine.Setting{}))
	local, onDataflow := fold.NewFolder(plan), fold.NewFolder(plan)
	local.Repeats = fold.NewRepeats(plan)
	onDataflow.Divert = func(fold.Single, int64) {}
	for _, folder := range []*fold.Folder{local, onDataflow} {
		folder.Tables = must(lookup.Load(t.Context(), []*engine.Plan{plan}, lookup.Given{"p": {`{"sku":1,"cat":"a"}`}}))
		_, ledger := rowsOfFile(plan, folder, timed(`"id":1,"sku":1`, `"id":2,"sku":9`, `"id":2,"sku":9`))
		if ledger.Tally.Unmatched != 2 {
			t.Errorf("got %+v", ledger.Tally)
		}
	}
}

func TestLookups(t *testing.T) {
	given := lookup.Given{
		"p": {
			`{"sku":7,"cat":"toys","price":"1.10","maker":1,"tags":["red"],"since":"2026-01-01T00:00:00.000000001Z"}`,
			`{"sku":"b","cat":"food","price":12345678901234.5,"maker":2,"tags":[]}`,
			`{"sku":null,"cat":"none","price":"unread"}`,
		},
		"maker": {`{"id":"1","land":"DE"}`, `{"id":3,"land":"FR"}`},
	}
	plain := timed(`"sku":7`, `"sku":7.0`, `"sku":"7"`, `"sku":"b"`, `"sku":"z"`, `"sku":null`)
	orders := timed(`"sku":7,"items":[{"sku":"b","cat":"toys"},{"sku":"z"}]`, `"sku":"b","items":[{"sku":7,"cat":"x"}]`)
	for name, c := range map[string]struct {
		change              func(*spec.Aggregation)
		measure, events     string
		want                string
		unmatched, rejected int64
	}{
		"a key": {
			change:  func(a *spec.Aggregation) { a.GroupBy = spec.Keys("p.cat") },
			measure: "count()", events: plain, want: `"food" 1|"toys" 3|null 2`, unmatched: 2,
		},
		"where counts only the keys that it missed": {
			change:  func(a *spec.Aggregation) { a.Where = `p.cat == "toys"` },
			measure: "last(p.cat)", events: plain, want: `"toys"`, unmatched: 1,
		},
		"what where drops is not looked up": {
			change:  func(a *spec.Aggregation) { a.Where = `sku == "b"` },
			measure: "last(p.cat)", events: plain, want: `"food"`,
		},
		"a decimal": {
			change:  func(a *spec.Aggregation) { a.Fields = map[string]string{"p.price": "decimal"} },
			measure: "string(sum(p.price))", events: plain, want: `"12345678901237.8"`, unmatched: 2,
		},
		"a time": {
			change:  func(a *spec.Aggregation) { a.Fields = map[string]string{"p.since": "timestamp"} },
			measure: `count_if(p.since > "2026-01-01T00:00:00Z")`, events: plain, want: "3", unmatched: 2,
		},
		"a time that is not declared": {
			measure: `count_if(p.since > "2026-01-01 00:00") + count_if(p.since == "2026-01-01T01:00:00.000000001+01")`,
			events:  plain, want: "6", unmatched: 2,
		},
		"a list":           {measure: `count_if("red" in p.tags)`, events: plain, want: "3", unmatched: 2},
		"another's column": {measure: `count_if(maker.land == "DE")`, events: plain, want: "3", unmatched: 3},
		"in a search":      {measure: `count_if(any(items, .cat == p.cat))`, events: orders, want: "1"},
		"items": {
			change: func(a *spec.Aggregation) {
				a.Unnest = []spec.Column{{Name: "item", Expr: "items"}}
				a.Lookups["p"] = matching("sku", "item.sku")
			},
			measure: `count_if(any(items, .cat == p.cat) or p.cat == "food")`, events: orders, want: "1", unmatched: 1,
		},
		"its name in its own match": {
			change:  func(a *spec.Aggregation) { a.Lookups["p"] = matching("sku", "p.sku") },
			measure: "last(p.cat) + string(count(p))", events: timed(`"p":{"sku":7,"cat":"own"}`), want: `"toys1"`,
		},
		"a key that cannot be read": {
			change: func(a *spec.Aggregation) {
				a.Fields = map[string]string{"n": "int"}
				a.Lookups["maker"] = matching("id", "n")
			},
			measure: "last(maker.land)", events: timed(`"n":"003"`, `"n":"three"`), want: `"FR"`, rejected: 1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := measuring(c.measure)
			a.Lookups = map[string]spec.Lookup{
				"p": matching("sku", "sku"), "maker": matching("id", "p.maker"), "unused": matching("id", "lower(1, 2)"),
			}
			if c.change != nil {
				c.change(&a)
			}
			rows, tally := joined(t, a, given, c.events)
			if got := strings.Join(rows, "|"); got != c.want || tally.Unmatched != c.unmatched || tally.Malformed != c.rejected {
				t.Errorf("got %s and %+v", got, tally)
			}
		})
	}
}

func TestMistakesInLookups(t *testing.T) {
	type lookups = map[string]spec.Lookup
	bySKU := matching("sku", "sku")
	for _, c := range []struct {
		lookups       lookups
		measure, want string
	}{
		{lookups{"p.q": bySKU}, "count()", "cannot name a lookup"},
		{lookups{"p": {From: "-", Match: bySKU.Match}}, "count()", "lookups.p.from: a table is read from"},
		{lookups{"p": matching()}, "count()", "lookups.p.match: give the table's key"},
		{lookups{"p": matching("sku", "a +")}, "count()", "lookups.p.match.sku: "},
		{lookups{"p": matching("sku", "sum(x)")}, "sum(p.x)", "lookups.p.match.sku: sum works on a whole window"},
		{lookups{"p": {From: "t", Match: bySKU.Match, Refresh: "10ms"}}, "count()", "use 1s or more"},
		{lookups{"p": matching("a", "q.a"), "q": matching("b", "p.b")}, "sum(p.x)", "its own match needs this one"},
		{lookups{"item": bySKU}, "sum(item.x)", "both a lookup and the items"},
		{lookups{"p": bySKU}, "count_if(any(p.sizes, . > 1))", "cannot search a list in a lookup's table"},
	} {
		a := measuring(c.measure)
		a.Unnest = []spec.Column{{Name: "item", Expr: "items"}}
		a.Lookups = c.lookups
		if _, err := engine.Compile(a, engine.Setting{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// The keys are of two columns, and some are too long for a slot. The tables span several batches.
func TestLookupsAgreeWithAMap(t *testing.T) {
	for seed, size := range []int{1, 9, 300, 12_000} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		keyOf := func(n int) string { return fmt.Sprintf(`"a":"%0*d","b":%d`, n%25, n/3, n%3) }
		groups := map[int]string{}
		var table []string
		for _, n := range random.Perm(2 * size)[:size] {
			groups[n] = fmt.Sprintf(`"g%d"`, random.IntN(size))
			table = append(table, fmt.Sprintf(`{%s,"group":%s,"n":%d}`, keyOf(n), groups[n], n))
		}
		sums := map[string]int{}
		var events strings.Builder
		var unmatched int64
		for range 20_000 {
			n := random.IntN(2 * size)
			fmt.Fprintf(&events, `{"t":1,%s}`+"\n", keyOf(n))
			if group, isKnown := groups[n]; !isKnown {
				unmatched++
			} else if n%4 != 3 {
				sums[group] += n
			}
		}
		var want []string
		for group, sum := range sums {
			want = append(want, fmt.Sprint(group, " ", sum))
		}
		slices.Sort(want)

		a := measuring("sum(p.n)")
		a.Fields = map[string]string{"p.n": "int"}
		a.Lookups = map[string]spec.Lookup{"p": matching("a", "a", "b", "b")}
		a.Where = "p.n % 4 != 3"
		a.GroupBy = spec.Keys("p.group")
		got, tally := joined(t, a, lookup.Given{"p": table}, events.String())
		if !slices.Equal(got, want) || tally.Unmatched != unmatched {
			t.Errorf("%d rows: got %d groups and %d unmatched, want %d and %d", size, len(got), tally.Unmatched, len(want), unmatched)
		}
	}
}
