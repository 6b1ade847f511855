package lookup

import (
	"slices"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine"
)

// Probe is the memory for reading a table, a batch of events at a time. It is for one goroutine.
//
// Each step is a short loop over the batch, in which the waits for memory overlap.
// Only the keys that are long, absent or far from home search the index one by one.
type Probe struct {
	keys          column.Keys
	homes, places []int32
}

// Find fills in the row for each event, given a column for each of the table's keys.
// It reports whether the table has a row for all.
func (p *Probe) Find(table *Table, keys []*column.Column, rows []int32) (foundAll bool) {
	x := &table.index
	p.keys.Encode(len(rows), keys...)
	p.homes = x.findHomes(p.homes, p.keys.Keys)
	x.findAtHome(p.keys.Keys, p.homes, rows)
	if len(p.keys.Store) > 0 {
		x.touchLongKeys(p.keys.Keys, p.homes)
	}
	foundAll = true
	for i := range rows {
		if rows[i] != NoRow {
			continue
		}
		row, found := x.search(p.homes[i], p.keys.Keys[i], p.keys.Store)
		if found {
			rows[i] = row
		}
		foundAll = foundAll && found
	}
	for _, key := range keys {
		if key.HasNulls() {
			markNoKey(rows, key.Nulls)
		}
	}
	return foundAll
}

func markNoKey(rows []int32, nulls []bool) {
	for i, isNull := range nulls[:len(rows)] {
		if isNull {
			rows[i] = NoKey
		}
	}
}

// Take makes out the values that a column has in some rows. Its texts point into the table.
func (p *Probe) Take(out *column.Column, table *Table, wanted engine.TableColumn, rows []int32) {
	stored := &table.values[slices.Index(table.valueColumns, wanted)]
	if stored.codes == nil {
		out.Take(&stored.Column, rows)
		return
	}
	p.places = column.Resize(p.places, len(rows))
	places, codes := p.places[:len(rows)], stored.codes
	for i, row := range rows {
		places[i] = int32(codes[row])
	}
	out.Take(&stored.Column, places)
}
