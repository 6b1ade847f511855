package stages

import (
	"reflect"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/lineage"
)

// Here is what a source or a sink can learn of the aggregations in its graph, in the process that built that.

// PlansOf returns the aggregations that a collection's events enter at a step, if any.
func PlansOf(step *graph.MultiEdge) []*engine.Plan {
	if step.DoFn == nil {
		return nil
	}
	switch fn := step.DoFn.Recv.(type) {
	case *foldFn:
		return fn.Fold.Configs.plans()
	case *foldPlainFn:
		return fn.Fold.Configs.plans()
	}
	return nil
}

// PlansOfRows returns the nearest aggregation whose typed rows lie on each path to a collection.
func PlansOfRows(col lineage.Lineage) (plans []*engine.Plan) {
	for _, fn := range lineage.Find[*splitByWindowFn](col) {
		plans = append(plans, fn.plan)
	}
	return plans
}

// IsOwnStep reports whether a step runs a DoFn or a CombineFn of this package.
func IsOwnStep(step *graph.MultiEdge) bool {
	return strings.HasPrefix(step.Name(), reflect.TypeFor[config]().PkgPath()+".")
}
