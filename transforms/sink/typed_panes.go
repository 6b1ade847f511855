package sink

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"

	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/transforms/record"
)

// checkPanes refuses the results of a stream's combine if the view could show a part of a window as the whole.
func (fn *structsFn) checkPanes(rows lineage.Lineage) error {
	strategy := windowsOfCombine(rows)
	if strategy == nil || firesOnce(strategy) {
		return nil
	}
	const cause = "a trigger or allowed lateness can fire a window again"
	if strategy.AccumulationMode != window.Accumulating {
		return fmt.Errorf("%w: %s, and its row would then have only the newest events; "+
			"give beam.WindowInto the option beam.PanesAccumulate()", ErrRowType, cause)
	}
	if _, hasVersion := fn.Bookkeeping[record.EventsColumn]; !hasVersion {
		return fmt.Errorf("%w: %s, and the firings may be written out of order; "+
			"give the row a field Events int64 that counts its events", ErrRowType, cause)
	}
	return nil
}

// windowsOfCombine returns those in which the program's own combine made the rows of a stream, or nil.
func windowsOfCombine(rows lineage.Lineage) *window.WindowingStrategy {
	for step := range rows.Path() {
		if stages.IsOwnStep(step) || step.Op == graph.CoGBK {
			break
		}
		if step.Op == graph.Combine && !step.Input[0].From.Bounded() {
			return step.Input[0].From.WindowingStrategy()
		}
	}
	return nil
}

func firesOnce(strategy *window.WindowingStrategy) bool {
	switch t := strategy.Trigger.(type) {
	case *trigger.NeverTrigger:
		return true
	case trigger.DefaultTrigger, *trigger.DefaultTrigger:
		return strategy.AllowedLateness == 0
	case *trigger.AfterEndOfWindowTrigger:
		return strategy.AllowedLateness == 0 && t.Early() == nil
	}
	return false
}
