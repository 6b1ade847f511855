package stream

import (
	"github.com/mullion/mullion/internal/engine/fold"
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
	deafAfter = 3000
)

// unknownLag keeps the watermark where it is.
const unknownLag = 2 * record.Forever

// position is the part of the watermark that outlives a run. Its JSON is a stored form.
type position struct {
	Watermark int64 `json:"watermark"`
	// MovedAt is the time of day at which it last moved.
	MovedAt int64 `json:"moved_at"`
	// Newest is the latest event time seen, and Published the latest publish time.
	Newest    int64 `json:"newest"`
	Published int64 `json:"published"`
}

var beforeAnyEvent = position{Watermark: -record.Forever, Newest: -record.Forever}

// watermark estimates the event time before which no more events will come, less wait.
//
// Its aim is the newest event time, plus the time for which input has been quiet. It
// goes straight there when input pauses. While input flows it moves no faster than the
// clock, and in a backlog not at all, since earlier events may be next.
type watermark struct {
	position
	wait int64
	// delays keeps the aim behind the bulk of recent events. It is nil if the job gives wait.
	delays *delays
	// heard is when the service last answered. Until heldUntil, messages that were lost in transit may come again.
	started, heard, heldUntil int64
	// lag is how far behind the clock the watermark stays while input flows.
	lag      int64
	flow     flow
	lateness Lateness
}

// flow is a stretch of input with no pause.
type flow struct {
	until, backlogUntil int64
	// since is when the current horizon began. oldest is its earliest event time, which arrived at oldestAt.
	since, oldest, oldestAt int64
}

func newWatermark(from position, wait, now int64) *watermark {
	return &watermark{position: from, wait: wait, started: now, lag: unknownLag}
}

func (f *flow) extend(now, pause int64) {
	backlogBegins := pause == backlogPause && now >= f.backlogUntil
	if now >= f.until || backlogBegins {
		f.newHorizon(now)
	}
	f.until = max(f.until, now+pause)
	if pause == backlogPause {
		f.backlogUntil = f.until
	}
}

func (f *flow) newHorizon(now int64) { f.since, f.oldest = now, record.Forever }

// arrival describes the new messages of one pull.
type arrival struct {
	messages       int
	firstPublished int64
	// These three are of the events that may move the watermark.
	earliest, latest, lastPublished int64
}

func newArrival() arrival {
	return arrival{firstPublished: record.Forever, earliest: record.Forever, latest: -record.Forever}
}

// noteEvent adds a message to its arrival.
func (w *watermark) noteEvent(a *arrival, seen fold.Seen, published, now int64) {
	a.messages++
	a.firstPublished = min(a.firstPublished, published)
	if !seen.Timed {
		return
	}
	if !seen.Filtered {
		w.noteLateness(a, seen.Time, published)
	}
	if w.delays != nil && seen.Filtered {
		// A heartbeat says nothing of the events that count.
		// In a replay, though, a filtered event shows how far it has got.
		if seen.Time >= published-farBehind || seen.Time <= w.Newest {
			return
		}
		w.delays.firstSeen = min(w.delays.firstSeen, now)
	} else if w.delays != nil {
		w.delays.add(seen.Time, published, now)
	}
	a.earliest = min(a.earliest, seen.Time)
	a.latest = max(a.latest, seen.Time)
	a.lastPublished = max(a.lastPublished, published)
}

// noteArrival takes the answer to a pull.
func (w *watermark) noteArrival(a arrival, now int64) {
	if now-w.heard > deafAfter && w.Newest != -record.Forever {
		// The job or the link was down, the machine slept, or a sink was slow.
		w.flow.extend(now, backlogPause)
	}
	w.heard = now
	switch {
	case a.messages == 0:
		return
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
	w.Newest = max(w.Newest, a.latest)
	w.Published = max(w.Published, min(a.lastPublished, now))
}

// noteBusy says that the job is behind, so that this is no pause in the input.
func (w *watermark) noteBusy(now int64) { w.flow.extend(now, tricklePause) }

// sure reports whether silence means that there is nothing to read.
func (w *watermark) sure(now int64) bool { return now >= w.heldUntil && now-w.heard <= deafAfter }

// aim returns where the watermark belongs if nothing is on its way.
func (w *watermark) aim(now int64, ended bool) int64 {
	aim := w.Newest + max(0, now-w.Published) - w.wait
	if w.delays == nil {
		return aim
	}
	if w.Watermark == -record.Forever && !ended && now < w.delays.firstSeen+w.wait {
		return -record.Forever // The first producer to be heard may not be like the others.
	}
	return min(aim, w.delays.limit(w.Newest-w.Published, now, ended))
}

// advance moves the watermark. ended says that input has been idle for as long as the user asked.
func (w *watermark) advance(now int64, ended bool) {
	if w.Newest == -record.Forever || !w.sure(now) {
		return
	}
	f := &w.flow
	aim := w.aim(now, ended)
	reached := w.Watermark
	switch age := now - f.since; {
	case ended || now >= f.until:
		w.lag = now - aim
	case now < f.backlogUntil:
		w.lag = unknownLag
		if age >= backlogHorizon && f.oldest != record.Forever {
			reached = f.oldest - w.wait
			f.newHorizon(now)
		}
	case age >= liveHorizon:
		if f.oldest != record.Forever {
			w.lag = min(w.lag, f.oldestAt-f.oldest)
		} else if w.lag == unknownLag { // None of the flow is for this watermark, as when its time field has gone.
			w.lag = now - aim
		}
		f.newHorizon(now)
	}
	reached = min(aim, max(reached, now-w.lag))
	if reached > w.Watermark {
		w.Watermark, w.MovedAt = reached, now
	}
}

// whenPublished returns the watermark to judge a message by:
// the time that it spent in Pub/Sub does not count against it.
func (w *watermark) whenPublished(published int64) int64 {
	return min(w.Watermark-max(0, w.MovedAt-published), published-w.wait)
}
