package engine

import "github.com/mullion/mullion/transforms/record"

// Here is which events a row depends on, beside those of its window. Nothing is stored for that
// but the entries themselves: the windows that previous looks at are worked out again.

// LooksBack reports whether a row can depend on events that are before its window.
func (p *Plan) LooksBack() bool { return p.NeedsPrior || p.UsesPrevious() }

// UsesPrevious reports whether the job needs windows that follow each other in steps.
func (p *Plan) UsesPrevious() bool { return p.depth > 0 }

// IsWindow tells a window's number from what WindowAfter gives for a time that no event can have.
func IsWindow(number int64) bool { return number > -record.Forever && number < record.Forever }

// WindowBefore returns the window that ends one step before another.
func (p *Plan) WindowBefore(window int64) int64 { return p.neighbour(window, -1) }

func (p *Plan) neighbour(window, direction int64) int64 {
	window += direction
	for p.Layout.Grid.Skips(window) {
		window += direction
	}
	return window
}

// FirstWindowNeeded returns the earliest window that previous can reach from one.
func (p *Plan) FirstWindowNeeded(window int64) int64 {
	if !IsWindow(window) {
		return window
	}
	for range p.depth {
		window = p.WindowBefore(window)
	}
	return window
}

// FirstSliceNeeded returns the earliest slice on which the rows of the windows from first to last can depend.
// last may be beyond every event.
func (p *Plan) FirstSliceNeeded(first, last int64) int64 {
	grid := p.Layout.Grid
	slice, _ := grid.Span(p.FirstWindowNeeded(first))
	if !p.NeedsPrior {
		return slice
	}
	start := grid.Edge(slice)
	longest := grid.Longest()
	if IsWindow(last) { // A cumulative window may be far shorter.
		_, end := grid.Bounds(last)
		longest = min(longest, end-start)
	}
	return grid.Slice(start - longest)
}

// LastDependent returns the last window whose row, unless fill repeats it, can depend on a slice.
func (p *Plan) LastDependent(slice int64) int64 {
	grid := p.Layout.Grid
	if p.NeedsPrior {
		slice = grid.Slice(grid.Edge(slice+1) + grid.Longest() - 1)
	}
	_, window := grid.Windows(slice)
	for range p.depth {
		window = p.neighbour(window, 1)
	}
	return window
}

// Reach returns how long before its start a row can depend on an event, in milliseconds
// and rounded up to whole steps. It is for a regular grid.
func (p *Plan) Reach() int64 {
	size, every, _ := p.Layout.Grid.Regular()
	reach := int64(p.depth) * every
	if p.NeedsPrior {
		reach += FloorTo(size+every-1, every)
	}
	return reach
}
