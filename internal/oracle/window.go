package oracle

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/windows"
)

const (
	minute = 60_000
	hour   = 60 * minute
	day    = 24 * hour
	week   = 7 * day
)

// Window is a job's window, in milliseconds. With a Zone, its lengths are whole minutes.
type Window struct {
	// Type is fixed, sliding, cumulative, session or global.
	Type                                string
	Size, Every, Gap, MaxLength, Offset int64
	// SizeMonths and EveryMonths stand in for Size and Every.
	SizeMonths, EveryMonths int64
	Zone                    string
}

func (w Window) spec() windows.Window {
	return windows.Window{
		Type: w.Type, Size: duration(w.Size, w.SizeMonths), Every: duration(w.Every, w.EveryMonths), Zone: w.Zone,
		Gap: duration(w.Gap, 0), MaxLength: duration(w.MaxLength, 0), Offset: duration(w.Offset, 0),
	}
}

func duration(millis, months int64) windows.Duration {
	if months != 0 {
		return windows.Duration(fmt.Sprint(months, "mo"))
	} else if millis != 0 {
		return windows.Duration(fmt.Sprint(millis, "ms"))
	}
	return ""
}

// hasSteps reports whether each window has one before it.
func (w Window) hasSteps() bool { return w.Type != "session" && w.Type != "global" }

type span struct{ start, end int64 }

func compareSpans(a, b span) int {
	return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end))
}

// assign returns the windows of one key's events, and the events in each.
func (w Window) assign(arrivals []arrival) map[span][]Event {
	members := map[span][]Event{}
	if w.Type != "session" {
		for _, a := range arrivals {
			for _, s := range w.overlapping(a.Time, a.Time) {
				if s.end > a.expired {
					members[s] = append(members[s], a.Event)
				}
			}
		}
		return members
	}
	var events []Event
	for _, a := range arrivals {
		events = append(events, a.Event)
	}
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.Time, b.Time) })
	for len(events) > 0 {
		n := 1
		for n < len(events) && events[n].Time < w.session(events[0].Time, events[n-1].Time).end {
			n++
		}
		members[w.session(events[0].Time, events[n-1].Time)] = events[:n]
		events = events[n:]
	}
	return members
}

func (w Window) session(first, last int64) span {
	if w.MaxLength != 0 {
		return span{first, min(last+w.Gap, first+w.MaxLength)}
	}
	return span{first, last + w.Gap}
}

// overlapping returns, in order, the windows that hold any instant from first to last.
func (w Window) overlapping(first, last int64) (spans []span) {
	size, every := length{w.SizeMonths, w.Size}, length{w.EveryMonths, w.Every}
	switch w.Type {
	case "global":
		return []span{{-record.Forever, record.Forever}}
	case "session":
		return []span{w.session(first, last)}
	case "fixed":
		return w.series(size, size, size, first, last)
	case "sliding":
		return w.series(size, every, every, first, last)
	}
	for _, period := range w.series(size, size, size, first, last) {
		for _, step := range w.series(every, every, size, max(first, period.start), period.end-1) {
			spans = append(spans, span{period.start, step.end})
		}
	}
	return spans
}

type length struct{ months, millis int64 }

// series returns the windows of a size that start at each multiple of every
// and hold any instant from first to last. They start on a Monday if cycle is whole weeks.
func (w Window) series(size, every, cycle length, first, last int64) (spans []span) {
	origin := time.UnixMilli(w.Offset).UTC()
	if cycle.months == 0 && cycle.millis%week == 0 {
		origin = time.Date(1970, time.January, 5, 0, 0, 0, 0, time.UTC).Add(time.Duration(w.Offset) * time.Millisecond)
	}
	even := every.months == 0 && hour%every.millis == 0
	edge := func(months, millis int64) int64 {
		month := time.Date(1970, time.Month(1+months), 1, 0, 0, 0, 0, time.UTC)
		clock := month.UnixMilli() + origin.UnixMilli() + millis
		if even {
			return clock - ahead(w.Zone, last)
		}
		return reached(w.Zone, clock)
	}
	// Start from a window that is surely too late, and walk back.
	i := (last + ahead(w.Zone, last) - origin.UnixMilli()) / (every.millis + every.months*2_629_746_000)
	for i += 2; edge(i*every.months, i*every.millis) <= last; {
		i++
	}
	for ; ; i-- {
		s := span{edge(i*every.months, i*every.millis), edge(i*every.months+size.months, i*every.millis+size.millis)}
		if s.end <= first {
			slices.Reverse(spans)
			return spans
		}
		if s.start <= last && s.start < s.end {
			spans = append(spans, s)
		}
	}
}

var zones, instants sync.Map

// ahead returns how far a zone's clock is ahead of UTC at the instant t.
func ahead(zone string, t int64) int64 {
	if zone == "" {
		return 0
	}
	location, known := zones.Load(zone)
	if !known {
		var err error
		location, err = time.LoadLocation(zone)
		if err != nil {
			panic(err)
		}
		zones.Store(zone, location)
	}
	l := time.UnixMilli(t).In(location.(*time.Location))
	shown := time.Date(l.Year(), l.Month(), l.Day(), l.Hour(), l.Minute(), l.Second(), l.Nanosecond(), time.UTC)
	return shown.UnixMilli() - t
}

// reached watches a zone's clock, minute by minute, and returns the first instant at which it shows clock or later.
func reached(zone string, clock int64) int64 {
	if zone == "" {
		return clock
	}
	type reading struct {
		zone  string
		clock int64
	}
	if t, known := instants.Load(reading{zone, clock}); known {
		return t.(int64)
	}
	t := clock - ahead(zone, clock) - 2*hour
	for t+ahead(zone, t) < clock {
		t += minute
	}
	instants.Store(reading{zone, clock}, t)
	return t
}
