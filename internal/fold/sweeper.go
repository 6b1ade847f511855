package fold

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/mullion/mullion/transforms/combine"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/windows"
)

// The slots that a sweeper works in. Those from firstUnitSlot on hold one key's slices.
const (
	backSlot = iota
	rowSlot
	decodeSlot
	firstUnitSlot
)

// sweeper makes the rows of one key after another.
type sweeper struct {
	*Plan
	Query
	accumulators
	// firstWindow to lastWindow are the windows asked for. Those up to lastFilled may be filled.
	firstWindow, lastWindow, lastFilled int64
	// nextWindow is the first that a stream's watermark has not closed.
	nextWindow int64

	entries []entry
	units   []unit
	env     []record.Value
	row     record.Row

	segments []segment
	// segmentOf finds the segment that a window's next row goes in.
	segmentOf map[int64]int
	arena     []byte
	scratch   []byte
	warmed    byte

	// These are for streams: see keep.
	kept      []byte
	due, open int64
	openSince map[string]int64
}

// unit is the entries of one slice, or of one session.
type unit struct {
	entries             []entry
	first, last, events int64
	// before counts the events in the key's earlier units.
	before int64
}

func (p *Plan) newSweeper(q Query, latest int64) *sweeper {
	s := &sweeper{Plan: p, Query: q, accumulators: p.newAccumulators(), due: Never, openSince: map[string]int64{}}
	s.env, s.row.Values = make([]record.Value, len(p.keys)+len(p.steps)), make([]record.Value, len(p.keys)+len(p.measures))
	s.resize(firstUnitSlot)
	if grid := p.Layout.Grid; grid != nil {
		s.segmentOf = map[int64]int{}
		s.firstWindow, s.lastWindow = s.windowAfter(q.After), s.windowAfter(q.Until)-1
		if _, s.lastFilled = grid.Windows(latest); q.stream {
			s.nextWindow, s.lastFilled = s.windowAfter(q.watermark), max(s.lastFilled, s.windowAfter(q.Closed)-1)
		}
	}
	return s
}

// windowAfter returns the number of the first window that ends after t.
func (s *sweeper) windowAfter(t int64) int64 {
	const beyondEvents = record.Forever / 2
	if t >= record.Forever || t > beyondEvents && s.Layout.Grid.Edge(1) != record.Forever {
		return math.MaxInt64 / 2
	} else if t < -beyondEvents {
		return math.MinInt64 / 2
	}
	first, _ := s.Layout.Grid.Windows(s.Layout.Grid.Slice(t))
	return first
}

func (s *sweeper) run(sorted *sortedEntries, items []item) {
	if s.Schema.Sessions && !s.stream {
		s.segments = make([]segment, 0, min(len(items), 1<<16))
	}
	for i, it := range items {
		if i%warmAhead == 0 {
			s.warmed += sorted.warm(items[i:])
		}
		var e entry
		e.read(sorted.blocks[it.list][it.from:])
		if len(s.entries) > 0 && !bytes.Equal(e.key, s.entries[0].key) {
			s.finishKey()
		}
		s.entries = append(s.entries, e)
	}
	s.finishKey()
}

func (s *sweeper) finishKey() {
	key := s.entries[0].key
	for i := range s.keys {
		s.env[i], key = record.DecodeValue(key)
		s.row.Values[i] = s.env[i]
	}
	slices.SortFunc(s.entries, func(a, b entry) int { return cmp.Compare(a.first, b.first) })
	s.units = s.units[:0]
	for i := range s.entries {
		e, before := &s.entries[i], int64(0)
		if len(s.units) > 0 {
			u := &s.units[len(s.units)-1]
			if before = u.before + u.events; e.first < s.end(u) {
				u.entries, u.last, u.events = u.entries[:len(u.entries)+1], max(u.last, e.last), u.events+e.events
				continue
			}
		}
		s.units = append(s.units, unit{s.entries[i : i+1], e.first, e.last, e.events, before})
	}
	if s.stream {
		s.keep()
	}
	if s.Schema.Sessions {
		s.sessions()
	} else {
		s.slide()
	}
	s.entries = s.entries[:0]
}

// end returns the end of a session, or the number after a slice's.
func (s *sweeper) end(u *unit) int64 {
	if limit := s.Layout.MaxLength; limit != 0 {
		return min(u.last+s.Layout.Gap, u.first+limit)
	}
	return u.last + max(s.Layout.Gap, 1)
}

func (s *sweeper) load(slot int, u *unit) {
	s.decode(u.entries[0].state, slot)
	for i := 1; i < len(u.entries); i++ {
		s.decode(u.entries[i].state, decodeSlot)
		s.merge(slot, decodeSlot)
	}
}

func (s *sweeper) sessions() {
	for i := range s.units {
		if u := &s.units[i]; s.end(u) > s.After && s.end(u) <= s.Until {
			s.load(rowSlot, u)
			s.finishRow(rowSlot, u.first, s.end(u), u.events)
			s.emit(0)
		}
	}
}

