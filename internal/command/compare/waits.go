package compare

import (
	"fmt"
	"slices"

	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/transforms/windows"
)

// waits takes the file's order as that of arrival, with a watermark that trails the latest time by wait.
func (s *Sample) waits() Curve {
	const remedy = " To choose a wait, compare on events saved as they arrived."
	behind, farBehind := s.disorder()
	switch {
	case s.plan.Layout.Type == windows.TypeGlobal:
		return Curve{Advice: "The global window never closes, so no event is late."}
	case s.isTooSmall():
		return Curve{Advice: "The sample is too small to say what wait it needs."}
	case behind == 0:
		return Curve{Advice: "The sample is sorted by time, so it shows no stragglers." + remedy}
	case farBehind > 0.1:
		return Curve{Advice: fmt.Sprintf("The sample is not in order of arrival: %s of its events come after a "+
			"much later one. A run over files counts them all, in any order.", percent(farBehind)) + remedy}
	}

	return s.recommendWait()
}

// recommendWait plots the events that miss their window's first row. With no late, those are the ones rejected.
func (s *Sample) recommendWait() Curve {
	const mostRejected, mostMissed = 0.0001, 0.01
	var overdue []int64 // With any wait up to this, the event misses its first row.
	for _, e := range s.events {
		overdue = append(overdue, e.Latest-s.plan.FirstEnd(e.Time))
	}
	slices.Sort(overdue)
	missed := func(wait int64) float64 { return float64(atLeast(overdue, wait)) / float64(len(overdue)) }
	rejected := func(wait int64) float64 { return missed(wait + s.plan.Late) }
	worst, own := overdue[len(overdue)-1], s.plan.Wait
	var points []Point
	for _, wait := range roundLengthsBetween(length.Second, max(worst+1, length.Minute), 0, own) {
		points = append(points, Point{wait, missed(wait)})
	}
	i := slices.IndexFunc(points, func(p Point) bool {
		return p.Length > 0 && p.Value <= mostMissed && rejected(p.Length) <= mostRejected
	})
	if i < 0 {
		longest := points[len(points)-1].Length
		return Curve{Advice: fmt.Sprintf("Even a wait of %s would reject %s of the events, so check their times.",
			duration(longest), percent(rejected(longest)))}
	}
	best := points[i].Length
	advice := fmt.Sprintf("This is the shortest wait that rejects at most %s of the events. "+
		"It rejects %s; the job's %s rejects %s.",
		percent(mostRejected), percent(rejected(best)), duration(own), percent(rejected(own)))
	if s.plan.Late > 0 {
		advice = fmt.Sprintf("This is the shortest wait at which at most %s of the events miss their first row, and "+
			"at most %s are rejected. With the job's %s, %s miss it and %s are rejected.",
			percent(mostMissed), percent(mostRejected), duration(own), percent(missed(own)), percent(rejected(own)))
	}
	return Curve{Points: points, Verdict: "Recommended", Best: duration(best), Advice: advice}
}

// disorder returns the share of events that come after a later one, and the share that do so by a quarter of the
// sample's span. That span leaves out the outermost times, since one stray would stretch it.
func (s *Sample) disorder() (behind, farBehind float64) {
	times := make([]int64, len(s.events))
	for i, e := range s.events {
		times[i] = e.Time
	}
	slices.Sort(times)
	outermost := len(times) / 100
	span := times[len(times)-1-outermost] - times[outermost]
	for _, e := range s.events {
		if e.Latest > e.Time {
			behind++
		}
		if e.Latest-e.Time > span/4 {
			farBehind++
		}
	}
	return behind / float64(len(times)), farBehind / float64(len(times))
}
