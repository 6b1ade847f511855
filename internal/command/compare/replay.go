package compare

import (
	"math"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/internal/stream/pages"
	"github.com/mullion/mullion/internal/stream/state"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/windows"
)

// affordable returns as many of the earliest events as make a few million rows.
func affordable(plan *engine.Plan, inOrder []event) []event {
	const mostRows = 3_000_000
	grid := plan.Layout.Grid
	if grid == nil {
		return inOrder
	}
	var filled int64
	if plan.Spec.Fill != "" {
		filled = plan.FillLimit
	}
	lastWindow := placeOnGrid(grid, inOrder[len(inOrder)-1].Time).last
	nextWindow := map[int]int64{} // The first in which each key has no row yet.
	var rows int64
	for i, e := range inOrder {
		first, last := grid.Windows(grid.Slice(e.Time))
		if next, ok := nextWindow[e.key]; ok {
			first = max(first, next)
		}
		nextWindow[e.key] = min(last+filled, lastWindow) + 1
		rows += nextWindow[e.key] - first
		if rows > mostRows {
			return inOrder[:i+1]
		}
	}
	return inOrder
}

// replay streams events, in time order, through the engine, and sets PeakBytes, Rows and RowsADay.
func (c *Choice) replay(plan *engine.Plan, events []event) error {
	const mostSteps, stepsPerState, entryBytes = 10_000, 8, 32
	folder := fold.NewFolder(plan)
	shard, err := state.Open(plan, pages.Memory{}, state.DefaultLimits)
	if err != nil {
		return err
	}
	held := 0
	advance := func(watermark int64) {
		move := state.Move{Watermark: watermark, Forget: watermark - plan.Late, Cut: record.Forever}
		for _, batch := range shard.Advance(move) {
			c.Rows += batch.Tally.Rows
		}
		held = shard.Weigh()
		c.PeakBytes = max(c.PeakBytes, int64(held))
	}
	for rest := events; len(rest) > 0; {
		// Weighing the state costs as much as it holds, so the steps grow with it.
		step := nextStep(plan, rest, max(1, len(events)/mostSteps, held/entryBytes/stepsPerState))
		for _, block := range foldToBlocks(folder, step) {
			shard.Add(block)
		}
		advance(step[len(step)-1].Time - plan.Wait)
		rest = rest[len(step):]
	}

	from, to := closingPeriod(plan, events[0].Time, events[len(events)-1].Time)
	advance(to)
	c.RowsADay = float64(c.Rows) * length.Day / float64(to-from)
	if plan.Layout.Type == windows.TypeGlobal {
		c.RowsADay = math.NaN()
	}
	return nil
}

// nextStep returns the first n events, and those that follow before a window closes, which is when state peaks.
func nextStep(plan *engine.Plan, events []event, n int) []fold.Event {
	n = min(n, len(events))
	if grid := plan.Layout.Grid; grid != nil {
		closes := placeOnGrid(grid, events[n-1].Time-plan.Wait).end + plan.Wait
		for n < len(events) && events[n].Time < closes {
			n++
		}
	}
	step := make([]fold.Event, n)
	for i := range step {
		step[i] = events[i].Event
	}
	return step
}

// closingPeriod returns the time in which the windows of events from first to last close.
// Their rows stand for all of it, however little of it the sample has.
func closingPeriod(plan *engine.Plan, first, last int64) (from, to int64) {
	grid := plan.Layout.Grid
	if grid == nil {
		return first, last + plan.Layout.Gap
	}
	firstWindow, lastWindow := placeOnGrid(grid, first).first, placeOnGrid(grid, last).last
	_, from = grid.Bounds(firstWindow - 1)
	_, to = grid.Bounds(max(firstWindow, lastWindow))
	return from, to
}
