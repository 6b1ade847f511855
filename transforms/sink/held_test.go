package sink

import (
	"slices"
	"testing"

	"github.com/mullion/mullion/transforms/record"
)

func TestARefusedRowNamesItsAggregation(t *testing.T) {
	batches := []record.Batch{batchOfRows(sumByKey, sumRow(0, 10, "a", 1, 1))}
	batches[0].Aggregation = "totals"
	refuseRows(batches, sumByKey, "somewhere", map[int]string{0: "no"})
	if got := batches[0].Rejects[0].Aggregations; !slices.Equal(got, []string{"totals"}) {
		t.Errorf("got %q", got)
	}
}
