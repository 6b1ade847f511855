package oracle

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/transforms/record"
)

// Shapes names every form of window that a Generator makes.
var Shapes = []string{
	"fixed", "sliding", "session", "cumulative", "global", "fixed offset", "sliding offset", "cumulative offset",
	"session max_length", "fixed zone", "sliding zone", "cumulative zone", "months",
}

// Generator makes jobs and events. The same seed gives the same ones.
type Generator struct{ *rand.Rand }

// Seed returns a generator.
func Seed(seed int) Generator { return Generator{rand.New(rand.NewPCG(uint64(seed), 1))} }

func oneOf[T any](g Generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// Window returns a window of one of the Shapes.
func (g Generator) Window(shape string) Window {
	var kind, option string
	_, _ = fmt.Sscan(shape, &kind, &option) // The option may be absent.
	unit := oneOf[int64](g, 1, 250, 1000, minute, week)
	some := func(most int64) int64 { return unit * (1 + g.Int64N(most)) }
	w := Window{Type: kind}
	switch kind {
	case "fixed":
		w.Size = some(10)
	case "sliding":
		w.Size, w.Every = some(12), some(5)
	case "cumulative":
		w.Every = some(3)
		w.Size = w.Every * (1 + g.Int64N(6))
	case "session":
		w.Gap = some(10)
	case "months":
		return oneOf(g,
			Window{Type: "fixed", SizeMonths: 1 + g.Int64N(3), Zone: "America/New_York"},
			Window{Type: "fixed", SizeMonths: 1, Offset: -6 * hour},
			Window{Type: "sliding", SizeMonths: 3, EveryMonths: 1 + g.Int64N(4), Zone: "Europe/Berlin"},
			Window{Type: "cumulative", SizeMonths: 1, Every: day, Zone: "Europe/Berlin"},
			Window{Type: "cumulative", SizeMonths: 12, EveryMonths: 3})
	}
	switch option {
	case "offset":
		w.Offset = some(20) * oneOf[int64](g, -1, 1)
	case "max_length":
		w.MaxLength = some(25)
	case "zone":
		step := oneOf[int64](g, 15*minute, 40*minute, hour, 2*hour, 6*hour, day, week)
		w = Window{Type: kind, Size: step, Offset: oneOf[int64](g, 0, 0, 150*minute, -6*hour)}
		w.Zone = oneOf(g, "Europe/Berlin", "America/New_York", "America/Havana", "Australia/Adelaide", "Asia/Kathmandu")
		if kind != "fixed" {
			w.Size = step * oneOf[int64](g, 2, 3, 4, 7)
			w.Every = step
		}
		if kind == "sliding" && g.IntN(3) == 0 {
			w.Size += 20 * minute
		} else if kind == "cumulative" && step <= hour && w.Offset%step != 0 {
			w.Offset = 0 // A skipped start would fall between even steps.
		}
	}
	return w
}

// Step is the distance over which a window's rows change.
func (w Window) Step() int64 {
	return cmp.Or(w.Every, w.EveryMonths*30*day, w.Size, w.SizeMonths*30*day, w.Gap, 1000)
}

var awkwardText = []string{
	"a", "b", "", "null", "a\x00", "é", `"quoted"`,
	"a-long-key-that-shares-its-start-1", "a-long-key-that-shares-its-start-2",
}

// Events returns events in random order, over some twenty steps of a window. Many lie on or beside an edge.
func (g Generator) Events(w Window, count, keys int) []Event {
	const steps = 20
	step := w.Step()
	middle := oneOf[int64](g, 0, 1_000_000_000_000) / step * step
	if zone, err := time.LoadLocation(w.Zone); err == nil && w.Zone != "" { // Around a change of the clocks.
		at := time.Date(2015, oneOf(g, time.February, time.August), 1, 0, 0, 0, 0, zone)
		if _, change := at.ZoneBounds(); change.Year() == 2015 {
			at = change
		}
		middle = at.UnixMilli()
	}
	events := make([]Event, count)
	for i := range events {
		t := middle + g.Int64N(steps*step) - steps/2*step
		if near := w.overlapping(t, t); len(near) > 0 && w.Type != "global" && g.IntN(3) == 0 {
			if w.Type == "session" && i > 0 {
				near = w.overlapping(events[i-1].Time, events[i-1].Time)
			}
			t = oneOf(g, near[0].start, near[0].end) - g.Int64N(2)
		}
		events[i] = g.event(t, g.IntN(keys))
	}
	g.Shuffle(count, func(a, b int) { events[a], events[b] = events[b], events[a] })
	return events
}

// Crowd gives some events the key and the millisecond of the one before, and sometimes its very instant.
func (g Generator) Crowd(events []Event) {
	for i := 1; i < len(events); i++ {
		if g.IntN(3) == 0 {
			events[i].Key = events[i-1].Key
			events[i].Time = events[i-1].Time
			events[i].Nanos = oneOf(g, events[i-1].Nanos, 0, 1, 500_000, 999_999)
		}
	}
}

func (g Generator) nullable(v record.Value) record.Value {
	if g.IntN(8) == 0 {
		return record.Value{}
	}
	return v
}

func (g Generator) event(t int64, key int) Event {
	float := oneOf(g, float64(g.IntN(9)-3), float64(g.IntN(2000)-500)/100, g.NormFloat64(), 1e9+g.Float64())
	integer := g.Int64N(7) - 2
	if g.IntN(40) == 0 {
		float = oneOf(g, 1e-40, 1e40, -1e40, 1e16, 1.5e308, -1.5e308)
		integer = oneOf[int64](g, 1<<53+1, math.MaxInt64, math.MinInt64)
	}
	e := Event{
		Time: t, Key: record.StringValue(fmt.Sprint("key", key)), ID: oneOf(g, "", fmt.Sprint("e", g.IntN(30))),
		X: g.nullable(record.FloatValue(float)),
		Y: g.nullable(record.FloatValue(float64(g.IntN(8)-2) * oneOf(g, 1, 0.1))),
		N: g.nullable(record.IntValue(integer)), S: g.nullable(record.StringValue(oneOf(g, awkwardText...))),
		D: g.nullable(record.DecimalValue(udecimal.MustFromInt64(g.Int64N(2000)-500, oneOf[uint8](g, 0, 2, 9)))),
	}
	if key < len(awkwardText) {
		e.Key = g.nullable(record.StringValue(awkwardText[key]))
	}
	return e
}

// Step is some events that arrive together, and then a move of the watermark.
type Step struct {
	Events    []Event
	Watermark int64
}

// Script delivers events roughly in the order of their times, so that some are behind the watermark
// and some are late. Its last watermark closes every window that holds one, except the global window.
func (g Generator) Script(w Window, events []Event) (script []Step) {
	disorder := 1 + g.Int64N(6*w.Step())
	arrival, end := map[Event]int64{}, int64(-record.Forever)
	for _, e := range events {
		arrival[e] = e.Time + g.Int64N(disorder)
		end = max(end, e.Time+1)
		if holding := w.overlapping(e.Time, e.Time); len(holding) > 0 && w.Type != "global" {
			end = max(end, holding[len(holding)-1].end)
		}
	}
	events = slices.Clone(events)
	slices.SortStableFunc(events, func(a, b Event) int { return cmp.Compare(arrival[a], arrival[b]) })
	watermark := int64(-record.Forever)
	most := 2 + len(events)/5
	for len(events) > 0 {
		n, now := min(g.IntN(most), len(events)), arrival[events[0]]
		if n > 0 {
			now = arrival[events[n-1]]
		}
		now -= g.Int64N(disorder)
		if near := w.overlapping(now, now); len(near) > 0 && w.Type != "global" && g.IntN(3) == 0 {
			now = near[0].end - g.Int64N(2)
		}
		watermark = max(watermark, min(now, end))
		script = append(script, Step{events[:n], watermark})
		events = events[n:]
	}
	return append(script, Step{Watermark: end + g.Int64N(3*w.Step())})
}
