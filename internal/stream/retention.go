package stream

import (
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/transforms/record"
)

// longestBacklog is how long Pub/Sub can keep a message.
const longestBacklog = 31 * 24 * time.Hour

// retention remembers where the watermark stood over the last hour of running time. A window that expired
// within that hour is kept, since a message that was published in time for it may still be on its way.
// Its JSON is a stored form.
type retention struct {
	// Running is how long the job has been reading with Pub/Sub answering, over all its runs, in milliseconds.
	Running int64  `json:"running"`
	Marks   []mark `json:"marks"`

	lastTick int64
}

// mark is where the watermark stood at a running time, and a time of day.
type mark struct {
	Running   int64 `json:"running"`
	At        int64 `json:"at"`
	Watermark int64 `json:"watermark"`
}

// tick counts the time since the last one, unless the job was not reading.
func (r *retention) tick(now, watermark int64, reading bool) {
	const markEvery = 60_000
	if elapsed := now - r.lastTick; reading && elapsed > 0 && elapsed <= deafAfter {
		r.Running += elapsed
	}
	r.lastTick = now
	if len(r.Marks) == 0 || r.Running >= r.Marks[len(r.Marks)-1].Running+markEvery {
		r.Marks = append(r.Marks, mark{r.Running, now, watermark})
	}
	for len(r.Marks) > 1 && r.isOld(r.Marks[1]) {
		r.Marks = r.Marks[1:]
	}
}

func (r *retention) isOld(m mark) bool {
	return r.Running-m.Running >= engine.Grace || r.lastTick-m.At > longestBacklog.Milliseconds()
}

// oldWatermark returns the latest watermark that was passed long enough ago.
func (r *retention) oldWatermark() int64 {
	if len(r.Marks) == 0 || !r.isOld(r.Marks[0]) {
		return -record.Forever
	}
	return r.Marks[0].Watermark
}
