package lookup

import (
	"slices"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine"
)

// Two rows of each table are all NULL, so that an event with no match needs no case of its own.
const (
	// NoRow is the row of an event whose key the table lacks, and NoKey that of one with a NULL in its key.
	NoRow = iota
	NoKey
	FirstRow
)

// shape is what is read of a table.
type shape struct {
	Name, From string

	keyColumns, valueColumns []engine.TableColumn
	refresh                  time.Duration
}

func shapeOf(used *engine.Lookup) shape {
	return shape{Name: used.Name, From: used.From, keyColumns: used.Keys, refresh: refreshOf(used)}
}

func refreshOf(used *engine.Lookup) time.Duration {
	return time.Duration(used.Refresh) * time.Millisecond
}

func (s *shape) serves(used *engine.Lookup) bool {
	return s.Name == used.Name && s.From == used.From && slices.Equal(s.keyColumns, used.Keys)
}

// include adds what one more aggregation needs of the table.
func (s *shape) include(used *engine.Lookup) {
	s.refresh = min(s.refresh, refreshOf(used))
	for _, wanted := range used.Columns {
		if !slices.Contains(s.valueColumns, wanted) {
			s.valueColumns = append(s.valueColumns, wanted)
		}
	}
}

// Table is the columns in use, and an index of the keys. It never changes, so goroutines may share it.
type Table struct {
	*shape
	index index
	rows  int
	// values has one for each of valueColumns.
	values []storedColumn
}

// Len returns the number of rows that have a key.
func (t *Table) Len() int { return t.rows }

// storedColumn has a value for each row or, if it has codes, for each of those.
// Categories and their like then take so little that they stay in the cache.
type storedColumn struct {
	column.Column
	codes []uint16
}
