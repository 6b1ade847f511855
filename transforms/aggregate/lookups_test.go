package aggregate_test

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

type soldItem struct {
	T   time.Time
	SKU int
}

func TestEachPipelineReadsItsLookupAnew(t *testing.T) {
	folder := t.TempDir()
	events := writeFile(t, folder, "events.csv", []byte("T,SKU\n2026-01-01T00:00:00Z,1\n2026-01-01T00:00:00Z,2\n"))
	at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, runner := range runners {
		for _, price := range []string{"10", "20"} {
			table := writeFile(t, folder, "prices.csv", []byte("sku,price\n1,"+price+"\n"))
			a := spec.Aggregation{
				Time: spec.Time{Field: "T"}, Window: windows.Fixed(time.Hour),
				Lookups:  map[string]spec.Lookup{"p": {From: table, Match: []spec.Column{{Name: "sku", Expr: "SKU"}}}},
				Measures: []spec.Column{{Name: "total", Expr: "sum(p.price)"}},
			}
			for _, build := range []func(beam.Scope) (aggregate.Result, error){
				func(s beam.Scope) (aggregate.Result, error) {
					return aggregate.Events(s, a, beam.Create(s, soldItem{at, 1}, soldItem{at, 2}))
				},
				func(s beam.Scope) (aggregate.Result, error) {
					return aggregate.Files(s, a, events, aggregate.Distributed())
				},
			} {
				rows, _ := oracle.Log(collect(t, runner, build))
				if len(rows) != 1 || rows[0].Values[0].String() != price {
					t.Errorf("%s, at the price %s: got %v", runner, price, rows)
				}
			}
		}
	}
}

func TestBeamCountsUnmatchedEvents(t *testing.T) {
	table := writeFile(t, t.TempDir(), "known.csv", []byte("sku\na\n"))
	for _, runner := range runners {
		p, s := beam.NewPipelineWithRoot()
		must(aggregate.Events(s, spec.Aggregation{
			Time: spec.Time{Field: "t", Format: "unix_s"}, Window: windows.Fixed(time.Hour),
			Lookups:  map[string]spec.Lookup{"known": {From: table, Match: spec.Keys("sku")}},
			Measures: []spec.Column{{Name: "n", Expr: "count(known.sku)"}},
		}, beam.Create(s, `{"t":0,"sku":"a"}`, `{"t":0,"sku":"b"}`, `{"t":0}`)))
		got := map[string]int64{}
		for _, counter := range must(beam.Run(t.Context(), runner, p)).Metrics().AllMetrics().Counters() {
			got[counter.Name()] += counter.Result()
		}
		if got["counted"] != 3 || got["unmatched"] != 2 {
			t.Errorf("%s: got %v", runner, got)
		}
	}
}
