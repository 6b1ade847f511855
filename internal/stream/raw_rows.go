package stream

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

// writtenTable is what a Written knows of one table of rows.
type writtenTable struct {
	disk *Disk
	// name has the keys in it, since a table may be dropped and made again with others.
	name string
	// keys is schema with no measures.
	schema, keys record.Schema
	// earlier holds the rows of earlier runs that this one has not matched, by the start and end of their window.
	earlier map[[2]int64]*earlierWindow
}

type earlierWindow struct {
	// rows holds each by its id.
	rows map[string]*earlierRow
	// hasFired says that this run has given a row of the window, and firedBefore that it had at the last look.
	hasFired, firedBefore bool
}

type earlierRow struct {
	// version is the one that the view prefers, with no measures.
	version record.Row
	// lower is the best that this run has given, if any, encoded. It has fewer events, so the view passes it over.
	lower       []byte
	lowerEvents int64
	// isAmended says that the table shows what this run has made of the row so far.
	isAmended bool
}

// table reads the rows of earlier runs at its first call, before this run has noted any.
func (w *Written) table(name string, schema record.Schema) (*writtenTable, error) {
	name = fmt.Sprintln(name, schema.Keys)
	if t, isLoaded := w.tables[name]; isLoaded {
		return t, nil
	}
	t := &writtenTable{
		disk: w.disk, name: name, schema: schema, keys: record.Schema{Keys: schema.Keys},
		earlier: map[[2]int64]*earlierWindow{},
	}
	w.tables[name] = t
	return t, w.scan(rowKind, w.history.Settled+1, t.load)
}

func (t *writtenTable) load(name string, value []byte) {
	id, isInTable := strings.CutPrefix(name, t.name)
	if !isInTable {
		return
	}
	for row := range t.keys.Rows(value) {
		bounds := [2]int64{row.Start, row.End}
		if t.earlier[bounds] == nil {
			t.earlier[bounds] = &earlierWindow{rows: map[string]*earlierRow{}}
		}
		t.earlier[bounds].rows[id] = &earlierRow{version: row.Clone()}
	}
}

func (t *writtenTable) recordName(kind string, end int64, id string) string {
	return numbered(kind, end) + t.name + id
}

// NoteRows is called before some batches are written.
func (w *Written) NoteRows(table string, schema record.Schema, batches []record.Batch) error {
	return w.use(func() error {
		t, err := w.table(table, schema)
		if err != nil {
			return err
		}
		for _, batch := range batches {
			for row := range schema.Rows(batch.Rows) {
				id := string(t.keys.AppendID(nil, row))
				t.compareWithEarlier(id, row)
				t.storeVersion(id, *row)
			}
		}
		return w.disk.Commit()
	})
}

func (t *writtenTable) compareWithEarlier(id string, row *record.Row) {
	window := t.earlier[[2]int64{row.Start, row.End}]
	if window == nil {
		return
	}
	window.hasFired = true
	earlier := window.rows[id]
	if earlier == nil || row.Events >= earlier.version.Events {
		delete(window.rows, id)
		return
	}
	if row.Events >= earlier.lowerEvents {
		earlier.lower = t.schema.AppendRow(nil, row)
		earlier.lowerEvents = row.Events
		earlier.isAmended = false
	}
}

// storeVersion keeps the version of a row that the view prefers.
func (t *writtenTable) storeVersion(id string, row record.Row) {
	name := t.recordName(rowKind, row.End, id)
	for stored := range t.keys.Rows(t.disk.Get(name)) {
		if stored.Events > row.Events || stored.Events == row.Events && row.Partial && !stored.Partial {
			return
		}
	}
	row.Values = row.Values[:len(t.keys.Keys)]
	t.disk.Put(name, t.keys.AppendRow(nil, &row))
}

// Amendments returns what a table needs in order to show this run's rows in place of earlier runs'. It covers the
// windows that isWhole accepts and that have had their turn: they end by written, or gave rows before the last call.
//
// A tombstone is for a row that this run has not given. It has that row's version, so the row shows again if it does
// come. A replacement is a row with fewer events than an earlier run gave it, and must be written as a backfill's is.
func (w *Written) Amendments(
	table string, schema record.Schema, isWhole func(start, end int64) bool, written int64,
) (tombstones, replacements []byte, err error) {
	err = w.use(func() error {
		t, err := w.table(table, schema)
		if err != nil {
			return err
		}
		var due amendments
		for bounds, window := range t.earlier {
			start, end := bounds[0], bounds[1]
			switch {
			case len(window.rows) == 0 || !isWhole(start, end):
				delete(t.earlier, bounds)
			case end <= written || window.firedBefore:
				t.amend(window, &due)
			default:
				window.firedBefore = window.hasFired
			}
		}
		tombstones = due.tombstones
		replacements = due.replacements
		if len(replacements) == 0 {
			return w.disk.Err()
		}
		return w.disk.Commit()
	})
	return tombstones, replacements, err
}

// amendments holds encoded rows.
type amendments struct{ tombstones, replacements []byte }

func (t *writtenTable) amend(window *earlierWindow, due *amendments) {
	for id, row := range window.rows {
		if row.isAmended {
			continue
		}
		row.isAmended = true
		replaced := t.recordName(replacedKind, row.version.End, id)
		if row.lower != nil {
			due.replacements = append(due.replacements, row.lower...)
			t.disk.Put(replaced, nil)
			continue
		}
		tombstone := row.version
		tombstone.Values = slices.Concat(tombstone.Values, make([]record.Value, len(t.schema.Measures)))
		tombstone.Deleted = true
		if !row.version.Deleted {
			due.tombstones = t.schema.AppendRow(due.tombstones, &tombstone)
		}
		if t.disk.Has(replaced) { // A stream's tombstone need not hide a replacement.
			due.replacements = t.schema.AppendRow(due.replacements, &tombstone)
		}
	}
}
