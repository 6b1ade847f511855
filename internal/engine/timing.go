package engine

import (
	"math"
	"time"

	"github.com/mullion/mullion/transforms/record"
)

// Never is a time that no watermark reaches.
const Never = 2 * record.Forever

// Grace is how long a window is kept after it has expired, for events that were published in time and are slow to come.
const Grace = int64(time.Hour / time.Millisecond)

// FloorTo returns the last multiple of step at or before t.
func FloorTo(t, step int64) int64 { return t - (t%step+step)%step }

// Lead is the length of a session of one event. It is zero for other windows.
func (p *Plan) Lead() int64 {
	if limit := p.Layout.MaxLength; limit != 0 {
		return min(limit, p.Layout.Gap)
	}
	return p.Layout.Gap
}

// FirstEnd returns the end of the first window that ends after t.
func (p *Plan) FirstEnd(t int64) int64 {
	grid := p.Layout.Grid
	if grid == nil {
		return t + p.Lead()
	}
	first, _ := grid.Windows(grid.Slice(t))
	_, end := grid.Bounds(first)
	return end
}

// LastEnd returns a time by which every window that holds the instant t has ended, if no event is later.
func (p *Plan) LastEnd(t int64) int64 {
	grid := p.Layout.Grid
	if grid == nil {
		return t + p.Layout.Gap
	}
	_, last := grid.Windows(grid.Slice(t))
	_, end := grid.Bounds(last)
	return end
}

// WindowAfter returns the number of the first window that ends after t. It is not for sessions.
// A time that no event can have gives a number that no window has.
func (p *Plan) WindowAfter(t int64) int64 {
	const beyondEvents = record.Forever / 2
	grid := p.Layout.Grid
	switch {
	case t >= record.Forever:
		return math.MaxInt64 / 2
	case grid.Edge(1) == record.Forever:
		return 0
	case t > beyondEvents:
		return math.MaxInt64 / 2
	case t < -beyondEvents:
		return math.MinInt64 / 2
	}
	first, _ := grid.Windows(grid.Slice(t))
	return first
}

// SliceOf returns the number of the slice that holds the instant t.
func (p *Plan) SliceOf(t int64) int64 {
	if grid := p.Layout.Grid; grid != nil {
		return grid.Slice(t)
	}
	return FloorTo(t, p.sessionSlice()) / p.sessionSlice()
}

// SliceStart returns the instant at which a slice starts.
func (p *Plan) SliceStart(slice int64) int64 {
	if grid := p.Layout.Grid; grid != nil {
		return grid.Edge(slice)
	}
	return slice * p.sessionSlice()
}

// sessionSlice returns a time within which a key's events share a session. max_length may cut between any two.
func (p *Plan) sessionSlice() int64 {
	if p.Layout.MaxLength != 0 {
		return 1
	}
	return p.Layout.Gap
}
