package finish

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/transforms/record"
)

// Ranking keeps the best rows of each window and value of top.per, among those that it is given.
// Its memory follows top.n times the number of those.
type Ranking struct {
	plan     *engine.Plan
	windows  map[bounds]contests
	per, key []byte
}

// contests holds a window's candidates by their values of top.per.
type contests map[string]*candidates

// candidates is the rows that may be among the best of those that compete.
type candidates struct {
	rows []ranked
	// bar is a row that top.n rows are known to match or beat, once there is one.
	bar *ranked
}

type ranked struct {
	by record.Value
	// key is the row's sort key.
	key, row []byte
	// rank is set once all rows have been seen.
	rank int64
}

// byRank puts the better row first. Ties go to the smaller key.
func byRank(a, b ranked) int { return cmp.Or(record.Compare(b.by, a.by), bytes.Compare(a.key, b.key)) }

// NewRanking returns a ranking that has seen no row.
func NewRanking(plan *engine.Plan) *Ranking {
	return &Ranking{plan: plan, windows: map[bounds]contests{}}
}

// Add takes a copy of a row, unless it is known to lose.
func (r *Ranking) Add(row *record.Row) {
	c := r.candidatesFor(row)
	by := row.Values[r.plan.TopBy]
	if c.bar != nil && record.Compare(by, c.bar.by) < 0 {
		return
	}
	r.key = r.plan.Schema.AppendSortKey(r.key[:0], row)
	if c.bar != nil && byRank(ranked{by: by, key: r.key}, *c.bar) > 0 {
		return
	}
	encoded := r.plan.Schema.AppendRow(bytes.Clone(r.key), row)
	c.rows = append(c.rows, ranked{by: by.Clone(), key: encoded[:len(r.key)], row: encoded[len(r.key):]})
	if n := r.plan.Spec.Top.N; len(c.rows)/2 > n {
		c.keepBest(n)
		c.bar = new(c.rows[n-1])
	}
}

func (r *Ranking) candidatesFor(row *record.Row) *candidates {
	window := bounds{row.Start, row.End}
	all := r.windows[window]
	if all == nil {
		all = contests{}
		r.windows[window] = all
	}
	r.per = r.plan.AppendPer(r.per[:0], row)
	c := all[string(r.per)]
	if c == nil {
		c = &candidates{}
		all[string(r.per)] = c
	}
	return c
}

func (c *candidates) keepBest(n int) {
	slices.SortFunc(c.rows, byRank)
	c.rows = c.rows[:min(len(c.rows), n)]
}

// Rows returns the top rows, sorted by window and key.
func (r *Ranking) Rows() []record.Batch {
	return pack(segmentsOf([]sweptPartition{{segments: r.segments()}}))
}

func (r *Ranking) segments() (segments []segment) {
	byWindow := func(a, b bounds) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) }
	for _, window := range slices.SortedFunc(maps.Keys(r.windows), byWindow) {
		for rows := range slices.Chunk(r.winners(window), segmentRows) {
			segments = append(segments, segment{bounds: window, rows: r.encode(rows), count: int64(len(rows))})
		}
	}
	return segments
}

// segmentRows keeps a window with many values of top.per from making one huge batch.
const segmentRows = 4096

// winners returns a window's top rows with their ranks, sorted by key.
func (r *Ranking) winners(window bounds) (rows []ranked) {
	for _, c := range r.windows[window] {
		c.keepBest(r.plan.Spec.Top.N)
		for i := range c.rows {
			c.rows[i].rank = int64(i + 1)
		}
		rows = append(rows, c.rows...)
	}
	slices.SortFunc(rows, func(a, b ranked) int { return bytes.Compare(a.key, b.key) })
	return rows
}

// encode puts rows end to end, each with its rank in place of any that an earlier ranking gave it.
func (r *Ranking) encode(rows []ranked) []byte {
	var encoded []byte
	for _, winner := range rows {
		encoded = append(encoded, winner.row...)
	}
	if !r.plan.HasRank() {
		return encoded
	}
	var numbered []byte
	for row := range r.plan.Schema.Rows(encoded) {
		row.Values[r.plan.TopRank] = record.IntValue(rows[0].rank)
		numbered = r.plan.Schema.AppendRow(numbered, row)
		rows = rows[1:]
	}
	return numbered
}
