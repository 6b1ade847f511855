package stages

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/revisions"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

// keyedStates holds the state of each key of one step.
type keyedStates map[string]*weighedState

func (k keyedStates) of(key string) *weighedState {
	if k[key] == nil {
		k[key] = &weighedState{bags: map[string][]any{}}
	}
	return k[key]
}

// Each round after the first brings stragglers, which move rows up and down.
func TestShardsAndRankersAgreeWithOneRanking(t *testing.T) {
	c := dataflowConfig(t, func(a *spec.Aggregation) {
		a.GroupBy = spec.Keys("k", "category")
		a.Measures = []spec.Column{{Name: "total", Expr: "sum(x)"}}
		a.Top = spec.Top{N: 3, By: "total", Per: []string{"category"}, Rank: "position"}
	})
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	hold, rank := newHoldFn(c), newRankStreamFn(c)
	shards, rankers := keyedStates{}, keyedStates{}
	view := revisions.NewView(c.plan.Schema)
	emit := func(batch record.Batch) {
		for row := range c.plan.Schema.Rows(batch.Rows) {
			view.Apply(row)
		}
	}
	closing := mtime.Time(60_000 + c.plan.Wait)
	emitTop := func(key string, top changes) {
		state := rankers.of(key)
		check(rank.ProcessElement(t.Context(), closing, state, state, key, top, emit))
	}

	random := rand.New(rand.NewPCG(1, 1))
	var blocks [][]byte
	for round := range 8 {
		folder := fold.NewFolder(c.plan)
		folder.Routing = c.Gathering.Routing
		for range 3000 >> round {
			event := fmt.Appendf(nil, `{"t":1000,"k":"%d","category":"%d","x":%d}`,
				random.IntN(200), random.IntN(6), random.IntN(41)-20)
			folder.QueueMessage(&record.Message{Data: event}, 0)
		}
		parts, _ := folder.Flush()
		for _, part := range parts {
			blocks = append(blocks, part.Block)
			state := shards.of(part.Shard)
			check(hold.ProcessElement(t.Context(), mtime.Time(1000), state, state, part.Shard, part, emit, emitTop))
			check(hold.OnTimer(t.Context(), state, state, part.Shard, timers.Context{}, emit, emitTop))
		}
		for key, state := range rankers {
			check(rank.OnTimer(t.Context(), state, state, key, timers.Context{}, emit))
		}

		batches, err := finish.Rows(c.plan, blocks, allWindows())
		check(err)
		want := revisions.Unordered(c.plan.Schema, batches)
		if got := view.Rows(); len(want) != 18 || !reflect.DeepEqual(got, want) {
			t.Fatalf("after round %d the view has\n%v, want\n%v", round, got, want)
		}
	}
	if len(rankers) < 2 {
		t.Error("one ranker had every category")
	}
}

func TestARowThatCannotBeRankedNamesItsAggregation(t *testing.T) {
	plan := *dataflowConfig(t, statefulJobs["top and early"]).plan
	plan.Setting.Name = "best"
	row := record.Row{Values: make([]record.Value, len(plan.Schema.Keys)+len(plan.Schema.Measures))}
	if got := unrankable(&plan, &row).Rejects[0].Aggregations; !reflect.DeepEqual(got, []string{"best"}) {
		t.Errorf("got %q", got)
	}
}
