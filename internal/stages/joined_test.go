package stages

import (
	"slices"
	"testing"
	"time"

	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

func TestAJoinedAggregationMarksTheRowsThatMayNeedAnEarlierEvent(t *testing.T) {
	const minute = 60_000
	fixed := windows.Fixed(time.Minute)
	for name, c := range map[string]struct {
		window  windows.Window
		measure string
		length  int64
		// partial has the minutes at which partial rows start.
		partial []int64
	}{
		"fixed":    {fixed, "count()", minute, []int64{9}},
		"sliding":  {windows.Sliding(3*time.Minute, time.Minute), "count()", 3 * minute, []int64{9}},
		"session":  {windows.Sessions(2 * time.Minute), "count()", 5 * minute, []int64{9, 10, 11}},
		"increase": {fixed, "increase(x)", minute, []int64{9, 10}},
		"previous": {fixed, "previous(previous(count()))", minute, []int64{9, 10, 11}},
	} {
		t.Run(name, func(t *testing.T) {
			plan := dataflowConfig(t, func(a *spec.Aggregation) {
				a.Window = c.window
				a.GroupBy = nil
				a.Measures = []spec.Column{{Name: "m", Expr: c.measure}}
			}).plan
			var batch record.Batch
			for start := int64(9 * minute); start < 15*minute; start += minute {
				row := record.Row{Start: start, End: start + c.length, Values: make([]record.Value, 1)}
				batch.Rows = plan.Schema.AppendRow(batch.Rows, &row)
			}
			marked := newMarkPartialFn(plan, time.UnixMilli(10*minute)).ProcessElement(batch)
			var partial []int64
			for row := range plan.Schema.Rows(marked.Rows) {
				if row.Partial {
					partial = append(partial, row.Start/minute)
				}
			}
			if !slices.Equal(partial, c.partial) {
				t.Errorf("the partial rows start at minutes %v, want %v", partial, c.partial)
			}
		})
	}
}
