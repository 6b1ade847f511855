package layout

import (
	"errors"
	"fmt"
	"time"

	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/windows"
)

// Grid cuts time into numbered slices so that every window is a run of whole
// slices. Windows are numbered too, in the order of their ends.
type Grid struct {
	slices ruler
	// size and every count slices. A cumulative grid has period in place of size.
	size, every int64
	period      *ruler
	global      bool
	overlap     int
}

func newGrid(kind string, size, every length.Length, offset int64, zone *time.Location) (*Grid, error) {
	if kind == windows.TypeGlobal {
		return &Grid{size: 1, every: 1, global: true, overlap: 1}, nil
	}
	const monday = 4 * length.Day // The epoch fell on a Thursday.
	aligned := every
	if kind == windows.TypeCumulative {
		aligned = size
	}
	if aligned.Months == 0 && aligned.Millis%length.Week == 0 {
		offset += monday
	}
	build := slidingGrid
	if kind == windows.TypeCumulative {
		build = cumulativeGrid
	}
	g, overlap, err := build(size, every, offset, zone)
	if err != nil {
		return nil, err
	}
	if overlap > windows.MaxOverlap {
		return nil, fmt.Errorf("each event would be in %d windows, above the limit of %d; make every longer",
			overlap, windows.MaxOverlap)
	}
	g.overlap = int(overlap)
	if every.Millis != 0 && length.Hour%every.Millis == 0 {
		g.slices.ignoreShifts()
	}
	if g.period != nil {
		g.period.ignoreShifts()
	}
	return g, nil
}

// slidingGrid serves fixed windows too. Its slices are the longest that divide both size and every.
func slidingGrid(size, every length.Length, offset int64, zone *time.Location) (g *Grid, overlap int64, err error) {
	if size.IsMonths() != every.IsMonths() {
		return nil, 0, errors.New("size and every must both be in months, or neither; write 30d for a month of days")
	}
	unit := length.Length{
		Months: length.CommonUnit(size.Months, every.Months),
		Millis: length.CommonUnit(size.Millis, every.Millis),
	}
	g = &Grid{slices: ruler{unit, offset, zone}, size: size.Count() / unit.Count(), every: every.Count() / unit.Count()}
	return g, (g.size + g.every - 1) / g.every, nil
}

// cumulativeGrid has a slice for each step.
func cumulativeGrid(size, every length.Length, offset int64, zone *time.Location) (g *Grid, overlap int64, err error) {
	whole, step := size.Count(), every.Count()
	overlap = whole / step
	if size.IsMonths() && !every.IsMonths() { // A step that divides a day divides every month.
		whole = length.Day
		overlap = size.Months * 31 * length.Day / step
	}
	if whole%step != 0 || every.IsMonths() && !size.IsMonths() {
		return nil, 0, errors.New("every must divide size into whole steps, such as size 1d and every 1h")
	}
	return &Grid{slices: ruler{every, offset, zone}, period: &ruler{size, offset, zone}, every: 1}, overlap, nil
}

// Overlap returns about how many windows an instant is in, at most.
func (g *Grid) Overlap() int { return g.overlap }

// HasGaps reports whether some slices are in no window.
func (g *Grid) HasGaps() bool { return g.period == nil && g.every > g.size }

// Slice returns the number of the slice that holds the instant t.
func (g *Grid) Slice(t int64) int64 {
	if g.global {
		return 0
	}
	return g.slices.index(t)
}

// Edge returns the instant at which a slice starts.
func (g *Grid) Edge(slice int64) int64 {
	if g.global {
		return (2*min(max(slice, 0), 1) - 1) * record.Forever
	}
	return g.slices.edge(slice)
}

// Span returns the first slice of a window, and the slice after its last.
func (g *Grid) Span(window int64) (first, after int64) {
	if g.period != nil {
		return g.Slice(g.period.edge(g.period.index(g.Edge(window)))-1) + 1, window + 1
	}
	return window * g.every, window*g.every + g.size
}

// Windows returns the first and last window that hold a slice. If none does,
// first is the next window, and last is before it.
func (g *Grid) Windows(slice int64) (first, last int64) {
	if g.period != nil {
		return slice, g.Slice(g.period.edge(g.period.index(g.Edge(slice))+1) - 1)
	}
	if g.size == 1 && g.every == 1 {
		return slice, slice
	}
	return length.FloorDiv(slice-g.size, g.every) + 1, length.FloorDiv(slice, g.every)
}

// Bounds returns the instants at which a window starts and ends.
func (g *Grid) Bounds(window int64) (start, end int64) {
	first, after := g.Span(window)
	return g.Edge(first), g.Edge(after)
}

// Longest returns a length, in milliseconds, that no window passes. It is not for the global window.
func (g *Grid) Longest() int64 {
	const furthestSetBack = 3 * length.Hour // Casey Station's clocks have gone back that far.
	r, steps := &g.slices, g.size
	if g.period != nil {
		r, steps = g.period, 1
	}
	longest := steps * (r.step.Millis + r.step.Months*31*length.Day)
	if r.zone != time.UTC {
		longest += furthestSetBack
	}
	return longest
}

// Skips reports whether a change of the clocks leaves no window for a number: it has
// no length, or it is a cumulative one that would repeat the window before.
func (g *Grid) Skips(window int64) bool {
	if g.slices.zone == time.UTC {
		return false
	}
	start, end := g.Bounds(window)
	return start == end || g.period != nil && g.Edge(window) == end
}

// Regular returns size and every in milliseconds if the windows are the plain
// fixed or sliding ones that Beam has too.
func (g *Grid) Regular() (size, every int64, ok bool) {
	r := g.slices
	size, every = g.size*r.step.Millis, g.every*r.step.Millis
	return size, every, !g.global && g.period == nil && r.step.Months == 0 && r.zone == time.UTC && r.offset%every == 0
}

// String tells grids apart, however their windows were spelt. Stored state is recognised by this text.
func (g *Grid) String() string {
	text := fmt.Sprintf("%t %d %d %s", g.global, g.size, g.every, g.slices.text())
	if g.period != nil {
		text += g.period.text()
	}
	return text
}

func (r *ruler) text() string {
	return fmt.Sprintf("{%d %d} %d %s", r.step.Months, r.step.Millis, r.offset, r.zone)
}
