package lookup

import (
	"fmt"
	"strings"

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
	// allPointZero marks the undeclared key columns whose texts so far are all like 7.0.
	allPointZero []bool
}

func newScanner(s *shape, from rowSource) *scanner {
	reader := read.NewReader(from.query)
	reader.LookAhead(from.lookahead)
	scan := &scanner{shape: s, reader: reader}
	for _, key := range s.keyColumns {
		scan.allPointZero = append(scan.allPointZero, key.IsUndeclared)
	}
	return scan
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
	for i, values := range columns {
		s.allPointZero[i] = s.allPointZero[i] && areAllPointZero(values)
	}
	s.keys.Encode(len(s.rows), columns...)
	return nil
}

// areAllPointZero recognises whole numbers as pandas writes them from a column that has a gap.
func areAllPointZero(texts *column.Column) bool {
	for i := range texts.Len() {
		whole, isPointZero := strings.CutSuffix(texts.Value(i).Text(), ".0")
		if !isPointZero || strings.Trim(whole, "-0123456789") != "" {
			return false
		}
	}
	return true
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
