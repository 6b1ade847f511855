package compare

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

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
	sampler := must(NewSampler([]*engine.Plan{must(engine.Compile(a, engine.Setting{}))}, DefaultLimit))
	s := sampler.Samples[0]
	if err := sampler.Read(must(read.Open("sample", strings.NewReader(events), s.plan.Query))); err != nil && !errors.Is(err, ErrFull) {
		t.Fatal(err)
	}
	return s
}

func reportOn(t *testing.T, a spec.Aggregation, events string, others ...string) *Report {
	t.Helper()
	var choices []windows.Window
	for _, text := range others {
		choices = append(choices, must(ParseWindow(text)))
	}
	return must(Compare(sampleOf(t, a, events), choices))
}

func at(times ...int) string {
	events := "k,t\n"
	for _, t := range times {
		events += fmt.Sprintf("a,%d\n", t)
	}
	return events
}

func TestFigures(t *testing.T) {
	// Two bursts, of which the second lies across the edge at 600.
	r := reportOn(t, counting("fixed 1m"), at(10, 12, 14, 598, 600, 602), "sliding 1m every 30s", "session 10s", "cumulative 2m every 1m", "sliding 11s every 10m", "global")
	nan := math.NaN()
	for i, want := range [][5]float64{ // Rows, rows a day, overlap, delay in seconds, share cut.
		{3, 3 * 86400 / 660.0, 1, (50 + 48 + 46 + 2 + 60 + 58) / 6.0, 0.5},
		{5, 5 * 86400 / 660.0, 2, (20 + 18 + 16 + 2 + 30 + 28) / 6.0, 0},
		{2, 2 * 86400 / 602.0, 1, (14 + 12 + 10) / 3.0, 0},
		{5, 5 * 86400 / 720.0, 11 / 6.0, (50 + 48 + 46 + 2 + 60 + 58) / 6.0, 0.5},
		{2, 2 * 86400 / 1200.0, 0.5, (1 + 11 + 9) / 3.0, 1},
		{1, nan, 1, nan, 0},
	} {
		c := r.Choices[i]
		if got := [5]float64{float64(c.Rows), c.RowsADay, c.Overlap, c.Delay / second, c.Cut}; fmt.Sprintf("%.3f", got) != fmt.Sprintf("%.3f", want) {
			t.Errorf("%s: got %.3f, want %.3f", c.Window, got, want)
		}
	}
}

func TestPeakStateFollowsWhatIsOpen(t *testing.T) {
	events := "k,t\n"
	for i := range 600 { // A new key each second.
		events += fmt.Sprintf("k%03d,%d\n", i, i)
	}
	r := reportOn(t, counting("fixed 1m"), events, "fixed 10s", "fixed 5m", "sliding 1m every 10s")
	for i, keys := range []float64{60, 10, 300, 60} {
		if share := float64(r.Choices[i].PeakBytes) / float64(r.Choices[0].PeakBytes); math.Abs(share*60/keys-1) > 0.05 {
			t.Errorf("%s holds %.2f times the state of 60 keys, want that of %v", r.Choices[i].Window, share, keys)
		}
	}
}

func TestWaits(t *testing.T) {
	// 59 comes 4 s after its window's end, and 119 comes 20 s after.
	stragglers := at(0, 64, 59, 140, 119, 300, 400, 500, 600, 700)
	c := reportOn(t, counting("fixed 1m"), stragglers).Wait
	if got := fmt.Sprint(c.Points[:7]); got != "[{0 0.2} {1000 0.2} {2000 0.2} {5000 0.1} {10000 0.1} {15000 0.1} {30000 0}]" || c.Best != "30s" || c.Unfounded {
		t.Errorf("got %s and %s, want 30s", got, c.Best)
	}
	forgiving := counting("fixed 1m")
	forgiving.Late = "19s"
	if c := reportOn(t, forgiving, stragglers).Wait; c.Best != "2s" {
		t.Errorf("with late, got %s, want 2s", c.Best)
	}
	for events, want := range map[string]string{at(1, 100, 200): "sorted by time", at(300, 200, 100, 0): "not in order of arrival"} {
		if c := reportOn(t, counting("fixed 1m"), events).Wait; !c.Unfounded || !strings.Contains(c.Advice, want) {
			t.Errorf("got %q, want %q", c.Advice, want)
		}
	}
}

