package fold

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// Ranking keeps the best rows of each window among those that it is given. Its memory follows top.n.
type Ranking struct {
	plan    *Plan
	windows map[span][]ranked
}

type ranked struct {
	by       record.Value
	key, row []byte
}

// NewRanking returns a ranking that has seen no row.
func (p *Plan) NewRanking() *Ranking { return &Ranking{plan: p, windows: map[span][]ranked{}} }

// Rank returns the value by which top orders a row.
func (p *Plan) Rank(row *record.Row) record.Value { return row.Values[p.topBy] }

// Add takes a row. The text that it points into must not change.
func (r *Ranking) Add(row *record.Row) {
	const slack = 64
	window := span{row.Start, row.End}
	encoded := r.plan.Schema.AppendID(nil, row)
	keyLength := len(encoded)
	encoded = r.plan.Schema.AppendRow(encoded[:0], row)
	rows := r.windows[window]
	rows = append(rows, ranked{r.plan.Rank(row), encoded[:keyLength], encoded})
	if len(rows) > 2*r.plan.Spec.Top.N+slack {
		rows = r.best(rows)
	}
	r.windows[window] = rows
}

// best drops all but the top rows. Ties go to the smaller key.
func (r *Ranking) best(rows []ranked) []ranked {
	slices.SortFunc(rows, func(a, b ranked) int { return cmp.Or(record.Compare(b.by, a.by), bytes.Compare(a.key, b.key)) })
	return rows[:min(len(rows), r.plan.Spec.Top.N)]
}

// Rows returns the top rows, sorted by window and key.
func (r *Ranking) Rows() []record.Batch { return pack(r.segments()) }

func (r *Ranking) segments() (segments []segment) {
	byWindow := func(a, b span) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end)) }
	for _, window := range slices.SortedFunc(maps.Keys(r.windows), byWindow) {
		rows := r.best(r.windows[window])
		slices.SortFunc(rows, func(a, b ranked) int { return bytes.Compare(a.key, b.key) })
		s := segment{start: window.start, end: window.end, count: int64(len(rows))}
		for _, row := range rows {
			s.rows = append(s.rows, row.row...)
		}
		segments = append(segments, s)
	}
	return segments
}

// top keeps the best rows of each window.
func (p *Plan) top(segments []segment) []segment {
	ranking := p.NewRanking()
	for _, s := range segments {
		for row := range p.Schema.Rows(s.rows) {
			ranking.Add(row)
		}
	}
	return ranking.segments()
}
