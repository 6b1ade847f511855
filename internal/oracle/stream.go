package oracle

import (
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// Stream decides what becomes of events, one after another.
type Stream struct {
	// Watermark is for the caller to move. It starts before every event.
	Watermark int64
	// Tally takes an event that is both late and a repeat for a repeat.
	Tally record.Tally
	// Table starts as the job's. If the caller replaces it, later events are matched with the new one.
	Table *Table

	job     Job
	counted []arrival
	seen    map[string][]int64
}

// NewStream returns a stream that has had no events.
func (j Job) NewStream() *Stream {
	return &Stream{Watermark: -record.Forever, Table: j.Table, job: j, seen: map[string][]int64{}}
}

// Add takes events in the order of their arrival.
func (s *Stream) Add(events ...Event) {
	for _, e := range events {
		s.AddPublished(e, record.Forever)
	}
}

// AddPublished takes an event with its publish time, less wait. No window that it was published in time for refuses it.
func (s *Stream) AddPublished(e Event, published int64) {
	s.add(e, min(s.Watermark, published)-s.job.Late)
}

// AddToLast takes an event that counts in so many of its windows, the last ones, whatever the watermark.
func (s *Stream) AddToLast(e Event, windows int) {
	holding := s.job.Window.overlapping(e.Time, e.Time)
	s.add(e, holding[len(holding)-1-windows].end)
}

func (s *Stream) add(e Event, expired int64) {
	j := s.job
	isAsked, isFound := true, true
	if s.Table != nil {
		e.item, isAsked, isFound = s.Table.find(e)
	}
	holding := j.Window.overlapping(e.Time, e.Time)
	near := func(t int64) bool { return max(t-e.Time, e.Time-t) <= j.Within }
	switch {
	case j.filters(e):
		s.Tally.Filtered++
		if j.WhereItem && isAsked && !isFound {
			s.Tally.Unmatched++
		}
		return
	case len(holding) == 0:
		s.Tally.NoWindow++
		return
	case !isFound:
		s.Tally.Unmatched++
	}
	switch {
	case slices.ContainsFunc(s.seen[e.ID], near):
		s.Tally.Duplicate++
		return
	case holding[0].end <= expired:
		s.Tally.Late++
	default:
		s.Tally.Counted++
	}
	if holding[len(holding)-1].end <= expired {
		return
	}
	s.counted = append(s.counted, arrival{e, expired})
	if j.Within != 0 && e.ID != "" {
		s.seen[e.ID] = append(s.seen[e.ID], e.Time)
	}
}

// Rows returns the rows of the events that were counted, whether or not their windows have closed.
func (s *Stream) Rows() []Row { return s.job.rows(s.counted, s.Watermark) }

// Closed returns the rows whose windows the watermark has closed.
func (s *Stream) Closed() []Row {
	return slices.DeleteFunc(s.Rows(), func(r Row) bool { return r.End > s.Watermark })
}

// Counted is the key and the time of an event that was counted.
type Counted struct {
	Key  record.Value
	Time int64
}

// Counted returns the events that were counted, in the order of their arrival.
func (s *Stream) Counted() (all []Counted) {
	for _, e := range s.counted {
		all = append(all, Counted{e.Key, e.Time})
	}
	return all
}
