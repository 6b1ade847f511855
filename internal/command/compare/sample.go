package compare

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/transforms/record"
)

// Sample is the first events of an input, as one aggregation reads them.
type Sample struct {
	Tally  record.Tally
	Faults []Fault
	// Full says that the input has more events.
	Full bool

	plan       *engine.Plan
	events     []event
	keys       []key
	keyNumbers map[string]int
}

// Fault stands for the malformed events that have one thing wrong with them.
type Fault struct {
	First record.Reject
	Count int64
	kind  string
}

type event struct {
	fold.Event
	// key is a position in Sample.keys.
	key int
}

// key is a group, with the times of its events.
type key struct {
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
	number, known := s.keyNumbers[string(id)]
	if !known {
		number = len(s.keys)
		s.keyNumbers[string(id)] = number
		s.keys = append(s.keys, key{name: keyName(e.Key)})
	}
	s.keys[number].times = append(s.keys[number].times, e.Time)
	s.events = append(s.events, event{e, number})
}

func keyName(values []record.Value) string {
	names := make([]string, len(values))
	for i, v := range values {
		names[i] = cmp.Or(v.String(), `""`)
		if v.IsNull() {
			names[i] = "NULL"
		}
	}
	return cmp.Or(strings.Join(names, ", "), "all events")
}

func (s *Sample) noteFault(reject record.Reject) {
	const mostKinds = 10
	kind := s.plan.Blame(reject.Reason) + string(phrase.AppendKind(nil, reject.Reason))
	if i := slices.IndexFunc(s.Faults, func(f Fault) bool { return f.kind == kind }); i >= 0 {
		s.Faults[i].Count++
	} else if len(s.Faults) < mostKinds {
		s.Faults = append(s.Faults, Fault{reject, 1, kind})
	}
}

// fewestEvents is the smallest sample from which anything is inferred.
const fewestEvents = 20

func (s *Sample) isTooSmall() bool {
	first, last := s.span()
	return len(s.events) < fewestEvents || first == last
}

// span returns the earliest and the latest time of a counted event.
func (s *Sample) span() (first, last int64) {
	first, last = record.Forever, -record.Forever
	for _, e := range s.events {
		first = min(first, e.Time)
		last = max(last, e.Time)
	}
	return first, last
}
