package fold

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/timeformat"
)

const (
	// noTime stands for the time of an event that has a fault in place of one.
	noTime = math.MinInt64
	// maxAhead is how far an event's time may be after its publish time.
	maxAhead = 60 * 60 * 1000
)

// readTimes finds each event's time.
func (f *Folder) readTimes() {
	b := &f.batch
	b.times = column.Resize(b.times, len(b.events))
	source := f.plan.Spec.Time
	switch {
	case source.IsInPayload():
		f.readTimeField()
	case source.Attribute != "" && f.queue.structs.Len() == 0 && len(b.envelopes) > 0:
		f.readTimeAttribute()
	default:
		b.readStamps(!f.plan.IsGlobal())
	}
	if len(b.envelopes) > 0 {
		f.checkAgainstPublishTimes()
		for _, t := range b.times {
			f.LatestTime = max(f.LatestTime, t)
		}
	}
}

func (f *Folder) readTimeField() {
	b := &f.batch
	times, faults := f.reader.Column(f.plan.Sources[0].Field, b.events)
	b.env.Columns[0] = times
	copy(b.times, times.Ints)
	if !times.HasNulls() {
		return
	}
	b.waitingFaults = append(b.waitingFaults, faults...) // Of an event's two faults, the first is the one reported.
	missing := fmt.Errorf("the event has no time in %q", f.plan.TimeName())
	for i, isNull := range times.Nulls {
		if isNull {
			b.failTime(i, missing)
		}
	}
	if f.plan.WhereReadsTime {
		f.rejectMalformed(faults)
	}
}

var errNoPublishTime = errors.New("the job goes by publish time, and there is no publish_time beside the payload; " +
	"name the field that holds the event's own time, as in time: timestamp")

var errNoTimestamp = errors.New("the element has no timestamp in the years 1 to 9999; " +
	"give it one, or name the field that holds the event's time")

// readStamps takes times from envelopes. Beam stamps what has no time with the start or the end of all time.
func (b *batch) readStamps(mustBeReal bool) {
	for i := range b.times {
		e := b.envelope(i)
		b.times[i] = e.stamp
		if e.stamp == noTime {
			b.failTime(i, cmp.Or(e.publishedErr, errNoPublishTime))
		} else if mustBeReal && !timeformat.IsInYears(e.stamp) {
			b.failTime(i, errNoTimestamp)
		}
	}
}

func newAttributeClocks() (clocks [2]timeformat.Clock) {
	clocks[0], _ = timeformat.NewClock("", time.UTC) // Neither format can be refused.
	clocks[1], _ = timeformat.NewClock("unix_ms", time.UTC)
	return clocks
}

func (f *Folder) readTimeAttribute() {
	b := &f.batch
	name := f.plan.Spec.Time.Attribute
	b.attributeNanos = column.Resize(b.attributeNanos, len(b.times))
	for i := range b.times {
		text := b.envelope(i).attributes[name]
		at, err := f.attributeClocks[0].Read(text)
		if err != nil {
			at, err = f.attributeClocks[1].Read(text)
		}
		b.times[i] = at.Int()
		b.attributeNanos[i] = at.Nanos()
		if err != nil {
			b.failTime(i, fmt.Errorf("the attribute %q is %.60q, not RFC 3339 or epoch milliseconds", name, text))
		}
	}
}

// nanos returns the nanoseconds by which each time is past its milliseconds, or none if they are all zero.
func (s *selection) nanos(plan *engine.Plan) []int32 {
	if plan.Spec.Time.IsInPayload() {
		return s.env.Columns[0].Nanos
	}
	return s.attributeNanos
}

// checkAgainstPublishTimes refuses the times that a message's publish time shows to be wrong.
func (f *Folder) checkAgainstPublishTimes() {
	b := &f.batch
	clock := &f.attributeClocks[1]
	if f.plan.Spec.Time.IsInPayload() {
		clock = &f.plan.Fields[0].Clock
	}
	for i, t := range b.times {
		published := b.envelope(i).published
		switch {
		case published == 0 || timeformat.IsRecent(t) && t <= published+maxAhead:
		case t > published+maxAhead:
			b.failTime(i, fmt.Errorf("its time, %s, is over an hour after it was published at %s; "+
				"check the sender's clock, time.zone and time.format", phrase.Instant(t), phrase.Instant(published)))
		default:
			if err := clock.CheckUnit(t, published); err != nil {
				b.failTime(i, err)
			}
		}
	}
}

func (b *batch) failTime(place int, err error) {
	b.times[place] = noTime
	b.waitingFaults = append(b.waitingFaults, read.Fault{Event: b.events[place], Err: err})
}

// sliceRange is the slices from first to last.
type sliceRange struct{ first, last int64 }

func (r sliceRange) count() int64 { return r.last - r.first + 1 }

// findSlices gives each event the slice that its time is in.
func (s *selection) findSlices(plan *engine.Plan) {
	const few = 12
	s.slices = column.Resize(s.slices, len(s.times))
	if len(s.times) == 0 {
		return
	}
	earliest, latest := s.times[0], s.times[0]
	for _, t := range s.times {
		earliest = min(earliest, t)
		latest = max(latest, t)
	}
	s.earliest = earliest
	s.sliceRange = sliceRange{plan.SliceOf(earliest), plan.SliceOf(latest)}
	numbers := s.slices
	if s.sliceRange.count() > few {
		for i, t := range s.times {
			numbers[i] = plan.SliceOf(t)
		}
		return
	}
	for i := range numbers {
		numbers[i] = s.sliceRange.first
	}
	for slice := s.sliceRange.first + 1; slice <= s.sliceRange.last; slice++ { // Counting edges beats dividing.
		edge := plan.SliceStart(slice)
		for i, t := range s.times {
			numbers[i] += column.Bit(t >= edge)
		}
	}
}
