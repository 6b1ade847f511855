package compare

import (
	"fmt"
	"slices"

	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/transforms/windows"
)

// waits takes the file's order as that of arrival, with a watermark that trails the latest time by wait.
func (s *Sample) waits() Curve {
	const (
		tolerated = 0.0001
		remedy    = " To choose a wait, compare on events saved as they arrived."
	)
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

	var overdue []int64 // Any wait up to this rejects the event.
	for _, e := range s.events {
		overdue = append(overdue, e.Latest-s.plan.FirstEnd(e.Time)-s.plan.Late)
	}
	slices.Sort(overdue)
	rejected := func(wait int64) float64 { return float64(atLeast(overdue, wait)) / float64(len(overdue)) }
	worst, own := overdue[len(overdue)-1], s.plan.Wait
	var points []Point
	for _, wait := range roundLengthsBetween(length.Second, max(worst+1, length.Minute), 0, own) {
		points = append(points, Point{wait, rejected(wait)})
	}
	i := slices.IndexFunc(points, func(p Point) bool { return p.Length > 0 && p.Value <= tolerated })
	if i < 0 {
		longest := points[len(points)-1]
		return Curve{Advice: fmt.Sprintf("Even a wait of %s would reject %s of the events, so check their times.",
			duration(longest.Length), percent(longest.Value))}
	}
	advice := fmt.Sprintf("This is the shortest wait that rejects at most %s of the events. "+
		"It rejects %s; the job's %s rejects %s.",
		percent(tolerated), percent(points[i].Value), duration(own), percent(rejected(own)))
	return Curve{Points: points, Verdict: "Recommended", Best: duration(points[i].Length), Advice: advice}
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
