package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/mullion/mullion/internal/length"
)

// gapCurve is the number of sessions against the gap.
type gapCurve struct {
	Curve
	// gap is Best in milliseconds, or zero. Events less than burstGap apart are in one burst.
	gap, burstGap int64
}

func (s *Sample) gaps() (c gapCurve) {
	const fewestSilences = 10
	silences := s.silences()
	switch {
	case s.isTooSmall():
		c.Advice = "The sample is too small to say whether it has natural sessions."
		return c
	case len(silences) < fewestSilences:
		c.Advice = "Too few keys have events at different times to say whether the sample has natural sessions."
		return c
	}

	sessions := func(gap int64) int { return len(s.keys) + atLeast(silences, gap) }
	gap, whyNot := naturalGap(silences)
	if whyNot == "" {
		c.gap, c.burstGap = gap, gap
		c.Verdict = "Recommended"
		c.Advice = fmt.Sprintf("A key's silences fall into short and long ones, and this gap parts them best. "+
			"It gives %s.", count(sessions(gap), "session"))
	} else {
		c.gap = roundUp(silences[len(silences)*9/10] + 1)
		c.burstGap = silences[len(silences)/2] / 2 // Jitter around a steady pace is no burst.
		c.Verdict = "If you need sessions, try"
		c.Advice = fmt.Sprintf("The sample has no natural sessions: %s. This gap outlasts nine silences in ten, "+
			"and gives %s.", whyNot, count(sessions(c.gap), "session"))
	}
	c.Best = duration(c.gap)

	marked := []int64{c.gap}
	if own := s.plan.Layout.Gap; own > 0 {
		marked = append(marked, own)
	}
	for _, gap := range roundLengthsBetween(silences[len(silences)/20]/2, silences[len(silences)-1]+1, marked...) {
		c.Points = append(c.Points, Point{gap, float64(sessions(gap))})
	}
	return c
}

// silences returns the lengths of time between each key's events, shortest first.
func (s *Sample) silences() (silences []int64) {
	for _, key := range s.keys {
		for i := 1; i < len(key.times); i++ {
			if silence := key.times[i] - key.times[i-1]; silence > 0 {
				silences = append(silences, silence)
			}
		}
	}
	slices.Sort(silences)
	return silences
}

// naturalGap returns the gap that parts sessions in sorted silences, or why there is none.
func naturalGap(silences []int64) (gap int64, whyNot string) {
	const (
		leastSeparation = 3.5
		leastIdleShare  = 0.2
		fewestBreaks    = 5
	)
	gap, separation := partSilences(silences)
	if separation < leastSeparation {
		return 0, "its silences do not fall into short and long ones"
	}
	// Steady readings with a few dropouts part just as clearly, but their keys are seldom idle.
	var idle, total float64
	for _, silence := range silences {
		total += float64(silence)
		if silence >= gap {
			idle += float64(silence)
		}
	}
	if atLeast(silences, gap) < fewestBreaks || idle/total < leastIdleShare {
		return 0, "its events keep coming, with only rare breaks"
	}
	return gap, ""
}

// partSilences returns the round length that best parts sorted silences into short and long ones, by minimum-error
// thresholding on their logarithms. Unlike Otsu's method, that finds the long ones however rare they are.
// The separation is the distance between the parts' means, in standard deviations.
func partSilences(silences []int64) (gap int64, separation float64) {
	n := len(silences)
	logs := sumLogarithms(silences)
	leastError := math.Inf(1)
	var best []int64
	for _, candidate := range length.Ladder {
		k := n - atLeast(silences, candidate)
		if k < n/3 || k == n { // With fewer short ones, most sessions would be a single event.
			continue
		}
		short, long := logs.fit(0, k), logs.fit(k, n)
		fitError := short.error() + long.error()
		if fitError < leastError {
			leastError, best = fitError, nil
			separation = (long.mean - short.mean) / math.Sqrt((short.variance+long.variance)/2)
		}
		if fitError == leastError {
			best = append(best, candidate)
		}
	}
	if len(best) == 0 {
		return 0, 0
	}
	return best[len(best)/2], separation // The middle of an empty valley is the safest place in it.
}

// runningSums has, at i, the sum of the first i numbers and that of their squares.
type runningSums []struct{ sum, squares float64 }

func sumLogarithms(numbers []int64) runningSums {
	sums := make(runningSums, len(numbers)+1)
	for i, number := range numbers {
		x := math.Log(float64(number))
		sums[i+1].sum = sums[i].sum + x
		sums[i+1].squares = sums[i].squares + x*x
	}
	return sums
}

// normal is a normal distribution that stands for a share of some numbers.
type normal struct{ share, mean, variance float64 }

func (r runningSums) fit(from, to int) normal {
	const blur = math.Ln2 / 2 // Without it, an exact pace and a missed beat would be infinitely far apart.
	n := float64(to - from)
	mean := (r[to].sum - r[from].sum) / n
	variance := (r[to].squares-r[from].squares)/n - mean*mean
	return normal{share: n / float64(len(r)-1), mean: mean, variance: variance + blur*blur}
}

func (d normal) error() float64 { return d.share * math.Log(math.Sqrt(d.variance)/d.share) }

// burst is a run of two or more of a key's times, by their positions.
type burst struct{ key, first, last int }

func (s *Sample) bursts(gap int64) (bursts []burst) {
	for key := range s.keys {
		bursts = append(bursts, s.burstsOf(key, gap)...)
	}
	return bursts
}

func (s *Sample) burstsOf(key int, gap int64) (bursts []burst) {
	times := s.keys[key].times
	first := 0
	for i := range times {
		if i+1 < len(times) && times[i+1]-times[i] < gap {
			continue
		}
		if i > first {
			bursts = append(bursts, burst{key, first, i})
		}
		first = i + 1
	}
	return bursts
}
