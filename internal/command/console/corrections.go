package console

import (
	"time"

	"github.com/mullion/mullion/transforms/record"
)

const mostCorrections = 8

// correction is a row that stragglers added, changed or withdrew.
type correction struct {
	At  int64 `json:"at"`
	Row *row  `json:"row"`
	// Was is the version before, if that is among the latest rows.
	Was *row `json:"was"`
}

// corrections has the latest, in order.
type corrections struct{ latest []correction }

type correctionsView struct {
	Count  int64        `json:"count"`
	Latest []correction `json:"latest"`
}

// add takes the first few rows of a batch, which has yet to reach the rows that were written.
func (c *corrections) add(batch record.Batch, written *latestRows, now time.Time) {
	taken := 0
	for r := range written.schema.Rows(batch.Rows) {
		id := written.idOf(r)
		c.latest = append(c.latest, correction{At: now.UnixMilli(), Row: newRow(r, id), Was: written.find(r.End, id)})
		taken++
		if taken == mostCorrections {
			break
		}
	}
	c.latest = keepLast(c.latest, mostCorrections)
}
