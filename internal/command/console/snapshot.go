package console

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/pipelines"
)

// snapshot is all that the page shows. Times are in milliseconds since the epoch.
type snapshot struct {
	Name         string            `json:"name"`
	Input        string            `json:"input"`
	IsStream     bool              `json:"is_stream"`
	Started      int64             `json:"started"`
	Now          int64             `json:"now"`
	Health       health            `json:"health"`
	Aggregations []aggregationView `json:"aggregations"`
	Rejects      rejectsView       `json:"rejects"`
}

type aggregationView struct {
	Name   string           `json:"name"`
	Window string           `json:"window"`
	Read   int64            `json:"read"`
	Ledger map[string]int64 `json:"ledger"`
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
		Input:    term.Message(c.job.Source().Text),
		IsStream: c.job.Source().IsPubSub(),
		Started:  c.started.UnixMilli(),
		Now:      now.UnixMilli(),
		Rejects:  c.rejects.view(term.Message(c.job.Rejected)),
	}
	s.Health = runningHealth(s.IsStream, status)
	for i, a := range c.aggregations {
		one := status.Aggregations[i]
		current := readingOf(one, c.stateBytes, now)
		s.Aggregations = append(s.Aggregations, a.view(cmp.Or(a.plan.Name(), s.Name), one, current))
		if status.Streaming {
			s.Health.examine(a.plan, a.history.before(current, time.Minute), current)
		}
	}
	return s
}

func (a *aggregation) view(name string, status pipelines.AggregationStatus, current reading) aggregationView {
	return aggregationView{
		Name:        name,
		Window:      term.Message(a.plan.Spec.Window.String()),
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
