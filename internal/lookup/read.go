package lookup

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// limits bounds a table's rows, and the memory for its keys and the columns in use.
type limits struct{ rows, bytes int }

var stated = limits{rows: 10_000_000, bytes: 1_000_000_000}

// build reads and checks a table.
func (l *loader) build(from rowSource) (*Table, error) {
	b := newBuilder(&l.shape)
	s := newScanner(&l.shape, from)
	err := from.each(func(batch read.Batch) error {
		if err := s.addRows(batch, b); err != nil {
			return err
		}
		return l.limits.check(from.name, s.rowsSeen, b.bytes())
	})
	if errors.Is(err, read.ErrNoHeader) {
		return nil, fmt.Errorf("%s has no header; add a first line that names its columns", from.name)
	} else if err != nil {
		return nil, err
	}
	if err := l.checkComplete(from, s, len(b.keys)); err != nil {
		return nil, err
	}
	table, repeated := b.finish()
	if table == nil {
		return nil, l.explainRepeat(from, repeated)
	}
	return table, nil
}

func (most limits) check(name string, rows, bytes int) error {
	switch {
	case rows > most.rows:
		return fmt.Errorf("%s has more rows than the limit of %s; keep only those that events need",
			name, humanize.Comma(int64(most.rows)))
	case bytes > most.bytes:
		return fmt.Errorf("the columns in use of %s take more than the limit of %s; use fewer of them, or fewer rows",
			name, humanize.Bytes(uint64(most.bytes)))
	}
	return nil
}

// checkComplete refuses a table that lacks a column, or has nothing that could match.
func (l *loader) checkComplete(from rowSource, s *scanner, keyedRows int) error {
	if from.mayBeEmpty {
		return nil
	}
	if s.rowsSeen == 0 {
		return fmt.Errorf("%s has no rows; a table needs at least one, and in a CSV file a header above it", from.name)
	}
	var survey read.Survey
	s.reader.AddTo(&survey)
	for _, field := range from.query.Fields {
		if !survey.Found[field.Path] {
			return l.explainMissing(from.name, field.Path, survey)
		}
	}
	if keyedRows == 0 {
		return fmt.Errorf("every row of %s has a NULL in its key, so none could match; check match", from.name)
	}
	if at := slices.Index(s.allPointZero, true); at >= 0 {
		return fmt.Errorf("every %q of %s ends in .0, and as text 7.0 does not match 7; under fields, declare the "+
			"event's field as int to match numbers, or as string to match texts", l.keyColumns[at].Path, from.name)
	}
	if isFirstLoad := l.latest.Load() == nil; isFirstLoad {
		for _, warning := range survey.Warnings() {
			slog.Warn("in the lookup " + l.Name + ", " + warning)
		}
	}
	return nil
}

func (l *loader) explainMissing(table, path string, survey read.Survey) error {
	names := slices.Sorted(maps.Keys(survey.Names))
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, read.ListMark) })
	advice := mistake.Suggest(path, names)
	if slices.ContainsFunc(l.keyColumns, func(key engine.TableColumn) bool { return key.Path == path }) {
		return fmt.Errorf("%s has no column %q, which match names on the left of a colon; %s", table, path, advice)
	}
	return fmt.Errorf("%s has no column %q, and %s.%[2]s means that column and no field of the event; %[4]s",
		table, path, l.Name, advice)
}

func (s *shape) explainRepeat(from rowSource, key []byte) error {
	where := "twice in " + from.name
	if origins := s.originsOf(from, key); len(origins) == 2 {
		where = "at " + origins[0] + " and again at " + origins[1]
	}
	return fmt.Errorf("the key %s is %s; keep one row for each key, or match more columns", s.describeKey(key), where)
}

// originsOf reads the table again for the first two rows of a key, which spares every load from noting where each is.
func (s *shape) originsOf(from rowSource, key []byte) (origins []string) {
	if from.isPipe {
		return nil
	}
	scan := newScanner(s, from)
	var encoded []byte
	_ = from.each(func(batch read.Batch) error { // If it fails now, the key alone must do.
		err := scan.readKeys(batch)
		for i := 0; err == nil && i < len(scan.rows) && len(origins) < 2; i++ {
			encoded = scan.keys.Store.AppendBytes(encoded[:0], scan.keys.Keys[i])
			if bytes.Equal(encoded, key) {
				origins = append(origins, scan.origin(scan.rows[i]))
			}
		}
		return err
	})
	return origins
}

func (s *shape) describeKey(key []byte) string {
	parts := make([]string, len(s.keyColumns))
	for i, wanted := range s.keyColumns {
		var v record.Value
		v, key = record.DecodeValue(key)
		parts[i] = fmt.Sprintf("%s = %.60q", wanted.Path, v)
	}
	return strings.Join(parts, ", ")
}
