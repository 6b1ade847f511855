package stream

import "github.com/mullion/mullion/internal/length"

// Lateness counts messages by how far their time was behind the newest when they were published.
// It has an item for each rung of length.Ladder, for those that were at most so far behind and further than the last.
type Lateness [len(length.Ladder)]int64

// noteLateness counts a message of an arrival. Like the watermark, it takes the newest time to move on with the clock
// after it was published. So the order in which Pub/Sub delivers a backlog makes no difference.
func (w *watermark) noteLateness(a *arrival, eventTime, published int64) {
	newest := max(w.Newest, a.latest)
	sincePublished := published - max(w.Published, a.lastPublished)
	w.lateness[length.Rung(newest+sincePublished-eventTime)]++
}
