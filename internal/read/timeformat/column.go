package timeformat

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/numeral"
)

// Column fills a column with the times that are quick to read. It leaves each of the others to Clock.Read.
type Column struct {
	clock    *Clock
	out      *column.Column
	template timeTemplate
}

// Column begins to fill out, which is a column of timestamps.
func (c *Clock) Column(out *column.Column) Column { return Column{clock: c, out: out} }

// ReadCounts reads numbers from a place on, for a clock that Counts. It returns the place of the first that it leaves.
func (c *Column) ReadCounts(numbers []numeral.Short, place int) int {
	times := c.out.Ints[:len(numbers)]
	unit := &c.clock.unit
	for ; uint(place) < uint(len(numbers)); place++ {
		if millis, ok := unit.wholeMillis(numbers[place]); ok {
			times[place] = millis
			continue
		}
		millis, nanos, ok := unit.timeOf(numbers[place])
		if !ok {
			break
		}
		c.out.SetTime(place, millis, nanos)
	}
	return place
}

// TimeOf returns the time that a count stands for, if the clock Counts and that is quick to tell.
func (c *Clock) TimeOf(count int64) (millis int64, nanos int32, ok bool) {
	if !c.counts {
		return 0, 0, false
	}
	return c.unit.timeOf(numeral.Short{Digits: count, Places: numeral.NoMark})
}

// ReadTexts is ReadCounts for any other clock. It reads the times that are written like the first by a template.
// data is padded.
func (c *Column) ReadTexts(texts []column.Span, data []byte, place int) int {
	clock, template := c.clock, &c.template
	for place < len(texts) {
		changes := clock.zone().changes
		millis, nanos, ok := clock.parseUsual(data, texts[place])
		if !ok {
			break
		}
		c.out.SetTime(place, millis, nanos)
		start := place + 1
		if start == len(texts) { // A template would have nothing to read.
			return start
		}
		isStandard := clock.format == "" && texts[place].In(data) != clock.lastText
		if isStandard && clock.zone().changes == changes { // Repeated and skipped times are counted one by one.
			template.follow(data, texts[place], millis)
		}
		place = template.readRun(c.out.Ints, texts, data, start)
		if template.places > milliPlaces {
			template.readNanos(c.out.NeedNanos()[start:place], texts[start:], data)
		}
	}
	return place
}
