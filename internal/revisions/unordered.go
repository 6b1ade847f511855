package revisions

import (
	"cmp"
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// Unordered returns the rows that stand, sorted by window and key, when the order of writing is lost, as it is in
// a PCollection. A row's version then says which is later, and a tombstone cancels one write of the row it repeats.
// Only if rows of one version differ, as when a rank has moved, does the last among the batches decide.
func Unordered(schema record.Schema, batches []record.Batch) []record.Row {
	histories := map[string]*history{}
	for _, batch := range batches {
		for row := range schema.Rows(batch.Rows) {
			id := idOf(schema, row)
			h := histories[id]
			if h == nil || version(row) > version(&h.last) {
				h = &history{last: row.Clone()}
				histories[id] = h
			}
			if version(row) == version(&h.last) {
				h.add(row)
			}
		}
	}
	var rows []record.Row
	for _, h := range histories {
		if h.stands() {
			h.last.Deleted = false
			rows = append(rows, h.last)
		}
	}
	if schema.Sessions {
		rows = withoutMergedSessions(schema, rows)
	}
	slices.SortFunc(rows, func(a, b record.Row) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), compareKeys(schema, a, b))
	})
	return rows
}

// history is what was written of the newest version of a window and key.
type history struct {
	last record.Row
	// writes counts the rows, less the tombstones.
	writes int
	differ bool
}

func (h *history) add(row *record.Row) {
	h.differ = h.differ || !slices.Equal(row.Values, h.last.Values)
	h.last = row.Clone()
	if row.Deleted {
		h.writes--
	} else {
		h.writes++
	}
}

func (h *history) stands() bool {
	if h.differ {
		return !h.last.Deleted
	}
	return h.writes > 0
}

// version puts a final row after the partial one with as many events.
func version(row *record.Row) int64 {
	if row.Partial {
		return 2 * row.Events
	}
	return 2*row.Events + 1
}

// withoutMergedSessions drops each session that lies inside another, since Beam's own leave no tombstone.
func withoutMergedSessions(schema record.Schema, rows []record.Row) []record.Row {
	slices.SortFunc(rows, func(a, b record.Row) int {
		return cmp.Or(compareKeys(schema, a, b), cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End))
	})
	var kept []record.Row
	for _, row := range rows {
		if len(kept) > 0 {
			last := kept[len(kept)-1]
			if compareKeys(schema, last, row) == 0 && row.End <= last.End {
				continue
			}
		}
		kept = append(kept, row)
	}
	return kept
}

func compareKeys(schema record.Schema, a, b record.Row) int {
	keys := len(schema.Keys)
	return slices.CompareFunc(a.Values[:keys], b.Values[:keys], record.Compare)
}
