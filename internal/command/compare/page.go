package compare

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
)

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Funcs(template.FuncMap{
	"shorten": func(name string) string { return text.Snip(name, 36, "…") },
}).Parse(pageSource))

// chart is a curve with its labels.
type chart struct {
	Curve
	Title, Setting, Unit string
	format               func(float64) string
}

func (r *Report) charts() []chart {
	return []chart{
		{r.Wait, "Events that each wait would reject", "wait", "rejected", percent},
		{r.Gap, "Sessions that each gap would give", "gap", "sessions", number},
	}
}

// drawing is a chart in SVG units.
type drawing struct {
	Line   string
	Dots   []dot
	Across []tick
	Up     []tick
}

type dot struct {
	X, Y  float64
	Label string
	Best  bool
}

// Draw lays the chart out, with lengths on a logarithmic scale that starts with zero if the curve does.
func (c chart) Draw() (d drawing) {
	const left, width, bottom, height, labelRoom = 60, 420, 170, 150, 36
	position := func(i int) float64 {
		if c.Points[i].Length == 0 {
			return math.Log(float64(c.Points[1].Length) / 2)
		}
		return math.Log(float64(c.Points[i].Length))
	}
	top := c.Points[0].Value // Both curves fall.
	if top == 0 {
		top = 0.01
	}
	for _, share := range []float64{0, 0.5, 1} {
		d.Up = append(d.Up, tick{bottom - height*share, c.format(top * share)})
	}
	var line strings.Builder
	for i, p := range c.Points {
		x := tenths(left + width*(position(i)-position(0))/max(position(len(c.Points)-1)-position(0), 1))
		y, length := tenths(bottom-height*p.Value/top), duration(p.Length)
		fmt.Fprintf(&line, "%g,%g ", x, y)
		d.Dots = append(d.Dots, dot{x, y, fmt.Sprintf("%s: %s %s", length, c.format(p.Value), c.Unit), length == c.Best})
		if i == 0 || x-d.Across[len(d.Across)-1].At >= labelRoom {
			d.Across = append(d.Across, tick{x, string(length)})
		}
	}
	d.Line = line.String()
	return d
}

// cell is a figure, and the length of its bar as a percentage of the column's longest.
type cell struct {
	Text string
	Bar  float64
}

// WriteHTML writes the reports of a job as one page that has no script and fetches nothing.
func WriteHTML(w io.Writer, job string, reports ...*Report) error {
	var parts []part
	for _, r := range reports {
		parts = append(parts, r.part())
	}
	return page.Execute(w, struct {
		Name  string
		Parts []part
	}{job, parts})
}

// part is what the page shows of one report.
type part struct {
	*Report
	Headings []string
	Cells    [][]cell
	Timeline timeline
	Charts   []chart
}

func (r *Report) part() part {
	var headings []string
	cells := make([][]cell, len(r.Choices))
	for _, f := range figures {
		headings = append(headings, f.heading)
		largest := 0.0
		for _, c := range r.Choices {
			if f.of(c) > largest {
				largest = f.of(c)
			}
		}
		for i, c := range r.Choices {
			if cells[i] = append(cells[i], cell{Text: f.text(c)}); f.of(c) > 0 {
				cells[i][len(headings)-1].Bar = tenths(100 * f.of(c) / largest)
			}
		}
	}
	return part{r, headings, cells, r.timeline, r.charts()}
}
