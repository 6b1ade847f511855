package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

func TestFigures(t *testing.T) {
	// Each of five keys has two bursts, of which the second lies across the edge at 600.
	var events string
	for _, key := range []string{"a", "b", "c", "d", "e"} {
		for _, at := range []int{10, 12, 14, 598, 600, 602} {
			events += eventLine(key, at)
		}
	}
	r := reportOn(t, counting("fixed 1m"), events,
		"sliding 1m every 30s", "session 10s", "cumulative 2m every 1m", "sliding 11s every 10m", "global")
	nan := math.NaN()
	for i, want := range [][5]float64{ // Rows, rows a day, overlap, delay in seconds, share cut.
		{15, 15 * 86400 / 660.0, 1, (50 + 48 + 46 + 2 + 60 + 58) / 6.0, 0.5},
		{25, 25 * 86400 / 660.0, 2, (20 + 18 + 16 + 2 + 30 + 28) / 6.0, 0},
		{10, 10 * 86400 / 602.0, 1, (14 + 12 + 10) / 3.0, 0},
		{25, 25 * 86400 / 720.0, 11 / 6.0, (50 + 48 + 46 + 2 + 60 + 58) / 6.0, 0.5},
		{10, 10 * 86400 / 1200.0, 0.5, (1 + 11 + 9) / 3.0, 1},
		{5, nan, 1, nan, 0},
	} {
		c := r.Choices[i]
		got := [5]float64{float64(c.Rows), c.RowsADay, c.Overlap, c.Delay / length.Second, c.Cut}
		if fmt.Sprintf("%.3f", got) != fmt.Sprintf("%.3f", want) {
			t.Errorf("%s: got %.3f, want %.3f", c.Window, got, want)
		}
	}
}

func TestPeakStateFollowsWhatIsOpen(t *testing.T) {
	var events string
	for i := range 600 { // A new key each second.
		events += eventLine(fmt.Sprintf("k%03d", i), i)
	}
	r := reportOn(t, counting("fixed 1m"), events, "fixed 10s", "fixed 5m", "sliding 1m every 10s")
	for i, keys := range []float64{60, 10, 300, 60} {
		share := float64(r.Choices[i].PeakBytes) / float64(r.Choices[0].PeakBytes)
		if math.Abs(share*60/keys-1) > 0.05 {
			t.Errorf("%s holds %.2f times the state of 60 keys, want that of %v", r.Choices[i].Window, share, keys)
		}
	}
}

func TestWaits(t *testing.T) {
	// 59 comes 4 s after its window's end, and 119 comes 20 s after.
	stragglers := at(0, 64, 59, 140, 119) + at(every(100, 300, 15)...)
	c := reportOn(t, counting("fixed 1m"), stragglers).Wait
	want := []Point{{0, 0.1}, {1000, 0.1}, {2000, 0.1}, {5000, 0.05}, {10000, 0.05}, {15000, 0.05}, {30000, 0}}
	if !slices.Equal(c.Points[:7], want) || c.Best != "30s" {
		t.Errorf("got %v and %s, want %v and 30s", c.Points, c.Best, want)
	}
	forgiving := counting("fixed 1m")
	forgiving.Late = "1h"
	r := reportOn(t, forgiving, stragglers)
	if !slices.Equal(r.Wait.Points[:7], want) || r.Wait.Best != "30s" || !strings.Contains(r.String(), "│ stragglers") {
		t.Errorf("a late that rejects nothing must not flatten the curve; got\n%s", r)
	}
	forgiving.Late = "19s"
	if c := reportOn(t, forgiving, stragglers+at(every(10, 2000, 200)...)).Wait; c.Best != "2s" {
		t.Errorf("with under 1%% of stragglers, got %s, want the 2s that with late rejects none", c.Best)
	}
}

