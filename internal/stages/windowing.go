package stages

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/transforms/record"
)

// fixedOrSliding returns the Beam windows that a routing names.
func fixedOrSliding(routing fold.Routing) *window.Fn {
	if routing.Size == routing.Period {
		return window.NewFixedWindows(millis(routing.Size))
	}
	return window.NewSlidingWindows(millis(routing.Period), millis(routing.Size))
}

// windowStream puts a stream's blocks in windows that fire at their end, and again in full for each straggler.
func windowStream(s beam.Scope, c config, windows *window.Fn, blocks beam.PCollection) beam.PCollection {
	// Lead is there because a straggler can still touch a session for a gap after it expires.
	lateness := c.plan.Wait + c.retention() + c.plan.Lead()
	return beam.WindowInto(s.Scope("Window"), windows, blocks,
		beam.Trigger(trigger.AfterEndOfWindow().LateFiring(trigger.Always())),
		beam.PanesAccumulate(),
		beam.AllowedLateness(millis(lateness)),
	)
}

func allWindows() finish.Query { return finish.Windows(-record.Forever, record.Forever) }

// windowsInside returns the query for the job's windows that lie wholly inside a fixed or sliding Beam window,
// with all that they look back at.
func windowsInside(plan *engine.Plan, w beam.Window) finish.Query {
	bounds := w.(window.IntervalWindow)
	size, _, _ := plan.Layout.Grid.Regular()
	return finish.Windows(bounds.Start.Milliseconds()+plan.Reach()+size-1, bounds.End.Milliseconds())
}
