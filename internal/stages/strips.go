package stages

import (
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
)

// strips gathers the blocks of files in Beam windows that each cover many of the job's windows.
//
// Neither overlap nor many small windows then cost more elements. Unlike
// the global window, a strip bounds what is merged and sorted at once, however long the input's span.
type strips struct{}

const (
	windowsPerLocalStrip = 1 << 16
	// windowsPerDistributedStrip is smaller, since there more strips are more parallel work.
	windowsPerDistributedStrip = 1 << 10
	// longestStrip keeps a Beam window well inside time.Duration.
	longestStrip = int64(50 * 365 * 24 * time.Hour / time.Millisecond)
)

// stripLayout returns the size and period of a job's strips, and whether strips can hold its windows at all.
func stripLayout(plan *engine.Plan, env Environment) (size, period int64, fits bool) {
	if plan.Schema.Sessions || plan.Fills() { // Their rows depend on events that are any distance away.
		return 0, 0, false
	}
	windowSize, every, regular := plan.Layout.Grid.Regular()
	if !regular {
		return 0, 0, false
	}
	span := plan.Reach() + windowSize // That of the events on which one row depends.
	windows := int64(windowsPerLocalStrip)
	if env.Distributed {
		windows = windowsPerDistributedStrip
	}
	windows = min(windows, longestStrip/every)
	windows = max(windows, 4*span/every) // So that few blocks are in two strips.
	period = windows * every
	overlap := max(span-every, 0)
	return period + overlap, period, period <= longestStrip
}

func (strips) emit(out *emitter, part fold.Part, _ beam.EventTime) { out.blockAtItsStart(part) }

func (strips) gather(s beam.Scope, c config, in partials) beam.PCollection {
	blocks := beam.Flatten(s, in.blocks...)
	blocks = beam.WindowInto(s.Scope("Window"), fixedOrSliding(c.Gathering.Routing), blocks)
	rows := finishRows(s, c, merge(s, c, blocks))
	return rankBounded(s, c, rows)
}
