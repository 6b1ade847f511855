package compare

import (
	"cmp"
	"slices"
	"time"

	"github.com/mullion/mullion/internal/layout"
	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/transforms/windows"
)

// The least width in pixels that page.css gives the timeline's plot, on a wide screen and a narrow one.
const wideTimeline, narrowTimeline = 510, 260

// hairline is the percentage of the plot's width below which two shapes look like one.
const hairline = 0.125

// timeline is a stretch of the sample: a lane of events for each of the busiest keys, then a lane for each choice
// with the windows of the first. Distances across are percentages of the plot, and distances down are pixels.
type timeline struct {
	Events, Windows []lane
	Axis            axis
	// Since is the date at the left edge. IsWhole says that no event of the sample is off either edge.
	Since   string
	IsWhole bool

	from, to int64
	// busiest is the number of the key with most events.
	busiest int
}

type lane struct {
	// Label is Name, or a shorter form of it.
	Name, Label string
	Height      float64
	Boxes       []box
	Marks       []float64
}

type box struct{ X, Y, Width, Height float64 }

func (s *Sample) newTimeline(burstGap int64) *timeline {
	const mostKeys, height = 4, 18
	t := &timeline{}
	for i, key := range s.keys {
		if len(key.times) > len(s.keys[t.busiest].times) {
			t.busiest = i
		}
	}
	t.from, t.to = s.stretchToShow(s.keys[t.busiest].times)
	first, last := s.span()
	t.IsWhole = t.shows(first) && t.shows(last)
	t.Since = time.UnixMilli(max(t.from, first)).UTC().Format("2 January 2006")
	t.Axis = axis{Wide: t.ticks(wideTimeline), Narrow: t.ticks(narrowTimeline)}

	keys := append([]int{t.busiest}, t.otherKeys(s, mostKeys-1)...)
	var names []string
	for _, key := range keys {
		names = append(names, term.Message(s.keys[key].name))
	}
	for i, label := range shortLabels(names) {
		times := s.keys[keys[i]].times
		l := lane{Name: names[i], Label: label, Height: height, Marks: t.marks(times)}
		for _, b := range s.burstsOf(keys[i], burstGap) {
			t.addBox(&l, times[b.first], times[b.last], 0, height)
		}
		t.Events = append(t.Events, l)
	}
	return t
}

// otherKeys returns those, after the sample's busiest, that have most events in the stretch.
func (t *timeline) otherKeys(s *Sample, most int) (keys []int) {
	shown := make([]int, len(s.keys))
	for i, key := range s.keys {
		shown[i] = atLeast(key.times, t.from) - atLeast(key.times, t.to)
		if i != t.busiest && shown[i] > 0 {
			keys = append(keys, i)
		}
	}
	slices.SortStableFunc(keys, func(a, b int) int { return cmp.Compare(shown[b], shown[a]) })
	return keys[:min(len(keys), most)]
}

// stretchToShow returns the whole sample if it is only a few windows long, and otherwise the few that hold most times.
func (s *Sample) stretchToShow(times []int64) (from, to int64) {
	const windowsShown = 8
	first, last := s.span()
	stretch := windowsShown * s.scale()
	if last-first <= stretch*7/8 {
		margin := max((last-first)/16, 1)
		if s.isTooSmall() {
			margin = max(margin, s.scale()) // The windows say more than the events do.
		}
		return first - margin, last + margin + 1
	}
	var most int
	for _, start := range times {
		if n := atLeast(times, start) - atLeast(times, start+stretch*7/8); n > most {
			most = n
			from = start - stretch/16
		}
	}
	from = min(from, last+stretch/16-stretch)
	return from, from + stretch
}

func (t *timeline) shows(at int64) bool { return at >= t.from && at < t.to }

func (t *timeline) x(at int64) float64 {
	at = min(max(at, t.from), t.to)
	return hundredths(100 * float64(at-t.from) / float64(t.to-t.from))
}

