package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/mullion/mullion/transforms/windows"
)

// atLeast returns how many of the sorted numbers are limit or more.
func atLeast(sorted []int64, limit int64) int {
	i, _ := slices.BinarySearch(sorted, limit)
	return len(sorted) - i
}

// rungs returns the lengths from the rung of low to that of high, and any others that must be among them.
func rungs(low, high int64, others ...int64) []int64 {
	lengths := slices.Concat(ladder[rung(low):rung(max(low, high))+1], others)
	slices.Sort(lengths)
	return slices.Compact(lengths)
}

// waits takes the file's order as that of arrival, with a watermark that trails the latest time by wait.
func (s *Sample) waits() Curve {
	const tolerated = 0.0001
	var overdue []int64 // Any wait up to this rejects the event.
	first, last := s.Span()
	var behind, farBehind int
	for _, e := range s.events {
		overdue = append(overdue, e.Latest-s.plan.FirstEnd(e.Time)-s.plan.Late)
		if e.Latest > e.Time {
			behind++
		}
		if e.Latest-e.Time > (last-first)/4 {
			farBehind++
		}
	}
	slices.Sort(overdue)
	rejected := func(wait int64) float64 { return float64(atLeast(overdue, wait)) / float64(len(overdue)) }
	worst, own := overdue[len(overdue)-1], s.plan.Wait
	c := Curve{Best: duration(own), Unfounded: true}
	for _, wait := range rungs(second, max(worst+1, minute), 0, own) {
		c.Points = append(c.Points, Point{wait, rejected(wait)})
	}
	best := slices.IndexFunc(c.Points, func(p Point) bool { return p.Length > 0 && p.Value <= tolerated })
	switch {
	case s.plan.Layout.Type == windows.TypeGlobal:
		c.Advice = "The global window never closes, so no event is late."
	case behind == 0:
		c.Advice = "The sample is sorted by time, so it shows no stragglers. To choose a wait, compare on events saved as they arrived."
	case farBehind > len(s.events)/10 || best < 0:
		c.Advice = fmt.Sprintf("The sample is evidently not in order of arrival: %s of its events come after a much later one, so these shares say "+
			"nothing about a stream. To choose a wait, compare on events saved as they arrived. Files are counted whole, in any order.",
			percent(float64(farBehind)/float64(len(s.events))))
	default:
		c.Best, c.Unfounded = duration(c.Points[best].Length), false
		c.Advice = fmt.Sprintf("This is the shortest wait that rejects at most %s of the events. It rejects %s; the job's %s rejects %s.",
			percent(tolerated), percent(c.Points[best].Value), duration(own), percent(rejected(own)))
	}
	return c
}

// gapCurve is the number of sessions against the gap.
type gapCurve struct {
	Curve
	// best is the recommended gap, or zero. Events less than burst apart are in one burst.
	best, burst int64
}

func (s *Sample) gaps() (c gapCurve) {
	const clearSplit = 0.75 // Events at random times reach about 0.6.
	var silences []int64
	for _, track := range s.tracks {
		for i := 1; i < len(track.times); i++ {
			if silence := track.times[i] - track.times[i-1]; silence > 0 {
				silences = append(silences, silence)
			}
		}
	}
	if len(silences) == 0 {
		c.Advice = "No key has events at two different times, so every gap gives the same sessions."
		return c
	}
	slices.Sort(silences)
	sessions := func(gap int64) int { return len(s.tracks) + atLeast(silences, gap) }
	if gap, clarity := split(silences); clarity >= clearSplit {
		c.best, c.burst = gap, gap
		c.Advice = fmt.Sprintf("A key's silences fall into short and long ones, and this gap parts them best. It gives %s.", count(sessions(gap), "session"))
	} else {
		c.best, c.burst = ladder[rung(silences[len(silences)*9/10]+1)], silences[len(silences)/2]
		c.Advice = fmt.Sprintf("The silences do not fall into short and long ones, so the sample has no natural sessions. "+
			"This gap outlasts nine silences in ten, and gives %s.", count(sessions(c.best), "session"))
	}
	c.Best = duration(c.best)
	marked := []int64{c.best}
	if own := s.plan.Layout.Gap; own > 0 {
		marked = append(marked, own)
	}
	for _, gap := range rungs(silences[len(silences)/20]/2, silences[len(silences)-1]+1, marked...) {
		c.Points = append(c.Points, Point{gap, float64(sessions(gap))})
	}
	return c
}

// split is Otsu's method on the logarithms of sorted silences. It returns the length that parts them
// best, and the share of their variance that lies between the two parts.
func split(silences []int64) (gap int64, clarity float64) {
	n := float64(len(silences))
	sums, squares := []float64{0}, 0.0
	for i, silence := range silences {
		x := math.Log(float64(silence) / float64(silences[0]))
		sums, squares = append(sums, sums[i]+x), squares+x*x
	}
	total := sums[len(silences)]
	var equals []int64
	for _, length := range ladder {
		short := len(silences) - atLeast(silences, length)
		if short == 0 || short == len(silences) {
			continue
		}
		k := float64(short)
		apart := (total-sums[short])/(n-k) - sums[short]/k
		if share := k * (n - k) / n * apart * apart / (squares - total*total/n); apart < math.Ln2/2 || share < clarity {
			continue // Jitter around a steady pace is not a split.
		} else if share > clarity {
			clarity, equals = share, nil
		}
		equals = append(equals, length)
	}
	if len(equals) == 0 {
		return 0, 0
	}
	return equals[len(equals)/2], clarity // The middle of an empty valley is the safest place in it.
}

// burst is a run of two or more of a track's times, by their positions.
type burst struct{ track, first, last int }

func (s *Sample) bursts(within int64) (bursts []burst) {
	for i := range s.tracks {
		bursts = append(bursts, s.burstsOf(i, within)...)
	}
	return bursts
}

func (s *Sample) burstsOf(track int, within int64) (bursts []burst) {
	times := s.tracks[track].times
	for first, last := 0, 0; first < len(times); first = last + 1 {
		for last = first; last+1 < len(times) && times[last+1]-times[last] < within; {
			last++
		}
		if last > first {
			bursts = append(bursts, burst{track, first, last})
		}
	}
	return bursts
}
