package stages

import (
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
)

// Who judges whether an event is late:
//
// With publish times the fold does. Otherwise only the step that holds the windows can know the watermark, and by then
// events have become partial results. So the fold keeps the payloads of those that the clock does not show to be in
// time, and only they can be late. The others count, and windows are kept for them until the clock too has moved on.
// A local source knows better than the clock: in a backlog its watermark stands still, and no event can be late.

// clockMargin is how many milliseconds an event may be ahead of the clock, and how many it must have to spare before
// its window expires, for the clock to vouch for it.
const clockMargin = 5000

// goesByClock reports whether the clock says which events of a stream are surely in time.
func (c *config) goesByClock() bool {
	return c.Env.Stream && !c.Env.ByPublishTime && c.Env.Script == nil && !c.plan.IsGlobal()
}

// choosePayloads tells a folder whose payloads to keep. The watermark cannot pass limit before its parts are out.
func (c *config) choosePayloads(folder *fold.Folder, limit int64) {
	if c.goesByClock() {
		soon := time.Now().UnixMilli() + clockMargin
		if c.Gathering.DedupeStep || c.Env.Distributed { // Only parts that are stamped early hold the watermark.
			limit = soon
		}
		folder.MayBeLate = c.expiredAt(min(soon, limit))
		folder.Ahead = soon
	} else if c.Env.Script != nil && !c.Env.ByPublishTime && !c.plan.IsGlobal() {
		folder.MayBeLate = engine.Never
	}
}

// transit is how long an event that the clock has vouched for may take to reach its window.
func (c *config) transit() int64 {
	switch {
	case !c.goesByClock():
		return 0
	case c.Env.Distributed:
		return engine.Grace
	}
	return time.Minute.Milliseconds()
}

// retention is how long a window is kept once it has closed. Where publish time decides what is late, an
// event that was in time may still be on its way when the watermark says that its window has expired.
func (c *config) retention() int64 {
	late := max(c.plan.Late, 0)
	if c.Env.ByPublishTime {
		return late + engine.Grace
	}
	return late
}

// forgettable returns the end of the last window whose state may go, once those that end by closed have closed.
func (c *config) forgettable(closed int64) int64 {
	byWatermark := closed - c.retention()
	if !c.goesByClock() {
		return byWatermark
	}
	return min(byWatermark, c.expiredAt(time.Now().UnixMilli()-c.transit()))
}

// expiredAt returns the end of the last window that takes no event which is published at a time.
func (c *config) expiredAt(published int64) int64 { return published - c.plan.Wait - c.plan.Late }

// closedByClock returns the latest end of a window that can truly have closed. A drain fires later ones too.
func (c *config) closedByClock() int64 {
	const skew = time.Second
	return time.Now().Add(skew).UnixMilli() - c.plan.Wait
}
