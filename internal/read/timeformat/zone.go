package timeformat

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/windows"
)

// localZone finds the instant of what a zone's clock showed. Such a wall time is given as if it were in UTC.
// The zero value is UTC.
type localZone struct {
	location *time.Location
	// minute is the last wall time that was looked up, if isKnown. It had that offset, and was in that change.
	isKnown        bool
	minute, offset int64
	change         clockChanges
	// changes counts the times that were looked up.
	changes clockChanges
}

// clockChanges counts the wall times that a clock showed twice as it went back, or never as it went forward.
type clockChanges struct{ repeated, skipped int64 }

func (c *clockChanges) add(other clockChanges) {
	c.repeated += other.repeated
	c.skipped += other.skipped
}

func (z *localZone) isUTC() bool { return z.location == nil || z.location == time.UTC }

// offsetShowing returns how far ahead of UTC the clock was at a wall time. In a change, that is the offset
// before it. So a repeated time is the first of the two, and a skipped one moves forward by the length of the gap.
func (z *localZone) offsetShowing(wall int64) int64 {
	if z.isUTC() {
		return 0
	}
	minute := length.FloorDiv(wall, length.Minute) * length.Minute
	if !z.isKnown || minute != z.minute {
		z.lookUp(minute)
	}
	z.changes.add(z.change)
	return z.offset
}

// instantOf is for a wall time that was read as UTC.
func (z *localZone) instantOf(wall time.Time) record.Value {
	return shiftBack(wall, z.offsetShowing(wall.UnixMilli()))
}

func shiftBack(wall time.Time, offset int64) record.Value {
	return record.TimeValue(wall.Add(-time.Duration(offset) * time.Millisecond))
}

// lookUp relies on no zone having changed its clocks twice in two days.
func (z *localZone) lookUp(minute int64) {
	_, before := z.at(minute - length.Day)
	_, after := z.at(minute + length.Day)
	z.isKnown = true
	z.minute = minute
	z.offset = before
	z.change = clockChanges{}
	if before == after {
		return
	}
	_, ifBefore := z.at(minute - before)
	_, ifAfter := z.at(minute - after)
	switch {
	case ifBefore == before && ifAfter == after:
		z.change.repeated = 1
	case ifAfter == after:
		z.offset = after
	case ifBefore != before:
		z.change.skipped = 1
	}
}

// at returns the zone's abbreviation and offset at an instant.
func (z *localZone) at(instant int64) (name string, offset int64) {
	name, seconds := time.UnixMilli(instant).In(z.location).Zone()
	return name, int64(seconds) * 1000
}

// offsetNamed returns the offset that an abbreviation stands for at a wall time.
// Most stand for several, so only the zone's own are known, and UTC's.
func (z *localZone) offsetNamed(name string, wall int64) (int64, error) {
	if name == "UTC" || name == "GMT" {
		return 0, nil
	}
	if offset, ok := parseNamedOffset(name); ok {
		return offset, nil
	}
	own := localZone{location: z.location}
	instant := wall - own.offsetShowing(wall)
	for months := range int64(13) {
		for _, distance := range [...]int64{-months * 30 * length.Day, (months*30 + 1) * length.Day} {
			if used, offset := z.at(instant + distance); used == name {
				return offset, nil
			}
		}
	}
	return 0, fmt.Errorf("time.zone is %s, which does not use the abbreviation %s; "+
		"set it to a zone that does, since one abbreviation can stand for several", z.location, name)
}

// parseNamedOffset is parseOffset that also reads GMT+1 and UTC-3:30, which are ahead of UTC by what they say.
func parseNamedOffset(text string) (millis int64, ok bool) {
	if !strings.HasPrefix(text, "GMT") && !strings.HasPrefix(text, "UTC") {
		return parseOffset(text)
	}
	text = text[len("GMT"):]
	if hours, _, _ := strings.Cut(text, ":"); len(hours) == len("+1") {
		text = text[:1] + "0" + text[1:]
	}
	return parseOffset(text)
}

// namedZones holds the *time.Location of each zone that a time has named.
var namedZones sync.Map

// loadZone is windows.LoadZone with a memory, since each call of that reads a file.
func loadZone(name string) (*time.Location, error) {
	if zone, isLoaded := namedZones.Load(name); isLoaded {
		return zone.(*time.Location), nil
	}
	zone, err := windows.LoadZone(name)
	if err == nil && !strings.Contains(name, "//") && !strings.Contains(name, ".") { // Paths have endless spellings.
		namedZones.Store(strings.Clone(name), zone)
	}
	return zone, err
}
