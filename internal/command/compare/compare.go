// Package compare measures, on a sample of a job's events, what each choice of
// window, wait and session gap would cost and show.
package compare

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// Report is what Compare found.
type Report struct {
	// Aggregation is empty in a job that has only one. Sample says what was read.
	Aggregation, Sample string
	// Choices starts with the job's own window.
	Choices   []Choice
	Wait, Gap Curve
	Notes     []string

	timeline *timeline
	// corrects says that the job has a late.
	corrects bool
}

// Choice is what one window costs and shows.
type Choice struct {
	Window windows.Window
	// PeakBytes is the most state, as it is stored, that a stream held at once.
	PeakBytes int64
	// Rows were written for the sample. RowsADay is NaN for the global window, and if the sample is too small.
	Rows     int64
	RowsADay float64
	// Overlap is the mean number of windows that an event is in.
	Overlap float64
	// Delay is the mean of the milliseconds from an event to the first finished row that holds it, or NaN.
	Delay float64
	// Cut is the share of bursts that no one window holds whole, or NaN if there are none.
	Cut float64

	// isLowerBound says that state and rows were measured on the earliest events only.
	isLowerBound bool
}

// ErrNoEvents is the error of a sample in which nothing was counted.
var ErrNoEvents = errors.New("the job counts no event of the sample, so there is nothing to compare; " +
	"`mullion check` says what becomes of them")

// Compare measures the job's window and the others or, if there are none, some sensible ones.
func Compare(s *Sample, others []windows.Window) (*Report, error) {
	if len(s.events) == 0 {
		return nil, ErrNoEvents
	}
	for _, key := range s.keys {
		slices.Sort(key.times)
	}
	gaps := s.gaps()
	if len(others) == 0 {
		others = s.alternatives(gaps.gap)
	}
	r := &Report{
		Aggregation: s.Aggregation(), Sample: s.String(), corrects: s.plan.Late > 0,
		Wait: s.waits(), Gap: gaps.Curve, timeline: s.newTimeline(gaps.burstGap),
	}
	bursts := s.bursts(gaps.burstGap)
	if err := r.measure(s, append([]windows.Window{s.plan.Spec.Window}, others...), bursts); err != nil {
		return nil, err
	}
	r.explainSample(s, len(bursts), gaps.burstGap)
	r.explainSettings(s)
	return r, nil
}

// measure adds a choice for each window that the job can have, unless an earlier one is the same.
func (r *Report) measure(s *Sample, candidates []windows.Window, bursts []burst) error {
	inOrder := slices.Clone(s.events)
	slices.SortFunc(inOrder, func(a, b event) int { return cmp.Compare(a.Time, b.Time) })
	isTooSmall := s.isTooSmall()
	seen := map[string]bool{}
	for _, w := range candidates {
		plan, err := s.planFor(w)
		if found, isRefused := errors.AsType[spec.Mistakes](err); isRefused {
			r.note("The window %s is left out, because of %s: %s.", w, found[0].Path, found[0].Message)
			continue
		}
		if err != nil {
			return err
		}
		id := fmt.Sprint(plan.Layout.Gap, plan.Layout.MaxLength, plan.Layout.Grid)
		if seen[id] {
			continue
		}
		seen[id] = true

		placements, err := s.place(plan)
		if err != nil {
			return err
		}
		r.timeline.addWindows(w, plan.Layout.Grid, placements[r.timeline.busiest])
		choice := Choice{Window: w}
		choice.measurePlacements(s, plan, placements, bursts)

		replayed := affordable(plan, inOrder)
		if err := choice.replay(plan, replayed); err != nil {
			return err
		}
		if len(replayed) < len(inOrder) {
			choice.isLowerBound = true
			r.note("State and rows of %s were measured on the earliest %s only, since it writes so many rows.",
				w, count(len(replayed), "event"))
		}
		if isTooSmall {
			choice.RowsADay = math.NaN()
		}
		r.Choices = append(r.Choices, choice)
	}
	return nil
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Report) explainSample(s *Sample, bursts int, burstGap int64) {
	if s.isTooSmall() {
		r.note("The sample is too small to say how many rows a day a window writes, or how many bursts it cuts. "+
			"That takes %d events, not all at one time.", fewestEvents)
		return
	}
	first, last := s.span()
	var longer []string
	for _, c := range r.Choices {
		size, _ := (c.Window.Size + c.Window.Gap).Millis() // Months have no fixed length, and get no note.
		if size > last-first {
			longer = append(longer, c.Window.String())
		}
	}
	if len(longer) > 0 {
		r.note("The sample is shorter than %s, so a stream may hold more state than was measured.",
			english.WordSeries(longer, "and"))
	}
	if bursts == 0 {
		r.note("The sample has no bursts for an edge to cut.")
		return
	}
	r.note("The sample has %s: runs of one key's events less than %s apart. One is cut if no window holds all of it.",
		count(bursts, "burst"), rough(float64(burstGap)))
}

func (r *Report) explainSettings(s *Sample) {
	r.note("Delay is the mean time from an event to its first finished row, with wait: %s.", duration(s.plan.Wait))
	if s.plan.Spec.Wait == "" {
		r.note("The job gives no wait, so a local stream waits longer if its events are delayed by more.")
	}
	if s.plan.Late > 0 {
		r.note("With late: %s, a straggler within that time corrects its row and is not rejected. "+
			"Peak state includes those windows.", duration(s.plan.Late))
	}
	if s.plan.Early > 0 {
		r.note("The running rows of early are left out of every figure.")
	}
}
