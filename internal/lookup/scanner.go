package lookup

import (
	"fmt"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/read"
)

// scanner reads the batches of a table.
type scanner struct {
	*shape
	reader   *read.Reader
	rowsSeen int

	batch read.Batch
	// rows holds those of the batch that have a key, and keys one for each.
	rows []int32
	keys column.Keys
}

func newScanner(s *shape, from rowSource) *scanner {
	reader := read.NewReader(from.query)
	reader.LookAhead(from.lookahead)
	return &scanner{shape: s, reader: reader}
}

func (s *scanner) addRows(batch read.Batch, b *builder) error {
	if err := s.readKeys(batch); err != nil {
		return err
	}
	b.addKeys(&s.keys)
	for i, wanted := range s.valueColumns {
		source := engine.Source{Field: len(s.keyColumns) + i, Use: wanted.Use}
		values, faults := source.Read(s.reader, s.rows)
		if len(faults) > 0 {
			return s.explain(faults[0])
		}
		b.columns[i].add(values)
	}
	return nil
}

// readKeys leaves out the rows that have a NULL in their key, which nothing matches.
func (s *scanner) readKeys(batch read.Batch) error {
	s.batch = batch
	if faults := s.reader.Scan(batch); len(faults) > 0 {
		return s.explain(faults[0])
	}
	s.rowsSeen += s.reader.Len()
	s.rows = column.All(s.rows, s.reader.Len())
	columns := make([]*column.Column, len(s.keyColumns))
	for i := range columns {
		values, faults := s.reader.Column(i, s.rows)
		if len(faults) > 0 {
			return s.explain(faults[0])
		}
		columns[i] = values
		if values.HasNulls() {
			s.keep(column.Except(nil, values.Nulls), columns[:i+1])
		}
	}
	s.keys.Encode(len(s.rows), columns...)
	return nil
}

func (s *scanner) keep(places []int32, columns []*column.Column) {
	s.rows = column.Take(s.rows, s.rows, places)
	for _, values := range columns {
		values.Take(values, places)
	}
}

func (s *scanner) origin(row int32) string {
	return s.batch.Origin(s.reader.Record(row)) + s.reader.Position(row)
}

func (s *scanner) explain(fault read.Fault) error {
	return fmt.Errorf("%s: %w", s.origin(fault.Event), fault.Err)
}
