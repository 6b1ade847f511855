package oracle

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// history is all that was counted for one key.
type history struct {
	job      Job
	key      []record.Value
	arrivals []arrival
	members  map[span][]Event
}

// draft is a row whose measures are yet to be worked out.
type draft struct {
	*history
	span
	// source is the window whose events the combiners see. In a filled row it is the last that had any.
	source span
}

func (h *history) full(s span) draft { return draft{h, s, s} }

// drafts returns the key's rows, filled as far as the windows that hold latest.
func (h *history) drafts(latest int64) (drafts []draft) {
	spans := slices.SortedFunc(maps.Keys(h.members), compareSpans)
	if h.job.Fill != "" {
		spans = h.job.Window.overlapping(spans[0].end-1, latest)
	}
	var source span
	left := 0
	for _, s := range spans {
		if len(h.members[s]) > 0 {
			drafts = append(drafts, h.full(s))
			source = s
			left = cmp.Or(h.job.FillLimit, 10_000)
		} else if left > 0 {
			drafts = append(drafts, draft{h, s, source})
			left--
		}
	}
	return drafts
}

func (d draft) row() Row {
	events := int64(len(d.members[d.span]))
	r := Row{
		Row:   record.Row{Start: d.start, End: d.end, Events: events, Values: slices.Clone(d.key)},
		slack: make([]float64, len(d.key)),
	}
	for _, text := range d.job.Measures {
		a := d.evaluate(text)
		r.Values = append(r.Values, a.value)
		r.slack = append(r.slack, a.slack)
	}
	return r
}

// before returns the key's events in one window length before the group's window.
func (g group) before() (events []Event) {
	if !g.history.job.Window.hasSteps() {
		return nil
	}
	for _, a := range g.history.arrivals {
		if g.start-(g.end-g.start) <= a.Time && a.Time < g.start {
			events = append(events, a.Event)
		}
	}
	return events
}
