package timeformat

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/mullion/mullion/transforms/record"
)

// Doubts counts the times that were read, but perhaps not as they were meant. The zero value has none.
type Doubts struct {
	changes clockChanges
	// misfits is by the path of a field.
	misfits map[string]misfits
}

// Note adds those that the clock of a field has read. A field that several clocks read has its misfits counted once.
func (d *Doubts) Note(path string, c *Clock) {
	d.changes.add(c.zone().changes)
	if c.unit.misfits.count > 0 {
		d.setMisfits(path, c.unit.misfits)
	}
}

// Add adds those of other events.
func (d *Doubts) Add(other Doubts) {
	d.changes.add(other.changes)
	for path, m := range other.misfits {
		m.add(d.misfits[path])
		d.setMisfits(path, m)
	}
}

func (d *Doubts) setMisfits(path string, m misfits) {
	if d.misfits == nil {
		d.misfits = map[string]misfits{}
	}
	d.misfits[path] = m
}

// Count returns their number.
func (d Doubts) Count() int64 {
	count := d.changes.repeated + d.changes.skipped
	for _, m := range d.misfits {
		count += m.count
	}
	return count
}

// Warnings describes each kind.
func (d Doubts) Warnings() (warnings []string) {
	for _, path := range slices.Sorted(maps.Keys(d.misfits)) {
		m := d.misfits[path]
		warnings = append(warnings, fmt.Sprintf(
			"%s in %q fell in 1970, such as %s, which would be recent in the unit %s; "+
				"check time.format, and that all events use one unit",
			english.Plural(int(m.count), "time", ""), path, record.TimestampValue(m.millis), m.likely))
	}
	if d.changes.repeated > 0 {
		warnings = append(warnings, english.Plural(int(d.changes.repeated), "local time", "")+
			" fell where the clocks went back and showed each time twice; the first of the two was taken")
	}
	if d.changes.skipped > 0 {
		warnings = append(warnings, english.Plural(int(d.changes.skipped), "local time", "")+
			" fell in the gap where the clocks went forward, and moved forward by its length; check time.zone")
	}
	return warnings
}
