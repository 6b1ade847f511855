package compare

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/mullion/mullion/internal/command/look"
	"github.com/mullion/mullion/internal/term"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string

	page = template.Must(template.New("page").Parse(pageSource))
)

// WriteHTML writes the reports of a job as one page that has no script and fetches nothing.
func WriteHTML(w io.Writer, job string, reports ...*Report) error {
	var parts []part
	for _, r := range reports {
		parts = append(parts, part{Report: r, Cells: r.cells(), Timeline: r.timeline, Charts: r.charts()})
	}
	return page.Execute(w, struct {
		Name  string
		Style template.CSS
		Parts []part
	}{term.Message(job), look.CSS + template.CSS(pageStyle), parts})
}

// part is what the page shows of one report.
type part struct {
	*Report
	// Cells has a row for each choice.
	Cells    [][]cell
	Timeline *timeline
	Charts   []chart
}

// cell is a figure, and the length of its bar as a percentage of the column's longest.
type cell struct {
	Heading, Text string
	Bar           float64
}

func (r *Report) cells() [][]cell {
	rows := make([][]cell, len(r.Choices))
	for _, f := range figures {
		var largest float64
		for _, c := range r.Choices {
			if f.of(c) > largest { // Unlike max, this passes over NaN.
				largest = f.of(c)
			}
		}
		for i, c := range r.Choices {
			var bar float64
			if f.of(c) > 0 {
				bar = hundredths(100 * f.of(c) / largest)
			}
			rows[i] = append(rows[i], cell{Heading: f.heading, Text: f.text(c), Bar: bar})
		}
	}
	return rows
}
