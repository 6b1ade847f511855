package intake

import (
	"time"

	"github.com/mullion/mullion/transforms/record"
)

// All in milliseconds.
const (
	// A message older than staleAge on arrival is backlog, which Pub/Sub delivers in any order.
	staleAge = 2000
	// Input is over once it has paused this long after a backlog, a large pull, or a few messages.
	backlogPause, burstPause, tricklePause = 3000, 1000, 100
	burstMessages                          = 100
	// While input never pauses, the watermark catches up with the oldest event of the last horizon.
	backlogHorizon, liveHorizon = 60_000, 3000
	// After deafAfter with no answer from the service, silence says nothing.
	deafAfter = 3 * int64(probeEvery/time.Millisecond)
)

// unknownLag keeps the watermark where it is.
const unknownLag = 2 * record.Forever

// Clock is the part of the watermark that outlives a run.
type Clock struct {
	Watermark int64
	// Newest is the latest event time seen, and Published the latest publish time.
	Newest, Published int64
}

var newClock = Clock{Watermark: -record.Forever, Newest: -record.Forever}

// watermark estimates the event time before which no more events will come, less wait.
//
// Its aim is the newest event time, plus the time for which input has been quiet. It
// goes straight there when input pauses. While input flows it moves no faster than the
// clock, and in a backlog not at all, since earlier events may be next.
type watermark struct {
	Clock
	wait int64
	// heard is when the service last answered. Until heldUntil, messages that were lost in transit may come again.
	started, heard, heldUntil int64
	// lag is how far behind the clock the watermark stays while input flows.
	lag  int64
	flow flow
}

// flow is a stretch of input with no pause.
type flow struct {
	until, backlogUntil int64
	// since is when the current horizon began. oldest is its earliest event time, which arrived at oldestAt.
	since, oldest, oldestAt int64
}

func newWatermark(clock Clock, wait, now, heldUntil int64) *watermark {
	return &watermark{Clock: clock, wait: wait, started: now, heldUntil: heldUntil, lag: unknownLag}
}

func (f *flow) extend(now, pause int64) {
	if now >= f.until || pause == backlogPause && now >= f.backlogUntil {
		f.newHorizon(now)
	}
	if f.until = max(f.until, now+pause); pause == backlogPause {
		f.backlogUntil = f.until
	}
}

func (f *flow) newHorizon(now int64) { f.since, f.oldest = now, record.Forever }

// arrival describes the answer to one pull.
type arrival struct {
	messages                      int
	earliest, latest              int64
	firstPublished, lastPublished int64
}

func (w *watermark) observe(a arrival, now int64) {
	if now-w.heard > deafAfter && w.Newest != -record.Forever { // The job or the link was down, the machine slept, or a sink was slow.
		w.flow.extend(now, backlogPause)
	}
	if w.heard = now; a.messages == 0 {
		return
	}
	switch {
	case a.firstPublished < max(now-staleAge, w.started):
		w.flow.extend(now, backlogPause)
	case a.messages >= burstMessages:
		w.flow.extend(now, burstPause)
	default:
		w.flow.extend(now, tricklePause)
	}
	if a.earliest < w.flow.oldest {
		w.flow.oldest, w.flow.oldestAt = a.earliest, now
	}
	if a.latest != -record.Forever {
		w.Newest, w.Published = max(w.Newest, a.latest), max(w.Published, min(a.lastPublished, now))
	}
}

// sure reports whether silence means that there is nothing to read.
func (w *watermark) sure(now int64) bool { return now >= w.heldUntil && now-w.heard <= deafAfter }

// advance moves the watermark. ended says that input has been idle for as long as the user asked.
func (w *watermark) advance(now int64, ended bool) {
	if w.Newest == -record.Forever || !w.sure(now) {
		return
	}
	aim, f := w.Newest+max(0, now-w.Published)-w.wait, &w.flow
	switch age := now - f.since; {
	case ended || now >= f.until:
		w.lag = now - aim
	case now < f.backlogUntil:
		if w.lag = unknownLag; age >= backlogHorizon && f.oldest != record.Forever {
			w.Watermark = max(w.Watermark, f.oldest-w.wait)
			f.newHorizon(now)
		}
	case age >= liveHorizon:
		if f.oldest != record.Forever {
			w.lag = min(w.lag, f.oldestAt-f.oldest)
		}
		f.newHorizon(now)
	}
	w.Watermark = max(w.Watermark, min(aim, now-w.lag))
}
