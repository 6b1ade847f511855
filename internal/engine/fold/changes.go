package fold

import (
	"bytes"
	"iter"

	"github.com/mullion/mullion/transforms/record"
)

// Changes returns what turns the rows before into the rows after: those that
// are new or differ, and then a tombstone for each that is gone.
func (p *Plan) Changes(before, after []record.Batch) (changes []record.Batch) {
	if len(before) == 0 {
		return after
	}
	schema := p.Schema
	written := map[string][]byte{}
	var id, encoded []byte
	for row := range p.RowsOf(before) {
		id = schema.AppendID(id[:0], row)
		written[string(id)] = schema.AppendRow(nil, row)
	}
	for row := range p.RowsOf(after) {
		id = schema.AppendID(id[:0], row)
		encoded = schema.AppendRow(encoded[:0], row)
		// Without early, partial rows come only at a stop, and a file drops them when the job resumes.
		if !bytes.Equal(written[string(id)], encoded) || row.Partial && p.Early == 0 {
			changes = p.AppendRow(changes, row)
		}
		delete(written, string(id))
	}
	for row := range p.RowsOf(before) {
		id = schema.AppendID(id[:0], row)
		if written[string(id)] != nil {
			row.Deleted = true
			changes = p.AppendRow(changes, row)
		}
	}
	return changes
}

// RowsOf yields the rows of some batches. It reuses the Row.
func (p *Plan) RowsOf(batches []record.Batch) iter.Seq[*record.Row] {
	return func(yield func(*record.Row) bool) {
		for _, batch := range batches {
			for row := range p.Schema.Rows(batch.Rows) {
				if !yield(row) {
					return
				}
			}
		}
	}
}

// AppendKey appends a row's key as its entries have it.
func (p *Plan) AppendKey(dst []byte, row *record.Row) []byte {
	for _, v := range row.Values[:len(p.keys)] {
		dst = v.Encode(dst)
	}
	return dst
}
