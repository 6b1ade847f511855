package combine

import (
	"slices"

	"github.com/mullion/mullion/internal/combiners"
	"github.com/mullion/mullion/transforms/record"
)

type reading = combiners.Reading

// A stored reading starts with its time, shifted to make room for the form of its value and a flag.
const (
	storedNull = iota
	storedFloat
	storedInt
	storedValue
	storedFormMask = 3
	storedNanos    = 4
	storedTimeBits = 3
)

// passReading passes a reading, with its time relative to another.
func passReading(c *Codec, r *reading, since int64) {
	head := (r.Time-since)<<storedTimeBits | storedForm(r.X.Kind())
	if r.Nanos != 0 {
		head |= storedNanos
	}
	c.Int(&head)
	r.Time = since + head>>storedTimeBits
	if head&storedNanos != 0 {
		c.nanos(&r.Nanos)
	}
	switch head & storedFormMask {
	case storedFloat:
		x := r.X.Float()
		c.Float(&x)
		r.X = record.FloatValue(x)
	case storedInt:
		x := r.X.Int()
		c.Int(&x)
		r.X = record.IntValue(x)
	case storedValue:
		c.Value(&r.X)
	}
}

func storedForm(kind record.Kind) int64 {
	switch kind {
	case record.Null:
		return storedNull
	case record.Float:
		return storedFloat
	case record.Int:
		return storedInt
	}
	return storedValue
}

// stepSum is an exact sum over the steps from each reading to the next.
type stepSum[S any] interface {
	*S
	Step(from, to reading)
	Merge(other *S)
	State(c *Codec)
	// Result returns the answer for the readings from first to last. It may spoil the sum.
	Result(first, last reading, kind record.Kind) record.Value
}

// series keeps every reading, since a later event may fall between any two.
// While they come in order it also keeps their sum, and then nothing needs to decode them again.
type series[S any, P stepSum[S]] struct {
	// rest holds the readings after first, up to and with last, encoded. Its bytes never change.
	first, last reading
	rest        []byte
	sum         S
	// shuffled says that the readings are out of order, and sum is of no use.
	shuffled bool
	// summarized says that rest has been dropped, so only later readings can be added.
	summarized bool
}

func (s *series[S, P]) empty() bool { return s.first.X.IsNull() }

func (s *series[S, P]) Add(in *Input) { s.add(reading{Time: in.Time, Nanos: in.Nanos, X: in.X}) }

func (s *series[S, P]) add(r reading) { s.addAll([]reading{r}) }

// addAll takes readings that are in order among themselves.
func (s *series[S, P]) addAll(readings []reading) {
	if s.empty() {
		s.first = readings[0]
		s.last = readings[0]
		readings = readings[1:]
	}
	if len(readings) == 0 {
		return
	}
	if !s.summarized {
		s.shuffled = s.shuffled || readings[0].Compare(s.last) < 0
		s.encode(readings)
	}
	from := &s.last
	for i := 0; i < len(readings) && !s.shuffled; i++ {
		P(&s.sum).Step(*from, readings[i])
		from = &readings[i]
	}
	s.last = readings[len(readings)-1]
}

// encode appends the readings that follow last to rest.
func (s *series[S, P]) encode(readings []reading) {
	c := Codec{data: s.rest}
	passReading(&c, &readings[0], s.last.Time)
	// The others mostly take about as many bytes, so rest grows only once.
	c.data = slices.Grow(c.data, (len(c.data)-len(s.rest))*(len(readings)-1))
	for i := 1; i < len(readings); i++ {
		passReading(&c, &readings[i], readings[i-1].Time)
	}
	s.rest = c.data
}

func (s *series[S, P]) Merge(other *series[S, P]) {
	if other.empty() {
		return
	}
	s.summarized = s.summarized || other.summarized
	s.shuffled = s.shuffled || other.shuffled
	s.add(other.first)
	if !s.summarized {
		s.rest = append(s.rest, other.rest...)
	}
	P(&s.sum).Merge(&other.sum)
	s.last = other.last
}

// settle puts the readings in order.
func (s *series[S, P]) settle() {
	if !s.shuffled {
		return
	}
	readings := s.readings()
	slices.SortFunc(readings, reading.Compare)
	*s = series[S, P]{rest: make([]byte, 0, len(s.rest))}
	s.addAll(readings)
}

func (s *series[S, P]) readings() []reading {
	const usualBytes = 6
	readings := append(make([]reading, 0, 2+len(s.rest)/usualBytes), s.first)
	c := Codec{data: s.rest, reading: true}
	for c.read < len(c.data) {
		var r reading
		passReading(&c, &r, readings[len(readings)-1].Time)
		readings = append(readings, r)
	}
	return readings
}

// Result has no window to go by, so it covers the time from the first reading to the last.
func (s *series[S, P]) Result(c Context) record.Value {
	return s.resultIn(combiners.Frame{}, c.Kind, new(series[S, P]))
}

// resultIn works in whole. It puts the prior value at the window's start, and repeats the last at its end.
func (s *series[S, P]) resultIn(frame combiners.Frame, kind record.Kind, whole *series[S, P]) record.Value {
	s.settle()
	*whole = series[S, P]{summarized: true}
	if !frame.Prior.IsNull() {
		whole.add(reading{Time: frame.Start.Int(), X: frame.Prior})
	}
	whole.Merge(s)
	if whole.empty() {
		return record.Value{}
	}
	if !frame.End.IsNull() {
		whole.add(reading{Time: frame.End.Int(), X: whole.last.X})
	}
	return P(&whole.sum).Result(whole.first, whole.last, kind)
}

// State stores the sum only beside many readings. That of a few is quick to work out again.
func (s *series[S, P]) State(c *Codec) {
	const fewBytes = 32
	s.settle()
	passReading(c, &s.first, 0)
	if s.empty() {
		return
	}
	stored := c.bytes(s.rest)
	if c.reading {
		s.rest = slices.Clip(stored)
	}
	if len(s.rest) > fewBytes {
		passReading(c, &s.last, s.first.Time)
		P(&s.sum).State(c)
	} else if c.reading {
		s.sumAgain()
	}
}

// sumAgain sets last and sum from first and rest.
func (s *series[S, P]) sumAgain() {
	s.last = s.first
	c := Codec{data: s.rest, reading: true}
	for c.read < len(c.data) {
		var r reading
		passReading(&c, &r, s.last.Time)
		P(&s.sum).Step(s.last, r)
		s.last = r
	}
}
