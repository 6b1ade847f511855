package sink

import (
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/funcx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/internal/structs"
	"github.com/mullion/mullion/transforms/record"
)

// origin is what the graph says of the aggregation that made some rows.
type origin struct {
	// schema is that of the aggregate.Into whose windows the rows are still in, or nil.
	schema *record.Schema
	// isRowForRow says that no step since then can have made more rows, so that its keys are still theirs.
	isRowForRow bool
}

func originOf(rows lineage.Lineage) origin {
	isRowForRow := true
	for step := range rows.Path() {
		if len(step.Input) == 0 || step.Op == graph.WindowInto {
			break
		}
		if step.Input[0].From.Type().Type() == reflect.TypeFor[stages.WindowRows]() {
			return origin{schema: &stages.PlansOfRows(rows)[0].Schema, isRowForRow: isRowForRow}
		}
		isRowForRow = isRowForRow && returnsOneForEach(step)
	}
	return origin{}
}

func returnsOneForEach(step *graph.MultiEdge) bool {
	if step.Op != graph.ParDo || typex.IsCoGBK(step.Input[0].From.Type()) {
		return step.Op == graph.Reshuffle
	}
	isEmitter := func(param funcx.FnParam) bool { return param.Kind == funcx.FnEmit }
	return !slices.ContainsFunc(step.DoFn.ProcessElementFn().Param, isEmitter)
}

// hasColumn reports whether a field of this name would have been filled from a key or a measure.
func (o origin) hasColumn(name string) bool {
	return o.schema != nil && slices.ContainsFunc(record.Names(o.schema.Columns()), func(column string) bool {
		return structs.IsSameName(column, name)
	})
}
