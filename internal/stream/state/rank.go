package state

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/stream/pages"
	"github.com/mullion/mullion/transforms/record"
)

// Ranker turns changes to the rows of a window into changes to its top rows.
// One ranks a shard's keys. Where there are many shards, another ranks what those give.
type Ranker struct {
	plan   *engine.Plan
	limits Limits
	// rows holds every row, by its window's end, after the revision that gave it. A correction can bring any to the top.
	rows *pages.Tree
	// changed marks the rows that are yet to be ranked, and best holds the top rows that were written.
	changed, best *pages.Tree
}

// OpenRanker returns the ranker that a store holds.
func OpenRanker(plan *engine.Plan, store pages.Store, limits Limits) *Ranker {
	r := &Ranker{plan: plan, limits: limits}
	r.rows = pages.Open(store, "ranked", limits.PageBytes, r.latestRevisions)
	r.changed = pages.Open(store, "unranked", limits.PageBytes, pages.KeepOne)
	r.best = pages.Open(store, "best", limits.PageBytes, standingRows(plan))
	return r
}

func (r *Ranker) trees() []*pages.Tree { return []*pages.Tree{r.rows, r.changed, r.best} }

func splitRevision(data []byte) (revision uint64, row []byte) {
	revision, n := binary.Uvarint(data)
	return revision, data[n:]
}

// latestRevisions keeps tombstones, since an earlier revision may be yet to come.
func (r *Ranker) latestRevisions(kept, records []pages.Record) []pages.Record {
	slices.SortStableFunc(records, func(a, b pages.Record) int {
		first, _ := splitRevision(a.Data)
		second, _ := splitRevision(b.Data)
		return cmp.Compare(first, second)
	})
	kept, _ = latestBy(kept, records, func(data []byte) []byte {
		_, row := splitRevision(data)
		return r.plan.Schema.AppendID(nil, rowIn(r.plan, row))
	})
	return kept
}

// Add takes changes. Those to one key may come in any order, as long as a later one has a later revision.
func (r *Ranker) Add(changes []record.Batch, revision int64) {
	var data []byte
	for row := range finish.RowsOf(r.plan.Schema, changes) {
		position := rowPosition(r.plan, row)
		data = binary.AppendUvarint(data[:0], uint64(revision))
		data = r.plan.Schema.AppendRow(data, row)
		r.rows.Add(pages.Record{Position: position, Data: data})
		r.changed.Add(pages.Record{Position: position})
	}
}

// NextEnd returns the end of the earliest window whose changes are yet to be ranked, or engine.Never.
func (r *Ranker) NextEnd() int64 {
	end, found := r.changed.First(pages.Always.First)
	if !found {
		return engine.Never
	}
	return end
}

// RankNext ranks the earliest windows that have changed and end by until, and returns the changes to their top rows.
func (r *Ranker) RankNext(until int64) []record.Batch {
	first := r.NextEnd()
	ends := pages.Span{First: first, Last: min(until, r.changed.Reach(first, r.limits.PageBytes))}
	var changes []record.Batch
	for _, end := range r.changedEnds(ends) {
		changes = append(changes, r.rank(pages.At(end))...)
	}
	r.changed.DropBefore(ends.Last + 1)
	for row := range finish.RowsOf(r.plan.Schema, changes) {
		logRow(r.plan, r.best, row)
	}
	return changes
}

func (r *Ranker) changedEnds(within pages.Span) (ends []int64) {
	for mark := range r.changed.Merged(within, pages.AllKeys) {
		if len(ends) == 0 || ends[len(ends)-1] != mark.Time {
			ends = append(ends, mark.Time)
		}
	}
	return ends
}

// rank looks first at the top rows and those that changed. No other can matter, unless a top row has fallen.
func (r *Ranker) rank(end pages.Span) []record.Batch {
	var written record.Batch
	ranks := map[string]record.Value{}
	keys := pages.AllKeys
	for best := range r.best.Merged(end, pages.AllKeys) {
		row := rowIn(r.plan, best.Data)
		ranks[string(r.plan.Schema.AppendID(nil, row))] = row.Values[r.plan.TopBy]
		written.Rows = append(written.Rows, best.Data...)
		keys.Only = append(keys.Only, best.Hash)
	}
	if len(ranks) == 0 {
		top, _ := r.topOf(end, pages.AllKeys, nil)
		return top
	}
	keys.Only = r.withChanged(end, keys.Only)
	top, fell := r.topOf(end, keys, ranks)
	if fell && keys.Only != nil {
		top, _ = r.topOf(end, pages.AllKeys, nil)
	}
	return finish.Changes(r.plan, []record.Batch{written}, top)
}

// withChanged adds the hashes of a window's changed rows to some others. If they are very many it returns nil, for all.
func (r *Ranker) withChanged(end pages.Span, hashes []uint32) []uint32 {
	for mark := range r.changed.Scan(end, pages.AllKeys) {
		if len(hashes) > r.limits.ChunkRows {
			return nil
		}
		hashes = append(hashes, mark.Hash)
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// topOf returns the top rows among some keys, and whether any row is gone or ranks lower than it did.
func (r *Ranker) topOf(end pages.Span, keys pages.Keys, ranks map[string]record.Value) (top []record.Batch, fell bool) {
	ranking := finish.NewRanking(r.plan)
	var id []byte
	for stored := range r.rows.Merged(end, keys) {
		_, data := splitRevision(stored.Data)
		row := rowIn(r.plan, data)
		id = r.plan.Schema.AppendID(id[:0], row)
		rank, wasTop := ranks[string(id)]
		if wasTop && (row.Deleted || record.Compare(row.Values[r.plan.TopBy], rank) < 0) {
			fell = true
		}
		if !row.Deleted {
			ranking.Add(row)
		}
	}
	return ranking.Rows(), fell
}

// Flush writes what has changed to the store.
func (r *Ranker) Flush() {
	for _, tree := range r.trees() {
		tree.Flush()
	}
}

// Forget drops the windows that end by until.
func (r *Ranker) Forget(until int64) {
	for _, tree := range r.trees() {
		tree.DropBefore(until + 1)
	}
}
