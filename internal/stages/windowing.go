package stages

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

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

// BoundsOf returns the start and end of one of Beam's windows, as a row has them.
func BoundsOf(w beam.Window) (start, end int64) {
	if bounds, isInterval := w.(window.IntervalWindow); isInterval {
		return bounds.Start.Milliseconds(), bounds.End.Milliseconds()
	}
	return -record.Forever, record.Forever
}

func allWindows() finish.Query { return finish.Windows(-record.Forever, record.Forever) }

// windowsInside returns the query for the job's windows that lie wholly inside a fixed or sliding Beam window,
// with all that they look back at.
func (c *config) windowsInside(w beam.Window) finish.Query {
	bounds := w.(window.IntervalWindow)
	start := bounds.Start.Milliseconds() - c.lag()
	end := bounds.End.Milliseconds() - c.lag()
	size, _, _ := c.plan.Layout.Grid.Regular()
	return finish.Windows(start+c.plan.Reach()+size-1, end)
}
