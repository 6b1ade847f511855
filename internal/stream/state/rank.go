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
	// rows holds every row, by its window's end, after the revision that gave it.
	// A correction can bring any to the top.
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

// With top.per, the high bits of a row's hash are those of its values of top.per. So rows that compete lie together,
// in one bucket, and a change to one need not read the others. This is part of the stored form.
const withinBucket = 1<<20 - 1

func (r *Ranker) position(row *record.Row) pages.Position {
	position := rowPosition(r.plan, row)
	if len(r.plan.TopPer) > 0 {
		var buffer [64]byte
		bucket := pages.Hash(r.plan.AppendPer(buffer[:0], row)) &^ withinBucket
		position.Hash = bucket | position.Hash&withinBucket
	}
	return position
}

// Add takes changes. Those to one key may come in any order, as long as a later one has a later revision.
func (r *Ranker) Add(changes []record.Batch, revision int64) {
	var data []byte
	for row := range finish.RowsOf(r.plan.Schema, changes) {
		position := r.position(row)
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
		for _, keys := range r.changedBuckets(pages.At(end)) {
			changes = append(changes, r.rank(pages.At(end), keys)...)
		}
	}
	r.changed.DropBefore(ends.Last + 1)
	for row := range finish.RowsOf(r.plan.Schema, changes) {
		r.best.Add(pages.Record{Position: r.position(row), Data: r.plan.Schema.AppendRow(nil, row)})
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

// changedBuckets returns the ranges of keys to rank anew. If they outnumber the pages, one pass over all is cheaper.
func (r *Ranker) changedBuckets(end pages.Span) (buckets []pages.Keys) {
	all := []pages.Keys{pages.AllKeys}
	if len(r.plan.TopPer) == 0 {
		return all
	}
	most := r.rows.Size(end) / r.limits.PageBytes
	for mark := range r.changed.Merged(end, pages.AllKeys) {
		if len(buckets) == 0 || mark.Hash > buckets[len(buckets)-1].High {
			buckets = append(buckets, pages.Keys{Low: mark.Hash &^ withinBucket, High: mark.Hash | withinBucket})
		}
		if len(buckets) > most {
			return all
		}
	}
	return buckets
}

// rank looks first at the top rows and those that changed. No other can matter, unless a top row has fallen.
func (r *Ranker) rank(end pages.Span, within pages.Keys) []record.Batch {
	var written record.Batch
	ranks := map[string]record.Value{}
	keys := within
	for best := range r.best.Merged(end, within) {
		row := rowIn(r.plan, best.Data)
		ranks[string(r.plan.Schema.AppendID(nil, row))] = row.Values[r.plan.TopBy]
		written.Rows = append(written.Rows, best.Data...)
		keys.Only = append(keys.Only, best.Hash)
	}
	if len(ranks) == 0 {
		top, _ := r.topOf(end, within, nil)
		return top
	}
	keys.Only = r.withChanged(end, within, keys.Only)
	top, fell := r.topOf(end, keys, ranks)
	if fell && keys.Only != nil {
		top, _ = r.topOf(end, within, nil)
	}
	return finish.Changes(r.plan, []record.Batch{written}, top)
}

// withChanged adds the hashes of a window's changed rows to some others. If they are very many it returns nil, for all.
func (r *Ranker) withChanged(end pages.Span, within pages.Keys, hashes []uint32) []uint32 {
	for mark := range r.changed.Scan(end, within) {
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
