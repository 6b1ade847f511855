package engine_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

func countByKey() spec.Aggregation {
	return spec.Aggregation{
		Time:     spec.Time{Field: "t", Format: "unix_ms"},
		Window:   windows.Window{Type: "global"},
		GroupBy:  spec.Keys("k"),
		Measures: []spec.Column{{Name: "total", Expr: "sum(x)"}},
	}
}

func TestRowsComeInTheOrderOfKeysThatBeginAlike(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	plan := compile(t, countByKey())
	folder := fold.NewFolder(plan)
	want := map[string]int64{}
	var blocks [][]byte
	for range 4 {
		var lines []byte
		for range 20_000 {
			key := "https://example.com/" + strings.Repeat("\x00", random.IntN(2)) + strings.Repeat("a/", random.IntN(20))
			key += fmt.Sprint(random.IntN(500))
			if random.IntN(50) == 0 { // These lack the prefix that most have.
				key = []string{"", "a", "https:", "zebra"}[random.IntN(4)] + key[:random.IntN(len(key))]
			}
			want[key]++
			lines = fmt.Appendf(lines, `{"t":1,"k":%s}`+"\n", must(json.Marshal(key)))
		}
		foldFile(plan, folder, &read.Chunk{}, lines)
		parts, _ := folder.Flush()
		for _, part := range parts {
			blocks = append(blocks, part.Block)
		}
	}
	var keys []string
	for row := range finish.RowsOf(plan.Schema, must(finish.Rows(plan, blocks, everything))) {
		keys = append(keys, row.Values[0].Text())
		if row.Events != want[row.Values[0].Text()] {
			t.Fatalf("%q has %d events, want %d", row.Values[0], row.Events, want[row.Values[0].Text()])
		}
	}
	if !slices.Equal(keys, slices.Sorted(maps.Keys(want))) {
		t.Errorf("%d rows for %d keys; sorted: %t", len(keys), len(want), slices.IsSorted(keys))
	}
}

func TestEachEventOfABatchGetsItsOwnOutcome(t *testing.T) {
	a := countByKey()
	a.Where = `kind > 0 and (t >= 5 or kind == 2)`
	plan := compile(t, a)
	folder := fold.NewFolder(plan)
	foldFile(plan, folder, &read.Chunk{}, []byte(`{"t":9,"kind":1,"x":"text"}
{"t":9,"kind":0,"x":"text"}
{"t":"soon","kind":1,"x":1}
{"kind":2,"x":"text"}
{"kind":0}
{"t":9,"kind":"text"}
{"t":9
{"t":9,"kind":1,"x":1}
{"t":1,"kind":1,"x":1}`))
	_, ledger := folder.Flush()
	var got []string
	for _, reject := range ledger.Rejects {
		got = append(got, fmt.Sprintf("%s %.12s", reject.Origin, reject.Reason))
	}
	want := []string{
		`events.jsonl:1 field "x": "`, `events.jsonl:3 field "t": "`, "events.jsonl:4 the event ha",
		`events.jsonl:6 field "kind"`, "events.jsonl:7 not valid JS",
	}
	if !slices.Equal(got, want) || ledger.Tally != (record.Tally{Counted: 1, Filtered: 3, Malformed: 5}) {
		t.Errorf("got %+v and %q", ledger.Tally, got)
	}
}
