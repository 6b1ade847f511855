package stream

import (
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

// skew is how far, in milliseconds, a sender's clock is taken to be ahead of Pub/Sub's where nothing shows it.
const skew = 2000

// lastRead returns a time, as a plan reads times, after which the job has read no event.
// published is the latest publish time that it has read.
func lastRead(plan *engine.Plan, before []earlier, published int64) int64 {
	var known, latest int64 = engine.Never, -record.Forever
	mayHaveSkipped := false
	for _, old := range before {
		if !old.IsRetiring() && seesTimesOf(old.plan, plan) { // A retiring one may no longer read at all.
			known = min(known, old.latestTime)
		}
		latest = max(latest, old.latestTime)
		mayHaveSkipped = mayHaveSkipped || len(old.Aggregation.Unnest) > 0
	}
	switch {
	case known != engine.Never:
		return known
	case published == -record.Forever:
		return -record.Forever
	case latest == -record.Forever && !mayHaveSkipped: // No event had a time, so none is in a window.
		return -record.Forever
	}
	return max(latest, published+skew)
}

// seesTimesOf reports whether one plan reads the time of every event that another would count.
// A plan that unnests does not see the events that have no item.
func seesTimesOf(one, other *engine.Plan) bool {
	if !one.HasSameTime(other) {
		return false
	}
	if len(one.Spec.Unnest) > 0 {
		return slices.Equal(one.Spec.Unnest, other.Spec.Unnest)
	}
	fields := append([]string{other.Spec.Time.Field}, other.Spec.Time.Fields...)
	holdsTime := func(list spec.Column) bool {
		return slices.ContainsFunc(fields, func(field string) bool {
			rest, isInside := strings.CutPrefix(field, list.Name)
			return isInside && (rest == "" || rest[0] == '.' || rest[0] == '[')
		})
	}
	return !slices.ContainsFunc(other.Spec.Unnest, holdsTime)
}