func TestASampleThatSaysNothingOfStragglersHasNoWaitCurve(t *testing.T) {
	for name, c := range map[string]struct{ window, events, want string }{
		"sorted by time":         {"fixed 1m", at(every(10, 0, 30)...), "sorted by time"},
		"newest first":           {"fixed 1m", at(every(-10, 300, 30)...), "not in order of arrival"},
		"sorted by key":          {"fixed 1d", weather(), "not in order of arrival"},
		"by key, with one stray": {"fixed 1d", at(0) + weather(), "not in order of arrival"},
		"in order, with a stray": {"fixed 1m", at(every(10, march2, 200)...) + at(0), "check their times"},
		"the global window":      {"global", clicks("a"), "never closes"},
	} {
		r := reportOn(t, counting(c.window), c.events, c.window)
		hasCurve := strings.Contains(r.String(), "│ wait") || strings.Contains(pageOf(r), "<code>wait")
		if hasCurve || !strings.Contains(r.Wait.Advice, c.want) {
			t.Errorf("%s: want no curve and %q, got\n%s", name, c.want, r)
		}
	}
}

func TestNaturalSessions(t *testing.T) {
	var visits, workdays []int
	for i := range 20 {
		visits = append(visits, every(20, i*7200, 5)...)
		workdays = append(workdays, every(300, i*86400, 12*12)...)
	}
	random := rand.New(rand.NewPCG(1, 2))
	var games []int
	for i := range 20 {
		games = append(games, spaced(i*86400, 100, func() float64 { return 30 * random.ExpFloat64() })...)
	}
	for name, times := range map[string][]int{"visits": visits, "workdays": workdays, "long, uneven games": games} {
		c := reportOn(t, counting("fixed 1h"), at(times...), "fixed 1h").Gap
		if c.Verdict != "Recommended" || !strings.Contains(c.Advice, "gives 20 sessions") {
			t.Errorf("%s: %s %s: %s", name, c.Verdict, c.Best, c.Advice)
		}
	}
	if c := reportOn(t, counting("fixed 1h"), at(visits...), "fixed 1h").Gap; c.Best != "10m" {
		t.Errorf("between 20s and 2h, got %s, want 10m", c.Best)
	}
}

func TestRandomTimesHaveNoNaturalSessions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, silence := range map[string]func() float64{
		"exponential":      func() float64 { return 300 * random.ExpFloat64() },
		"log-normal":       func() float64 { return 300 * math.Exp(2*random.NormFloat64()) },
		"a third are lost": func() float64 { return 60 * math.Ceil(random.ExpFloat64()) },
	} {
		for _, n := range []int{100, 1000, 5000} {
			c := sampleOf(t, counting("fixed 1h"), at(spaced(0, n, silence)...)).gaps()
			if !strings.Contains(c.Advice, "no natural sessions") {
				t.Errorf("%s, %d events: %s %s: %s", name, n, c.Verdict, c.Best, c.Advice)
			}
		}
	}
}

func TestSteadyReadingsHaveNoSessionsOrBursts(t *testing.T) {
	var jittery []int
	for i := range 100 {
		jittery = append(jittery, i*60+i%3)
	}
	var outages []int
	for i := range 10 {
		outages = append(outages, every(60, i*86400, 23*60)...)
	}
	for name, events := range map[string]string{
		"jitter":          at(jittery...),
		"dropouts":        weather(),
		"rare outages":    at(outages...),
		"one long outage": at(every(60, 0, 100)...) + at(every(60, 86400, 100)...),
	} {
		r := reportOn(t, counting("fixed 1d"), events, "fixed 1d")
		if r.Gap.Verdict == "Recommended" || !strings.Contains(r.Gap.Advice, "no natural sessions") {
			t.Errorf("%s: %s %s: %s", name, r.Gap.Verdict, r.Gap.Best, r.Gap.Advice)
		}
		if cut := r.Choices[0].Cut; !math.IsNaN(cut) {
			t.Errorf("%s: %s of bursts are cut", name, percent(cut))
		}
	}
}

func TestNothingIsInferredFromATinySample(t *testing.T) {
	for name, events := range map[string]string{
		"one event":       at(march2),
		"a few":           at(10, 14, 12, 598, 600, 602),
		"all at one time": at(every(0, march2, 100)...),
	} {
		r := reportOn(t, counting("fixed 10s"), events)
		for _, c := range r.Choices {
			if !math.IsNaN(c.RowsADay) || !math.IsNaN(c.Cut) {
				t.Errorf("%s: %s has %v rows a day, and cuts %v", name, c.Window, c.RowsADay, c.Cut)
			}
		}
		if len(r.Wait.Points)+len(r.Gap.Points) > 0 || !strings.Contains(r.Notes[0], "too small to say") {
			t.Errorf("%s: got\n%s", name, r)
		}
	}
	if page := pageOf(reportOn(t, counting("fixed 10s"), at(march2))); strings.Contains(page, "busy stretch") {
		t.Error("one event is called a busy stretch")
	}
}

