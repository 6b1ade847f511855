package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/transforms/record"
)

// figure is one column of the table of choices.
type figure struct {
	heading string
	of      func(Choice) float64
	format  func(float64) string
	// isReplayed marks the figures that only a stream of the events gives.
	isReplayed bool
}

var figures = []figure{
	{"peak state", func(c Choice) float64 { return float64(c.PeakBytes) }, byteSize, true},
	{"rows", func(c Choice) float64 { return float64(c.Rows) }, number, true},
	{"rows a day", func(c Choice) float64 { return c.RowsADay }, number, true},
	{"windows/event", func(c Choice) float64 { return c.Overlap }, number, false},
	{"delay", func(c Choice) float64 { return c.Delay }, rough, false},
	{"bursts cut", func(c Choice) float64 { return c.Cut }, percent, false},
}

func (f figure) text(c Choice) string {
	switch {
	case math.IsNaN(f.of(c)):
		return "-"
	case f.isReplayed && c.isLowerBound:
		return "≥ " + f.format(f.of(c))
	}
	return f.format(f.of(c))
}

// String returns the report for a terminal. It holds no text from the events.
func (r *Report) String() string {
	parts := []string{wrap(r.Sample), r.table(), wrap(strings.Join(r.Notes, "\n"))}
	for _, c := range r.charts() {
		parts = append(parts, c.text())
	}
	return strings.Join(parts, "\n\n") + "\n"
}

func (r *Report) table() string {
	header := table.Row{"window"}
	for _, f := range figures {
		header = append(header, f.heading)
	}
	rows := []table.Row{header}
	for i, c := range r.Choices {
		row := table.Row{c.Window.String()}
		if i == 0 {
			row[0] = c.Window.String() + " (the job's)"
		}
		for _, f := range figures {
			row = append(row, f.text(c))
		}
		rows = append(rows, row)
	}
	return render(rows)
}

func (c chart) text() string {
	if len(c.Points) == 0 {
		return wrap(c.Advice)
	}
	lengths, values := table.Row{c.Setting}, table.Row{c.Unit}
	for _, p := range c.thinned(10) {
		lengths = append(lengths, duration(p.Length))
		values = append(values, c.format(p.Value))
	}
	conclusion := fmt.Sprintf("%s %s: %s. %s", c.Verdict, c.Setting, c.Best, c.Advice)
	return render([]table.Row{lengths, values}) + "\n" + wrap(conclusion)
}

func wrap(paragraphs string) string {
	const width = 100
	var lines []string
	for paragraph := range strings.SplitSeq(paragraphs, "\n") {
		for line := range strings.SplitSeq(text.WrapSoft(paragraph, width), "\n") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return strings.Join(lines, "\n")
}

// render draws a header and its rows, with every column but the first set to the right.
func render(rows []table.Row) string {
	t := table.NewWriter()
	t.SetStyle(table.StyleRounded)
	t.Style().Format.Header = text.FormatDefault
	t.AppendHeader(rows[0])
	t.AppendRows(rows[1:])
	var columns []table.ColumnConfig
	for i := 2; i <= len(rows[0]); i++ {
		columns = append(columns, table.ColumnConfig{Number: i, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	t.SetColumnConfigs(columns)
	return t.Render()
}

// thinned returns about n evenly spaced points, the recommended one among them.
func (c Curve) thinned(n int) (points []Point) {
	best := slices.IndexFunc(c.Points, func(p Point) bool { return duration(p.Length) == c.Best })
	stride := (len(c.Points) + n - 1) / n
	for i, p := range c.Points {
		if (i-best)%stride == 0 {
			points = append(points, p)
		}
	}
	return points
}

// String says what was read, and what became of it.
func (s *Sample) String() string {
	summary := "Read " + count(int(s.Tally.Read()), "event")
	if s.Full {
		summary = "Read only the first " + count(int(s.Tally.Read()), "event")
	}
	summary += ": " + humanize.Comma(s.Tally.Counted) + " counted"
	for i, n := range []int64{s.Tally.Filtered, s.Tally.Duplicate, s.Tally.Malformed} {
		if n > 0 {
			summary += ", " + humanize.Comma(n) + " " + []string{"filtered", "duplicate", "malformed"}[i]
		}
	}
	if len(s.events) > 0 {
		summary += ", " + count(len(s.keys), "key")
	}
	if first, last := s.span(); len(s.events) > 0 && s.plan.Spec.Time.IsInPayload() {
		summary += fmt.Sprintf(", %s to %s", record.TimestampValue(first), record.TimestampValue(last))
	}
	return summary + "."
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func byteSize(x float64) string { return humanize.Bytes(uint64(x)) }

// number keeps at least two significant digits.
func number(x float64) string {
	if x >= 9.95 {
		return humanize.Comma(int64(math.Round(x)))
	}
	return fmt.Sprintf("%.2g", x)
}

// percent never rounds a share to all or nothing.
func percent(share float64) string {
	switch {
	case share > 0 && share < 0.0001:
		return "<0.01%"
	case share < 1 && share >= 0.995:
		return ">99%"
	}
	return number(100*share) + "%"
}

// rough writes milliseconds in the largest unit that has two of them, or in seconds from one on.
func rough(millis float64) string {
	for _, unit := range []int64{length.Day, length.Hour, length.Minute, length.Second} {
		if millis >= 2*float64(unit) || unit == length.Second && millis >= length.Second {
			return number(millis/float64(unit)) + string(duration(unit)[1:])
		}
	}
	return number(millis) + "ms"
}
