package state_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/stream/pages"
	"github.com/mullion/mullion/internal/stream/state"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

func TestACorrectionRanksOnlyItsRivalsAnew(t *testing.T) {
	const categories, skus = 20_000, 5
	plan, err := engine.Compile(spec.Aggregation{
		Window:   windows.Fixed(time.Minute),
		GroupBy:  spec.Keys("sku", "category"),
		Measures: []spec.Column{{Name: "revenue", Expr: "count()"}},
		Top:      spec.Top{N: 2, By: "revenue", Per: []string{"category"}, Rank: "position"},
	}, engine.Setting{})
	if err != nil {
		t.Fatal(err)
	}
	sale := func(batches []record.Batch, sku, category int, revenue int64) []record.Batch {
		values := []record.Value{
			record.StringValue(fmt.Sprint("s", sku)), record.StringValue(fmt.Sprint("c", category)),
			record.IntValue(revenue), {},
		}
		return finish.AppendRow(plan.Schema, batches, &record.Row{End: minute, Values: values, Events: 1})
	}
	store := &meteredShard{Memory: pages.Memory{}}
	rank := func(changes []record.Batch, revision int64) (written []string) {
		ranker := state.OpenRanker(plan, store, state.DefaultLimits)
		ranker.Add(changes, revision)
		for row := range finish.RowsOf(plan.Schema, ranker.RankNext(record.Forever)) {
			written = append(written, fmt.Sprint(row.Values, row.Deleted))
		}
		ranker.Flush()
		return written
	}

	var all []record.Batch
	for i := range categories * skus {
		all = sale(all, i%skus, i/skus, int64(i%skus))
	}
	if written := rank(all, 1); len(written) != 2*categories {
		t.Fatalf("%d rows were written", len(written))
	}
	for i, c := range []struct {
		revenue int64
		want    []string
	}{
		{9, []string{"[s0 c7 9 1] false", "[s4 c7 4 2] false", "[s3 c7 3 2] true"}},
		{-1, []string{"[s3 c7 3 2] false", "[s4 c7 4 1] false", "[s0 c7 9 1] true"}},
	} {
		store.read = 0
		if written := rank(sale(nil, 0, 7, c.revenue), int64(2+i)); !slices.Equal(written, c.want) {
			t.Errorf("got %q, want %q", written, c.want)
		}
		if store.read > store.size()/20 {
			t.Errorf("it read %d of %d bytes", store.read, store.size())
		}
	}
}
