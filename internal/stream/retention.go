package stream

import (
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/transforms/record"
)

// longestBacklog is how long Pub/Sub can keep a message.
const longestBacklog = 31 * 24 * time.Hour

// runningTime is how long a job has been reading with Pub/Sub answering, over all its runs. Its JSON is a stored form.
type runningTime struct {
	Millis int64 `json:"millis"`

	lastTick int64
}

// tick counts the time since the last one, unless the job was not reading.
func (r *runningTime) tick(now int64, reading bool) {
	if elapsed := now - r.lastTick; reading && elapsed > 0 && elapsed <= deafAfter {
		r.Millis += elapsed
	}
	r.lastTick = now
}

// retention remembers where a watermark stood over the last hour of running time. A window that expired
// within that hour is kept, since a message that was published in time for it may still be on its way.
// Its JSON is a stored form.
type retention struct {
	Marks []mark `json:"marks"`

	latest mark
}

// mark is where the watermark stood at a running time, and a time of day.
type mark struct {
	Running   int64 `json:"running"`
	At        int64 `json:"at"`
	Watermark int64 `json:"watermark"`
}

func (r *retention) note(running, now, watermark int64) {
	const markEvery = 60_000
	r.latest = mark{running, now, watermark}
	if len(r.Marks) == 0 || running >= r.Marks[len(r.Marks)-1].Running+markEvery {
		r.Marks = append(r.Marks, r.latest)
	}
	for len(r.Marks) > 1 && r.isOld(r.Marks[1]) {
		r.Marks = r.Marks[1:]
	}
}

func (r *retention) isOld(m mark) bool {
	return r.latest.Running-m.Running >= engine.Grace || r.latest.At-m.At > longestBacklog.Milliseconds()
}

// oldWatermark returns the latest watermark that was passed long enough ago.
func (r *retention) oldWatermark() int64 {
	if len(r.Marks) == 0 || !r.isOld(r.Marks[0]) {
		return -record.Forever
	}
	return r.Marks[0].Watermark
}
