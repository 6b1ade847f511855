package compare

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// march2 is 2026-03-02T00:00:00Z in seconds.
const march2 = 1772409600

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// counting counts by k, with times in t as seconds.
func counting(window string) spec.Aggregation {
	return spec.Aggregation{
		Time: spec.Time{Field: "t", Format: "unix_s"}, Window: must(ParseWindow(window)), Wait: "0s",
		GroupBy: spec.Keys("k"), Measures: []spec.Column{{Name: "n", Expr: "count()"}},
	}
}

func sampleOf(t *testing.T, a spec.Aggregation, events string) *Sample {
	t.Helper()
	plan := must(engine.Compile(a, engine.Setting{}))
	sampler := must(NewSampler([]*engine.Plan{plan}, DefaultLimit))
	err := sampler.Read(must(read.Open("sample", strings.NewReader(events), plan.Query)))
	if err != nil && !errors.Is(err, ErrFull) {
		t.Fatal(err)
	}
	return sampler.Samples[0]
}

func reportOn(t *testing.T, a spec.Aggregation, events string, others ...string) *Report {
	t.Helper()
	var choices []windows.Window
	for _, text := range others {
		choices = append(choices, must(ParseWindow(text)))
	}
	return must(Compare(sampleOf(t, a, events), choices))
}

func eventLine(key string, seconds int) string {
	return fmt.Sprintf("{\"k\":%q,\"t\":%d}\n", key, seconds)
}

// at returns an event of one key for each time.
func at(times ...int) string {
	var events strings.Builder
	for _, t := range times {
		events.WriteString(eventLine("a", t))
	}
	return events.String()
}

// every returns n times that are step apart.
func every(step, from, n int) (times []int) {
	for i := range n {
		times = append(times, from+i*step)
	}
	return times
}

// spaced returns n times, with the seconds that silence gives between them.
func spaced(from, n int, silence func() float64) (times []int) {
	for range n {
		from += int(silence())
		times = append(times, from)
	}
	return times
}

// clicks returns two days of visits by each user, in order of arrival. A few events are delayed by some seconds.
func clicks(users ...string) string {
	type click struct {
		line    string
		arrival int
	}
	random := rand.New(rand.NewPCG(3, 4))
	around := func(mean float64) int { return int(random.ExpFloat64() * mean) }
	var all []click
	for _, user := range users {
		for t := around(7200); t < 2*86400; t += 1200 + around(9000) {
			for range 2 + around(8) {
				t += 1 + around(70)
				delay := around(2)
				if random.IntN(5) == 0 {
					delay = around(25)
				}
				all = append(all, click{eventLine(user, march2+t), t + delay})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b click) int { return cmp.Compare(a.arrival, b.arrival) })
	var events strings.Builder
	for _, c := range all {
		events.WriteString(c.line)
	}
	return events.String()
}

// weather returns 100 days of hourly readings from each of three stations in turn, with 45 dropouts among them.
func weather() string {
	var events strings.Builder
	for _, station := range []string{"north", "south", "west"} {
		t := march2
		for i := 1; i < 2400; i++ {
			t += 3600
			if i%150 == 0 {
				t += 3600 * (1 + i/150%4)
			}
			events.WriteString(eventLine(station, t))
		}
	}
	return events.String()
}
