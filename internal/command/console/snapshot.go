package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
)

// snapshot is all that the page shows. Times are in milliseconds since the epoch.
type snapshot struct {
	Name         string            `json:"name"`
	Input        string            `json:"input"`
	IsStream     bool              `json:"is_stream"`
	Started      int64             `json:"started"`
	Now          int64             `json:"now"`
	Health       health            `json:"health"`
	Warnings     []warning         `json:"warnings"`
	Aggregations []aggregationView `json:"aggregations"`
	Rejects      rejectsView       `json:"rejects"`
}

type warning struct {
	At   int64  `json:"at"`
	Text string `json:"text"`
}

type aggregationView struct {
	Name    string           `json:"name"`
	Window  string           `json:"window"`
	Outputs string           `json:"outputs"`
	Read    int64            `json:"read"`
	Ledger  map[string]int64 `json:"ledger"`
	// Latest has the rates of the last seconds.
	Latest      point           `json:"latest"`
	Recent      []point         `json:"recent"`
	Day         []point         `json:"day"`
	Rows        rowsView        `json:"rows"`
	Corrections correctionsView `json:"corrections"`
	Lateness    latenessView    `json:"lateness"`
}

func (c *Console) snapshot() snapshot {
	select {
	case <-c.ended:
		return c.last
	default:
		return c.snapshotAt(time.Now())
	}
}

func (c *Console) snapshotAt(now time.Time) snapshot {
	status := c.status()
	c.lock.Lock()
	defer c.lock.Unlock()
	s := snapshot{
		Name:     term.Message(c.job.Name),
		Input:    term.Message(describeInputs(c.job)),
		IsStream: c.job.Source().IsPubSub(),
		Started:  c.started.UnixMilli(),
		Now:      now.UnixMilli(),
		Rejects:  c.rejects.view(term.Message(report.PlaceName(c.job.Rejects(), "standard output"))),
	}
	s.Health = runningHealth(s.IsStream, status, now.Sub(c.started))
	for i, a := range c.aggregations {
		one := status.Aggregations[i]
		current := readingOf(one, c.disk, now)
		s.Aggregations = append(s.Aggregations, a.view(cmp.Or(a.plan.Name(), s.Name), one, current))
		if status.Streaming {
			s.Health.examine(a.plan, a.history.before(current, time.Minute), current)
		}
	}
	for _, w := range c.warnings() {
		s.Warnings = append(s.Warnings, warning{w.At.UnixMilli(), excerpt(w.Text, mostSampleBytes)})
		s.Health.heedWarning(now.Sub(w.At))
	}
	return s
}

func describeInputs(j *job.Job) string {
	first := report.PlaceName(j.Source(), "standard input")
	if more := len(j.Inputs()) - 1; more > 0 {
		return fmt.Sprintf("%s and %d more", first, more)
	}
	return first
}

func (a *aggregation) view(name string, status pipelines.AggregationStatus, current reading) aggregationView {
	return aggregationView{
		Name:        name,
		Window:      term.Message(a.plan.Spec.Window.String()),
		Outputs:     term.Message(english.WordSeries(a.outputs, "and")),
		Read:        status.Read(),
		Ledger:      maps.Collect(status.All()),
		Latest:      current.since(a.history.before(current, 10*time.Second)),
		Recent:      points(a.history.recent),
		Day:         points(append(slices.Clip(a.history.day), current)),
		Rows:        a.rows.view(),
		Corrections: correctionsView{Count: status.Corrections, Latest: slices.Clone(a.corrections.latest)},
		Lateness:    judgeLateness(settingsOf(a.plan), status.Lateness),
	}
}
