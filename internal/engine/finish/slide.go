package finish

import (
	"math"

	"github.com/mullion/mullion/internal/engine"
)

// noWindow is before every window.
const noWindow = math.MinInt64 / 2

// slide makes the rows of one key's sorted entries, for the windows from first to last.
// An entry that missed its first windows joins later, so the slide starts afresh wherever one does.
func (s *sweeper) slide(entries []engine.Entry, first, last int64) {
	for from := first; from <= last; {
		nextJoin := s.cutSlices(entries, from)
		reachedNow := s.slideOver(from, min(nextJoin-1, last))
		if reachedNow {
			return
		}
		from = nextJoin
	}
}

// cutSlices makes a unit of each slice, of the entries that have joined by a window.
// It returns the next window at which another entry joins.
func (s *sweeper) cutSlices(entries []engine.Entry, window int64) (nextJoin int64) {
	nextJoin = math.MaxInt64
	s.units = s.units[:0]
	for i := range entries {
		e := &entries[i]
		if e.Missed() > 0 {
			first, _ := s.plan.Layout.Grid.Windows(e.First)
			if joins := first + e.Missed(); joins > window {
				nextJoin = min(nextJoin, joins)
				continue
			}
		}
		s.addToUnits(entries, i, len(s.units) > 0 && s.units[len(s.units)-1].first == e.First)
	}
	return nextJoin
}

// stacks lets a row cost the same however much windows overlap. The window holds the units from low up to
// high. The slot of each from low up to middle holds the sum from there to middle; backSlot holds the rest.
type stacks struct{ low, middle, high, loaded int }

// slideOver makes the rows of the windows from first to last. It reports whether it stopped at one that ends after Now.
func (s *sweeper) slideOver(first, last int64) (reachedNow bool) {
	grid := s.plan.Layout.Grid
	units := s.units
	if !s.fills(first) {
		if len(units) == 0 {
			return false
		}
		holding, _ := grid.Windows(units[0].first)
		first = max(first, holding)
	}
	s.accumulators.Resize(firstUnitSlot + len(units))
	var at stacks
	for window := first; window <= last; window++ {
		firstSlice, afterSlice := grid.Span(window)
		for at.high < len(units) && units[at.high].first < afterSlice {
			at.high++
		}
		for at.low < at.high && units[at.low].first < firstSlice {
			at.low++
		}
		switch {
		case at.low < at.high:
			newest := &units[at.high-1]
			events := newest.before + newest.events - units[at.low].before
			start, end := grid.Edge(firstSlice), grid.Edge(afterSlice)
			if s.plan.LooksBack() {
				s.finishLookingBack(window, s.sum(&at), start, end, events)
			} else {
				s.finishRow(s.sum(&at), start, end, events)
			}
			if window < s.firstWindow {
				continue
			}
			s.lastFull = window
			s.emit(window)
		case s.fills(window):
			s.fill(window)
		case at.high == len(units):
			return false
		default:
			next, _ := grid.Windows(units[at.high].first)
			window = max(window, next-1)
			continue
		}
		if s.stream && s.plan.Fills() {
			s.carry(window)
		}
		if s.row.End > s.Now {
			return true
		}
	}
	return false
}

// sum returns a slot that holds the sum of the window's units.
func (s *sweeper) sum(at *stacks) (slot int) {
	flip := at.low >= at.middle
	for i := max(at.loaded, at.low); i < at.high; i++ {
		s.load(firstUnitSlot+i, &s.units[i])
		s.past.summarize(firstUnitSlot + i)
		if !flip {
			s.accumulators.Merge(backSlot, firstUnitSlot+i)
		}
	}
	at.loaded = at.high
	front := firstUnitSlot + at.low
	if flip {
		for i := at.high - 1; i > at.low; i-- {
			s.accumulators.Merge(firstUnitSlot+i-1, firstUnitSlot+i)
		}
		at.middle = at.high
		s.accumulators.Reset(backSlot)
	}
	if at.high == at.middle {
		return front
	}
	s.accumulators.Reset(rowSlot)
	s.accumulators.Merge(rowSlot, front)
	s.accumulators.Merge(rowSlot, backSlot)
	return rowSlot
}