func TestGaps(t *testing.T) {
	var visits, steady []int
	for i := range 100 {
		visits, steady = append(visits, i/5*7200+i%5*20), append(steady, i*60+i%2)
	}
	if c := reportOn(t, counting("fixed 1m"), at(visits...)).Gap; c.Best != "10m" || !strings.Contains(c.Advice, "20 sessions") {
		t.Errorf("visits: got %s: %s", c.Best, c.Advice)
	}
	if c := reportOn(t, counting("fixed 1m"), at(steady...)).Gap; !strings.Contains(c.Advice, "no natural sessions") {
		t.Errorf("a steady pace: got %s: %s", c.Best, c.Advice)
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
		a.Time, a.GroupBy = spec.Time{Field: c.time, Format: c.format}, spec.Keys(c.key)
		r := reportOn(t, a, string(events), "session "+c.gap)
		point := fmt.Sprint(Point{must(windows.Duration(c.gap).Millis()), float64(c.sessions)})
		if r.Choices[0].Rows != c.rows || r.Choices[1].Rows != c.sessions || !strings.Contains(fmt.Sprint(r.Gap.Points), point) || !r.Wait.Unfounded {
			t.Errorf("%s: want %d rows and %d sessions, got\n%s", c.file, c.rows, c.sessions, r)
		}
	}
}

func TestEveryJobHasAlternativesAndAPage(t *testing.T) {
	for _, window := range []string{"fixed 1ms", "fixed 7s", "fixed 1mo", "sliding 1s every 1h", "session 3650d", "cumulative 1d every 1h zone Asia/Tokyo", "global"} {
		for _, events := range []string{at(5), at(-5, 5, 5, 9, 4e9)} {
			a := counting(window)
			if strings.HasPrefix(window, "fixed") {
				a.Fill, a.FillLimit, a.Top = "zero", 3, spec.Top{N: 1, By: "n"}
			}
			r, page := reportOn(t, a, events), &strings.Builder{}
			if err := WriteHTML(page, "job", r); err != nil || len(r.Choices) < 2 || strings.Contains(page.String()+r.String(), "NaN") || strings.Contains(page.String(), "Zgotmpl") {
				t.Errorf("%s: %v\n%s", window, err, r)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	s := sampleOf(t, counting("fixed 1m"), "k,t\n"+strings.Repeat("a,1769860800\n", 2*DefaultLimit))
	if read := s.Tally.Read(); !s.Full || read < DefaultLimit || read > DefaultLimit*5/4 {
		t.Errorf("got %s", s)
	}
	var days []int
	for i := range 100 {
		days = append(days, i*86400)
	}
	s = sampleOf(t, counting("sliding 1d every 1s"), at(days...))
	if got := len(s.affordable(s.plan, s.events)); got != 35 { // The 35th event takes the rows past 3 million.
		t.Errorf("%d events would be replayed, want 35", got)
	}
}

func TestParseWindow(t *testing.T) {
	for _, text := range []string{"global", "fixed 1mo offset -6h zone Europe/Berlin", "sliding 30s every 10s", "session 30m max_length 2h"} {
		if w, err := ParseWindow(text); err != nil || w.String() != text {
			t.Errorf("%q gave %q, %v", text, w, err)
		}
	}
	for text, want := range map[string]string{"": "not a kind", "slidng 1m": `"sliding"`, "sliding 1m": "needs every", "sliding 1m evry 5s": `"every"`, "sliding 1m every": "needs a value", "fixed 5": "not a duration"} {
		if _, err := ParseWindow(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
