package revisions

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// Unordered returns the rows that stand, sorted by window and key, when the order of writing is lost, as it is in
// a PCollection. A row's version then says which is later, and a tombstone cancels one write of the row it repeats.
func Unordered(schema record.Schema, batches []record.Batch) []record.Row {
	newest := map[string]int64{}
	writes := map[string]int{}
	for _, batch := range batches {
		for row := range schema.Rows(batch.Rows) {
			id := idOf(schema, row)
			newest[id] = max(newest[id], version(row))
			change := 1
			if row.Deleted {
				change = -1
			}
			row.Deleted = false
			writes[string(schema.AppendRow(nil, row))] += change
		}
	}
	var rows []record.Row
	for _, encoded := range slices.Sorted(maps.Keys(writes)) {
		for row := range schema.Rows([]byte(encoded)) {
			if writes[encoded] > 0 && version(row) == newest[idOf(schema, row)] {
				rows = append(rows, *row)
			}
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
