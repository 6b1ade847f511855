package oracle

import (
	"cmp"
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// contest is the rows that are ranked against each other. A key column that is not in per is NULL here.
type contest struct {
	span
	k, g record.Value
}

func (j Job) contestOf(r Row) contest {
	c := contest{span: span{r.Start, r.End}}
	if slices.Contains(j.Per, "k") {
		c.k = r.Values[0]
	}
	if slices.Contains(j.Per, "g") {
		c.g = r.Values[1]
	}
	return c
}

func (j Job) top(rows []Row) (best []Row) {
	by := j.keys() + j.By
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(compare(b.Values[by], a.Values[by]), compareRows(j.keys(), a.Row, b.Row))
	})
	taken := map[contest]int{}
	for _, r := range rows {
		c := j.contestOf(r)
		if taken[c] == j.Top {
			continue
		}
		taken[c]++
		if j.Rank {
			r.Values = append(r.Values, record.IntValue(int64(taken[c])))
			r.slack = append(r.slack, 0)
		}
		best = append(best, r)
	}
	return best
}
