package fold

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/transforms/record"
)

// Spread counts events by stretches of time, to find the few that lie far from all others.
// With fill, each of those makes up to fill_limit rows for every key.
type Spread map[int64]stretch

// A stretch is 1 << stretchBits slices.
const stretchBits = 6

type stretch struct {
	events int64
	// time and origin are those of one of its events. origin is empty unless that looked like a stray.
	time   int64
	origin string
}

// note adds the events of a batch.
func (s Spread) note(b *batch) {
	if s == nil {
		return
	}
	for first, end := 0, 0; first < len(b.events); first = end {
		number := b.slices[first] >> stretchBits
		for end < len(b.events) && b.slices[end]>>stretchBits == number {
			end++
		}
		found := stretch{events: int64(end - first), time: b.times[first]}
		// An origin may cost a count of all the lines before it.
		if found.events <= mostInStrayRun && s[number-1].events+s[number].events+s[number+1].events == 0 {
			found.origin = b.origin(b.record(first))
		}
		s.add(number, found)
	}
}

const mostInStrayRun = 10

func (s Spread) add(number int64, more stretch) {
	known := s[number]
	if known.events == 0 || known.origin == "" && more.origin != "" {
		known.time = more.time
		known.origin = more.origin
	}
	known.events += more.events
	s[number] = known
}

// Merge adds the events of another.
func (s Spread) Merge(other Spread) {
	for number, more := range other {
		s.add(number, more)
	}
}

// Warnings names the strays: up to one event in a hundred at either end,
// beyond an empty time that is longer than all that the others cover.
func (s Spread) Warnings(plan *engine.Plan) (warnings []string) {
	numbers := slices.Sorted(maps.Keys(s))
	total := s.count(numbers)
	if total < 3 {
		return nil
	}
	few := max(1, total/100)
	first, last := s.beyond(few, slices.All(numbers)), s.beyond(few, slices.Backward(numbers))
	longestGap := numbers[last] - numbers[first] + 2
	for first > 0 && numbers[first]-numbers[first-1] <= longestGap {
		first--
	}
	for last < len(numbers)-1 && numbers[last+1]-numbers[last] <= longestGap {
		last++
	}
	if early := numbers[:first]; len(early) > 0 {
		warnings = append(warnings, describeStrays(plan, s.count(early), "before", s[early[0]]))
	}
	if late := numbers[last+1:]; len(late) > 0 {
		warnings = append(warnings, describeStrays(plan, s.count(late), "after", s[late[len(late)-1]]))
	}
	return warnings
}

func (s Spread) count(numbers []int64) (events int64) {
	for _, number := range numbers {
		events += s[number].events
	}
	return events
}

// beyond returns the index of the stretch that comes once so many events have been passed.
func (s Spread) beyond(events int64, numbers iter.Seq2[int, int64]) (index int) {
	for i, number := range numbers {
		index = i
		events -= s[number].events
		if events < 0 {
			break
		}
	}
	return index
}

func describeStrays(plan *engine.Plan, events int64, side string, example stretch) string {
	named := record.TimestampValue(example.time).String()
	if example.origin != "" {
		named += " at " + example.origin
	}
	warning := fmt.Sprintf("%s far %s all others, such as %s, "+
		"and fill makes up to %d rows a key for the time between; "+
		"if that time is wrong, mend it or leave it out with where",
		english.Plural(int(events), "event lies", "events lie"), side, named, plan.FillLimit)
	return phrase.Named(plan.Name(), warning)
}
