package stages

import (
	"slices"
	"testing"

	"github.com/mullion/mullion/transforms/record"
)

func TestOnlyWindowsThatBeganBeforeAnAggregationJoinedAreMarked(t *testing.T) {
	fn := markPartialFn{Before: 2000}
	var batch record.Batch
	for _, row := range []record.Row{{Start: 1999}, {Start: 2000}, {Start: 3000, Partial: true}} {
		row.End = row.Start + 1000
		batch.Rows = fn.Schema.AppendRow(batch.Rows, &row)
	}
	var partial []bool
	for row := range fn.Schema.Rows(fn.ProcessElement(batch).Rows) {
		partial = append(partial, row.Partial)
	}
	if !slices.Equal(partial, []bool{true, false, true}) {
		t.Errorf("the rows are partial: %v", partial)
	}
}
