package fold

import (
	"slices"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/internal/lookup"
	"github.com/mullion/mullion/internal/read"
)

// join finds each event's row in a lookup's table, once for all the columns that are read of it.
type join struct {
	*engine.Lookup
	sources *sources
	table   *lookup.Table

	// rows has one for each of events, and faults holds theirs.
	events, rows []int32
	faults       []read.Fault
	// foundAll promises that each has a row.
	foundAll bool
	// values has one for each of the lookup's columns.
	values []column.Column

	// The rest is memory for one probe.
	env   expr.Env
	keys  []*column.Column
	probe lookup.Probe
}

func (f *Folder) beginJoins() {
	for _, j := range f.joins {
		j.table = f.snapshot.For(j.Lookup)
		j.events = j.events[:0]
		j.values = column.Resize(j.values, len(j.Columns))
	}
}

// releaseTables keeps a folder that goes idle from holding on to tables that a refresh has replaced.
func (f *Folder) releaseTables() {
	f.snapshot = nil
	for _, j := range f.joins {
		j.table = nil
		for i := range j.values {
			j.values[i].Data = nil
		}
	}
}

// column returns one of the lookup's columns. The faults are those of the match.
func (j *join) column(number int, events []int32) (*column.Column, []read.Fault) {
	values := &j.values[number]
	rows := j.rowsOf(events)
	j.probe.Take(values, j.table, j.Columns[number], rows)
	return values, j.faults
}

func (j *join) rowsOf(events []int32) []int32 {
	isKnown := j.narrowTo(events)
	if !isKnown {
		j.match(events)
	}
	return j.rows
}

// narrowTo keeps the rows of some events, if they are among the last ones. Otherwise it leaves them to be found anew.
func (j *join) narrowTo(events []int32) (isKnown bool) {
	if len(events) > 0 && slices.Equal(events, j.events) {
		return true
	}
	kept := 0
	for place := 0; place < len(j.events) && kept < len(events); place++ { // With no branch on a random filter.
		event := j.events[place]
		j.events[kept] = event
		j.rows[kept] = j.rows[place]
		kept += int(column.Bit(event == events[kept]))
	}
	j.events = j.events[:kept]
	j.rows = j.rows[:kept]
	j.faults = slices.DeleteFunc(j.faults, func(fault read.Fault) bool {
		_, isKept := slices.BinarySearch(j.events, fault.Event)
		return !isKept
	})
	return kept == len(events)
}

func (j *join) match(events []int32) {
	j.faults = j.faults[:0]
	j.env.Columns = j.env.Columns[:0]
	for _, source := range j.Sources {
		values, faults := j.sources.column(source, events)
		j.env.Columns = append(j.env.Columns, values)
		j.faults = append(j.faults, faults...)
	}
	j.env.Begin(len(events))
	j.keys = evalAll(j.keys, j.Match, &j.env)
	j.events = append(j.events[:0], events...)
	j.rows = column.Resize(j.rows, len(events))
	j.foundAll = j.probe.Find(j.table, j.keys, j.rows)
}

// countUnmatched counts the events for which some lookup has no row. It comes before repeats and late events are
// dropped, since on Dataflow only later steps can tell those, and they no longer know which were matched.
func (f *Folder) countUnmatched() {
	for _, lacksRow := range f.findUnmatched(f.joins, lookup.NoKey) {
		f.ledger.Tally.Unmatched += column.Bit(lacksRow)
	}
}

// countFilteredUnmatched counts the events that where has just dropped, perhaps because a table lacks their key.
// Those that have no key are of some other kind, and tell nothing about the table.
func (f *Folder) countFilteredUnmatched() {
	inWhere := f.joins
	for len(inWhere) > 0 && !inWhere[len(inWhere)-1].InWhere { // Where is compiled first.
		inWhere = inWhere[:len(inWhere)-1]
	}
	for place, lacksRow := range f.findUnmatched(inWhere, lookup.NoRow) {
		f.ledger.Tally.Unmatched += column.Bit(lacksRow) & column.Bit(f.batch.dropped[place])
	}
}

// findUnmatched marks the events for which some lookup gives a row no greater than last. It may be empty if none does.
func (f *Folder) findUnmatched(joins []*join, last int32) []bool {
	marks := f.isUnmatched[:0]
	for _, j := range joins {
		rows := j.rowsOf(f.batch.events)
		if j.foundAll {
			continue
		}
		if len(marks) == 0 {
			marks = append(marks, make([]bool, len(rows))...)
		}
		for place, row := range rows {
			marks[place] = marks[place] || row <= last
		}
	}
	f.isUnmatched = marks
	return marks
}
