package stages

import (
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/transforms/record"
)

func init() { register.DoFn1x1[record.Batch, record.Batch](&markPartialFn{}) }

// MarkPartial marks the rows that may lack events, of an aggregation that has had every event only since some time.
func MarkPartial(b Branch, plan *engine.Plan, since time.Time) Branch {
	b.Rows = beam.ParDo(b.Scope.Scope("Joined"), newMarkPartialFn(plan, since), b.Rows)
	return b
}

func newMarkPartialFn(plan *engine.Plan, since time.Time) *markPartialFn {
	return &markPartialFn{Schema: plan.Schema, Incomplete: plan.Incomplete(since.UnixMilli() - 1)}
}

type markPartialFn struct {
	Schema     record.Schema
	Incomplete engine.Incomplete
}

func (fn *markPartialFn) ProcessElement(batch record.Batch) record.Batch {
	marked := make([]byte, 0, len(batch.Rows))
	for row := range fn.Schema.Rows(batch.Rows) {
		row.Partial = row.Partial || fn.Incomplete.Has(row)
		marked = fn.Schema.AppendRow(marked, row)
	}
	batch.Rows = marked
	return batch
}
