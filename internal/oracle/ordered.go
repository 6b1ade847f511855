package oracle

import (
	"cmp"
	"math/big"
	"math/bits"
	"slices"
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

// inTimeOrder returns the events that have a value, by time and then by value.
func inTimeOrder(events []Event, of field) []Event {
	events = slices.DeleteFunc(slices.Clone(events), func(e Event) bool { return of(e).IsNull() })
	slices.SortFunc(events, func(a, b Event) int { return cmp.Or(compare(when(a), when(b)), compare(of(a), of(b))) })
	return events
}

type condition func(Event) bool

func above(of field, limit int64) condition {
	return func(e Event) bool { return !of(e).IsNull() && compare(of(e), record.IntValue(limit)) > 0 }
}

func below(of field, limit int64) condition {
	return func(e Event) bool { return !of(e).IsNull() && compare(of(e), record.IntValue(limit)) < 0 }
}

func (g group) funnel(steps ...condition) answer {
	mask := func(e Event) (met uint) {
		for i, step := range steps {
			if step(e) {
				met |= 1 << i
			}
		}
		return met
	}
	events := slices.Clone(g.events)
	slices.SortFunc(events, func(a, b Event) int {
		byLowestStep := cmp.Compare(bits.TrailingZeros(mask(a)), bits.TrailingZeros(mask(b)))
		return cmp.Or(compare(when(a), when(b)), byLowestStep, cmp.Compare(mask(a), mask(b)))
	})
	done := 0
	for _, e := range events {
		if done < len(steps) && steps[done](e) {
			done++
		}
	}
	return whole(done)
}

func (g group) sequence(of field, most int) answer {
	events := inTimeOrder(g.events, of)
	if len(events) == 0 {
		return answer{}
	}
	var items []string
	for _, e := range events[:min(most, len(events))] {
		items = append(items, string(of(e).AppendJSON(nil)))
	}
	return answer{value: record.JSONValue("[" + strings.Join(items, ",") + "]")}
}

// readings returns the event with the prior value, if there is one, and then the window's own that have a value.
func (g group) readings(of field) []Event {
	prior := inTimeOrder(g.before(), of)
	if len(prior) > 1 {
		prior = prior[len(prior)-1:]
	}
	return append(prior, inTimeOrder(g.events, of)...)
}

func (g group) increase(of field, kind record.Kind) answer {
	readings := g.readings(of)
	if len(readings) == 0 {
		return answer{}
	}
	rise := new(big.Rat)
	for i := 1; i < len(readings); i++ {
		old, next := exact(of(readings[i-1])), exact(of(readings[i]))
		rise.Add(rise, next)
		if next.Cmp(old) >= 0 {
			rise.Sub(rise, old)
		}
	}
	return rounded(rise, kind)
}

func (g group) timeWeightedMean(of field) answer {
	readings := g.readings(of)
	if len(readings) == 0 {
		return answer{}
	}
	last := readings[len(readings)-1]
	// Reading i holds from edge i to the next.
	var edges []*big.Rat
	for _, e := range readings {
		if e.Time < g.start {
			edges = append(edges, big.NewRat(g.start, 1))
		} else {
			edges = append(edges, e.exactMillis())
		}
	}
	if g.end == record.Forever {
		edges = append(edges, last.exactMillis())
	} else {
		edges = append(edges, big.NewRat(g.end, 1))
	}
	area, length := new(big.Rat), new(big.Rat)
	for i, e := range readings {
		held := new(big.Rat).Sub(edges[i+1], edges[i])
		length.Add(length, held)
		area.Add(area, new(big.Rat).Mul(held, exact(of(e))))
	}
	if length.Sign() == 0 {
		return rounded(exact(of(last)), record.Float)
	}
	return rounded(area.Quo(area, length), record.Float)
}
