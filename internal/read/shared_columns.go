package read

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// Several aggregations often read the same field, and nearly always the same time. Such fields of a query are twins.
// Once one has been converted for a whole batch, the others take its values.

// conversionKey is what twins have in common.
type conversionKey struct {
	path         string
	kind         record.Kind
	clock        timeformat.Key
	refusesLists bool
	timeCheck    TimeCheck
}

// wholeColumn is a field's values for every event that Scan found.
type wholeColumn struct {
	values    column.Column
	isCurrent bool
}

// shareColumns returns a wholeColumn for each field, which is nil for one that has no twin.
func shareColumns(fields []Field) []*wholeColumn {
	shared := make([]*wholeColumn, len(fields))
	firsts := map[conversionKey]int{}
	for i, f := range fields {
		if f.List != nil || len(f.Parts) > 0 {
			continue
		}
		key := conversionKey{f.Path, f.Kind, f.Clock.Key(), f.RefusesLists, f.TimeCheck}
		first, isTwin := firsts[key]
		if !isTwin {
			firsts[key] = i
			continue
		}
		if shared[first] == nil {
			shared[first] = &wholeColumn{}
		}
		shared[i] = shared[first]
	}
	return shared
}

func (r *Reader) forgetWholeColumns() {
	for _, whole := range r.wholeColumns {
		if whole != nil {
			whole.isCurrent = false
		}
	}
}

// keepIfWhole copies a column for its twins, since its own user may change it.
func (r *Reader) keepIfWhole(field int, events []int32) {
	whole := r.wholeColumns[field]
	isEveryEvent := len(events) == r.Len() && len(events) > 0 && int(events[len(events)-1]) < r.Len()
	if whole != nil && isEveryEvent && len(r.faults) == 0 {
		whole.values.Take(&r.columns[field], events)
		whole.isCurrent = true
	}
}