func (t *timeline) marks(times []int64) (marks []float64) {
	for _, at := range times {
		isApart := len(marks) == 0 || t.x(at)-marks[len(marks)-1] >= hairline
		if t.shows(at) && isApart {
			marks = append(marks, t.x(at))
		}
	}
	return marks
}

// ticks returns round times, each with room for a label to its right.
func (t *timeline) ticks(plotPixels float64) (ticks []tick) {
	step := t.tickStep(plotPixels)
	for at := t.from - t.from%step; at < t.to; at += step {
		if !t.shows(at) {
			continue
		}
		label := time.UnixMilli(at).UTC().Format(tickFormat(step))
		if t.x(at)+labelRoom(label, plotPixels) > 100 {
			label = ""
		}
		ticks = append(ticks, tick{t.x(at), label})
	}
	return ticks
}

func (t *timeline) tickStep(plotPixels float64) int64 {
	hasRoom := func(step int64) bool {
		return 100*float64(step)/float64(t.to-t.from) >= labelRoom(tickFormat(step), plotPixels)
	}
	if i := slices.IndexFunc(length.Ladder[:], hasRoom); i >= 0 {
		return length.Ladder[i]
	}
	step := slices.Max(length.Ladder[:])
	for !hasRoom(step) {
		step *= 2
	}
	return step
}

// tickFormat returns a layout for times that are step apart, which is as long as any label that it gives.
func tickFormat(step int64) string {
	switch {
	case step >= 84*length.Day:
		return time.DateOnly
	case step >= length.Day:
		return "Jan _2"
	case step >= 6*length.Hour:
		return "Jan _2 15:04"
	case step >= length.Minute:
		return "15:04"
	case step >= length.Second:
		return time.TimeOnly
	}
	return "15:04:05.000"
}

// addBox leaves out what is off the edge, or would hide behind the box before.
func (t *timeline) addBox(l *lane, start, end int64, y, height float64) {
	if end <= t.from || start >= t.to {
		return
	}
	x := t.x(start)
	if n := len(l.Boxes); n > 0 && l.Boxes[n-1].Y == y && x-l.Boxes[n-1].X < hairline {
		return
	}
	l.Boxes = append(l.Boxes, box{x, y, hundredths(max(t.x(end)-x, hairline)), height})
}

// addWindows draws the windows that hold events of the busiest key.
func (t *timeline) addWindows(w windows.Window, grid *layout.Grid, placements []placement) {
	const height = 16
	l := lane{Name: w.String(), Label: w.String(), Height: height}
	var overlap int64
	for _, p := range placements {
		overlap = max(overlap, p.windows())
	}
	if overlap > 1 {
		t.stackWindows(&l, grid, placements, overlap)
	} else {
		for _, p := range placements {
			if p.windows() == 1 {
				t.addBox(&l, p.start, p.end, 0, height)
			}
		}
	}
	for i, b := range l.Boxes {
		seam := min(2*hairline, b.Width/4) // It shows where one window ends and the next begins.
		l.Boxes[i].Width = hundredths(b.Width - seam)
	}
	t.Windows = append(t.Windows, l)
}

// stackWindows draws overlapping windows on a few levels. Where more overlap than that, it skips some.
func (t *timeline) stackWindows(l *lane, grid *layout.Grid, placements []placement, overlap int64) {
	const (
		mostLevels, levelHeight = 6, 6
		mostBoxes               = mostLevels * 100 / hairline
	)
	stride := (overlap + mostLevels - 1) / mostLevels
	levels := (overlap + stride - 1) / stride
	l.Height = float64(levels * levelHeight)
	origin := placements[0].first
	next := origin
	for _, p := range placements {
		next = max(next, p.first)
		for next <= p.last && len(l.Boxes) < mostBoxes {
			start, end := grid.Bounds(next)
			level := (next - origin) / stride % levels
			t.addBox(l, start, end, float64(level*levelHeight), levelHeight-1.5)
			next += stride
		}
	}
}