func TestKnownAnswers(t *testing.T) {
	for _, c := range []struct {
		file, time, format, key, window, gap string
		rows, sessions                       int64
	}{
		{"nab_traffic_speed.csv", "timestamp", "", "sensor", "fixed 1h", "10m", 797, 1540},
		{"usgs_earthquakes_2018.jsonl", "properties.time", "unix_ms", "properties.net", "fixed 1h", "30m", 850, 776},
		{"nyc_weather_2013.csv", "time_hour", "", "origin", "fixed 1d zone America/New_York", "1h", 1092, 26115},
	} {
		events, err := os.ReadFile("../../../../shared/data/" + c.file)
		if err != nil {
			t.Skip(err)
		}
		a := counting(c.window)
		a.Time = spec.Time{Field: c.time, Format: c.format}
		a.GroupBy = spec.Keys(c.key)
		r := reportOn(t, a, string(events), "session "+c.gap)
		point := Point{must(windows.Duration(c.gap).Millis()), float64(c.sessions)}
		if r.Choices[0].Rows != c.rows || r.Choices[1].Rows != c.sessions || !slices.Contains(r.Gap.Points, point) {
			t.Errorf("%s: want %d rows and %d sessions, got\n%s", c.file, c.rows, c.sessions, r)
		}
		if len(r.Wait.Points) > 0 || !strings.Contains(r.Gap.Advice, "no natural sessions") {
			t.Errorf("%s: want no wait curve and no natural sessions, got\n%s", c.file, r)
		}
	}
}

func TestEveryJobHasAlternativesAndAPage(t *testing.T) {
	for _, window := range []string{
		"fixed 1ms", "fixed 7s", "fixed 1mo", "sliding 1s every 1h", "session 3650d",
		"cumulative 1d every 1h zone Asia/Tokyo", "global",
	} {
		for _, events := range []string{at(5), at(-5, 5, 5, 9, 4e9), at(every(7, -70, 30)...)} {
			a := counting(window)
			if strings.HasPrefix(window, "fixed") {
				a.Fill, a.FillLimit = "zero", 3
				a.Top = spec.Top{N: 1, By: "n"}
			}
			r := reportOn(t, a, events)
			both := pageOf(r) + r.String()
			if len(r.Choices) < 2 || strings.Contains(both, "NaN") || strings.Contains(both, "Zgotmpl") {
				t.Errorf("%s:\n%s", window, r)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	s := sampleOf(t, counting("fixed 1m"), strings.Repeat(at(march2), 2*DefaultLimit))
	if read := s.Tally.Read(); !s.Full || read < DefaultLimit || read > DefaultLimit*5/4 {
		t.Errorf("got %s", s)
	}
	s = sampleOf(t, counting("sliding 1d every 1s"), at(every(86400, 0, 100)...))
	if got := len(affordable(s.plan, s.events)); got != 35 { // The 35th event takes the rows past 3 million.
		t.Errorf("%d events would be replayed, want 35", got)
	}
}

func TestParseWindow(t *testing.T) {
	for _, text := range []string{
		"global", "fixed 1mo offset -6h zone Europe/Berlin", "sliding 30s every 10s", "session 30m max_length 2h",
	} {
		if w, err := ParseWindow(text); err != nil || w.String() != text {
			t.Errorf("%q gave %q, %v", text, w, err)
		}
	}
	for text, want := range map[string]string{
		"":                   "not a kind",
		"slidng 1m":          `"sliding"`,
		"sliding 1m":         "needs every",
		"sliding 1m evry 5s": `"every"`,
		"sliding 1m every":   "needs a value",
		"fixed 5":            "not a duration",
	} {
		if _, err := ParseWindow(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
