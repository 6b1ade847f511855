package fold

import (
	"slices"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/internal/read"
)

// fieldFaults are those of one column. They wait until the guards of its uses have their own columns.
type fieldFaults struct {
	source *engine.Source
	faults []read.Fault
}

// readFields makes the columns, up to a number, that the batch still lacks.
func (f *Folder) readFields(until int) {
	b := &f.batch
	for field := range until {
		if b.env.Columns[field] != nil {
			continue
		}
		source := &f.plan.Sources[field]
		values, faults := f.fill(*source, b.events)
		b.env.Columns[field] = values
		if len(faults) > 0 {
			b.fieldFaults = append(b.fieldFaults, fieldFaults{source, slices.Clone(faults)})
		}
	}
}

func usesInWhere(source *engine.Source) []*expr.Guard    { return source.InWhere }
func usesAfterWhere(source *engine.Source) []*expr.Guard { return source.AfterWhere }

// rejectNeeded drops the events for which some use of a column needs a value that could not be read.
func (f *Folder) rejectNeeded(usesOf func(*engine.Source) []*expr.Guard) {
	b := &f.batch
	for _, waiting := range b.fieldFaults {
		isNeeded := b.env.PassedByAny(usesOf(waiting.source), len(b.events))
		isSpared := func(fault read.Fault) bool {
			place, isLeft := b.find(fault.Event)
			return !isLeft || !isNeeded[place]
		}
		f.rejectMalformed(slices.DeleteFunc(slices.Clone(waiting.faults), isSpared))
	}
	b.compact()
}