// slide moves a window over the key's slices, with two stacks, so that a row costs the same however
// much windows overlap. Slots low to middle hold sums up to middle; backSlot holds middle to high.
func (s *sweeper) slide() {
	grid, units := s.Layout.Grid, s.units
	window := s.startingWindow()
	low, middle, high, loaded, lastFull := 0, 0, 0, 0, int64(math.MinInt64/2)
	s.resize(firstUnitSlot + len(units))
	for ; window <= s.lastWindow; window++ {
		first, after := grid.Span(window)
		for high < len(units) && units[high].first < after {
			high++
		}
		for low < high && units[low].first < first {
			low++
		}
		if low == high {
			if window-lastFull <= s.fillLimit && window <= s.lastFilled {
				s.fill(window)
			} else if high == len(units) {
				return
			} else {
				next, _ := grid.Windows(units[high].first)
				window = max(window, next-1)
			}
			continue
		}
		flip := low >= middle
		for loaded = max(loaded, low); loaded < high; loaded++ {
			if s.load(firstUnitSlot+loaded, &units[loaded]); !flip {
				s.merge(backSlot, firstUnitSlot+loaded)
			}
		}
		slot := firstUnitSlot + low
		if flip {
			for middle = high; loaded-1 > low; loaded-- {
				s.merge(firstUnitSlot+loaded-2, firstUnitSlot+loaded-1)
			}
			loaded = high
			s.reset(backSlot)
		} else if high > middle {
			s.reset(rowSlot)
			s.merge(rowSlot, slot)
			s.merge(rowSlot, backSlot)
			slot = rowSlot
		}
		s.finishRow(slot, grid.Edge(first), grid.Edge(after), units[high-1].before+units[high-1].events-units[low].before)
		if lastFull = window; window >= s.firstWindow {
			s.emit(window)
		}
	}
}

// startingWindow is the first that was asked for and can hold the key or, with fill, the last full one before that.
func (s *sweeper) startingWindow() int64 {
	first, _ := s.Layout.Grid.Windows(s.units[0].first)
	start := max(first, s.firstWindow)
	for i := 0; s.fillLimit > 0 && i < len(s.units); i++ {
		if first, last := s.Layout.Grid.Windows(s.units[i].first); first < s.firstWindow {
			start = min(last, s.firstWindow)
		}
	}
	return start
}

func (s *sweeper) finishRow(slot int, start, end, events int64) {
	context := combine.Context{}
	if end != record.Forever {
		context.Seconds = float64(end-start) / 1000
	}
	results := s.env[len(s.keys):]
	for i := range s.steps {
		if step := &s.steps[i]; step.measure != nil {
			results[i] = step.measure.Eval(s.env)
		} else {
			context.Kind, context.Param = s.calls[step.call].Result, step.param
			results[i] = s.accumulators[step.call].Result(slot, context)
		}
	}
	s.row.Start, s.row.End, s.row.Events = start, end, events
}

// fill emits a row for an empty window. The environment still holds the row before.
func (s *sweeper) fill(window int64) {
	for i := len(s.keys); strings.EqualFold(s.Spec.Fill, "zero") && i < len(s.env); i++ {
		s.env[i] = s.steps[i-len(s.keys)].zero
	}
	s.row.Start, s.row.End = s.Layout.Grid.Bounds(window)
	if s.row.Events = 0; window >= s.firstWindow && s.row.Start < s.row.End {
		s.emit(window)
	}
}

func (s *sweeper) emit(window int64) {
	if s.having != nil && !s.having.Eval(s.env).Bool() || s.Layout.Type == windows.TypeCumulative && s.Layout.Grid.Edge(window) == s.row.End {
		return // The second is a step that the clocks skipped, which would repeat the row before.
	}
	for i, slot := range s.measures {
		s.row.Values[len(s.keys)+i] = s.env[slot]
	}
	s.row.Partial = s.row.End > s.Closed
	s.scratch = s.Schema.AppendRow(s.scratch[:0], &s.row)
	at, known := s.segmentOf[window]
	if !known || len(s.segments[at].rows) > batchBytes {
		if at = len(s.segments); s.segmentOf != nil {
			s.segmentOf[window] = at
		}
		if cap(s.arena)-len(s.arena) < len(s.scratch) {
			s.arena = make([]byte, 0, max(len(s.scratch), min(2*cap(s.arena), batchBytes)))
		}
		s.arena = append(s.arena, s.scratch...)
		s.segments = append(s.segments, segment{s.row.Start, s.row.End, slices.Clip(s.arena[len(s.arena)-len(s.scratch):]), 1})
		return
	}
	into := &s.segments[at]
	into.rows, into.count = append(grow(into.rows, len(s.scratch)), s.scratch...), into.count+1
}
