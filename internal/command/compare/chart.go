package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// The least width in pixels that page.css gives a curve, on a wide screen and a narrow one.
const wideChart, narrowChart = 300, 190

// chart is a curve with its labels.
type chart struct {
	Curve
	Title, Setting, Unit string
	format               func(float64) string
	// leastTop is the lowest top of the scale whose half can still be written.
	leastTop float64
}

func (r *Report) charts() []chart {
	waits := chart{
		Curve: r.Wait, Title: "Events that each wait would reject", Setting: "wait", Unit: "rejected",
		format: percent, leastTop: 0.0002,
	}
	if r.corrects {
		waits.Title = "Events that would miss their first row"
		waits.Unit = "stragglers"
	}
	return []chart{
		waits,
		{
			Curve: r.Gap, Title: "Sessions that each gap would give", Setting: "gap", Unit: "sessions",
			format: number, leastTop: 2,
		},
	}
}

// drawing is a chart in percentages of its width and height, from the top left.
type drawing struct {
	Line   string
	Dots   []dot
	Across axis
	Up     []tick
}

type dot struct {
	X, Y          float64
	Length, Value string
	IsBest        bool
}

// Draw lays the chart out, with lengths on a logarithmic scale that starts with zero if the curve does.
func (c chart) Draw() (d drawing) {
	top := roundTop(max(c.Points[0].Value, c.leastTop)) // Both curves fall.
	for _, share := range []float64{0, 0.5, 1} {
		d.Up = append(d.Up, tick{100 * (1 - share), c.format(top * share)})
	}
	position := func(i int) float64 {
		if c.Points[i].Length == 0 {
			return math.Log(float64(c.Points[1].Length) / 2)
		}
		return math.Log(float64(c.Points[i].Length))
	}
	width := max(position(len(c.Points)-1)-position(0), 1)
	var line strings.Builder
	for i, p := range c.Points {
		x := hundredths(100 * (position(i) - position(0)) / width)
		y := hundredths(100 * (1 - p.Value/top))
		length := duration(p.Length)
		d.Dots = append(d.Dots, dot{x, y, string(length), c.format(p.Value), length == c.Best})
		fmt.Fprintf(&line, "%g,%g ", x, y)
	}
	d.Line = line.String()
	d.Across = axis{Wide: lengthTicks(d.Dots, wideChart), Narrow: lengthTicks(d.Dots, narrowChart)}
	return d
}

// roundTop returns the first round number, with a round half, that is at least x.
func roundTop(x float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(x)))
	for _, multiple := range []float64{1, 2, 3, 4, 6, 8} {
		if multiple*unit >= x {
			return multiple * unit
		}
	}
	return 10 * unit
}

// lengthTicks labels the best dot, and as many of the others as there is room for.
func lengthTicks(dots []dot, plotPixels float64) (ticks []tick) {
	best := slices.IndexFunc(dots, func(d dot) bool { return d.IsBest })
	for _, d := range append([]dot{dots[best]}, dots...) {
		collides := func(t tick) bool {
			return math.Abs(t.At-d.X) < (labelRoom(t.Label, plotPixels)+labelRoom(d.Length, plotPixels))/2
		}
		if !slices.ContainsFunc(ticks, collides) {
			ticks = append(ticks, tick{d.X, d.Length})
		}
	}
	return ticks
}
