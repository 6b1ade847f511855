package layout

import (
	"time"

	"github.com/mullion/mullion/internal/length"
)

// ruler marks time at even steps of a zone's clock or calendar.
type ruler struct {
	step   length.Length
	offset int64
	zone   *time.Location
}

// ignoreShifts makes short steps run evenly through a change of the clocks, where the
// change is a whole number of steps. Otherwise the repeated hour would join one long step.
func (r *ruler) ignoreShifts() {
	const january2025 = 1735689600 * length.Second
	winter, summer := r.ahead(january2025), r.ahead(january2025+182*length.Day)
	if step := r.step.Millis; step != 0 && length.Hour%step == 0 && (summer-winter)%step == 0 {
		r.offset, r.zone = r.offset-winter, time.UTC
	}
}

// index returns the number of the last mark at or before the instant t.
func (r *ruler) index(t int64) int64 {
	clock := t - r.offset
	if r.zone != time.UTC {
		clock += r.ahead(t)
	}
	var i int64
	if r.step.Months == 0 {
		i = length.FloorDiv(clock, r.step.Millis)
	} else {
		year, month, _ := time.UnixMilli(clock).UTC().Date()
		i = length.FloorDiv(int64(year-1970)*12+int64(month-1), r.step.Months)
	}
	for r.zone != time.UTC && r.edge(i+1) <= t { // The clocks went back past a mark.
		i++
	}
	return i
}

// edge returns the first instant at which the zone's clock has reached mark i.
func (r *ruler) edge(i int64) int64 {
	clock := i*r.step.Millis + r.offset
	if r.step.Months != 0 {
		clock += time.Date(1970, time.Month(1+i*r.step.Months), 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	}
	if r.zone == time.UTC {
		return clock
	}
	before, after := clock-r.ahead(clock-length.Day), clock-r.ahead(clock+length.Day)
	switch {
	case before+r.ahead(before) == clock:
		return before
	case after+r.ahead(after) == clock:
		return after
	}
	jump, _ := time.UnixMilli(before).In(r.zone).ZoneBounds() // The clocks skipped the mark.
	return jump.UnixMilli()
}

// ahead returns how far the zone's clock is ahead of UTC at the instant t.
func (r *ruler) ahead(t int64) int64 {
	_, seconds := time.UnixMilli(t).In(r.zone).Zone()
	return int64(seconds) * length.Second
}
