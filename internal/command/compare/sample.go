// Package compare measures, on a sample of a job's events, what each choice of
// window, wait and session gap would cost and show.
package compare

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/transforms/record"
)

// Sample is the first events of an input, as one aggregation reads them.
type Sample struct {
	Tally  record.Tally
	Faults []Fault
	// Full says that the input has more events.
	Full bool

	plan    *engine.Plan
	events  []event
	tracks  []track
	trackOf map[string]int
}

// Fault stands for the malformed events that have one thing wrong with them.
type Fault struct {
	First record.Reject
	Count int64
	shape string
}

type event struct {
	fold.Event
	track int
}

// track is the times of one key's events.
type track struct {
	name  string
	times []int64
}

// Aggregation returns the name of the one that took the sample, if it has one.
func (s *Sample) Aggregation() string { return s.plan.Name() }

func (s *Sample) keep(e fold.Event) {
	var id []byte
	for _, v := range e.Key {
		id = append(v.Encode(id), 0)
	}
	number, known := s.trackOf[string(id)]
	if !known {
		number, s.trackOf[string(id)] = len(s.tracks), len(s.tracks)
		s.tracks = append(s.tracks, track{name: keyName(e.Key)})
	}
	s.tracks[number].times = append(s.tracks[number].times, e.Time)
	s.events = append(s.events, event{e, number})
}

func keyName(key []record.Value) string {
	names := make([]string, len(key))
	for i, v := range key {
		if names[i] = cmp.Or(v.String(), `""`); v.IsNull() {
			names[i] = "NULL"
		}
	}
	return cmp.Or(strings.Join(names, ", "), "all events")
}

// particulars matches what differs between reasons of one kind: quoted values and numbers.
var particulars = regexp.MustCompile(`"(\\.|[^"\\])*"|'.'|\d+`)

func (s *Sample) noteFault(reject record.Reject) {
	const mostKinds = 10
	shape := s.plan.Blame(reject.Reason) + particulars.ReplaceAllString(reject.Reason, "")
	if i := slices.IndexFunc(s.Faults, func(f Fault) bool { return f.shape == shape }); i >= 0 {
		s.Faults[i].Count++
	} else if len(s.Faults) < mostKinds {
		s.Faults = append(s.Faults, Fault{reject, 1, shape})
	}
}

// Keys returns the number of groups among the counted events.
func (s *Sample) Keys() int { return len(s.tracks) }

// Span returns the earliest and the latest time of a counted event.
func (s *Sample) Span() (first, last int64) {
	first, last = record.Forever, -record.Forever
	for _, e := range s.events {
		first, last = min(first, e.Time), max(last, e.Time)
	}
	return first, last
}
