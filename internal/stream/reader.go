package stream

import (
	"context"
	"time"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/memory"
	"github.com/mullion/mullion/internal/stream/subscription"
	"github.com/mullion/mullion/transforms/record"
)

const (
	// tick is how often the watermark is looked at.
	tick = 40 * time.Millisecond
	// So many bytes make a step full, which stops the pulling until it is stored.
	stepBytes    = 64 << 20
	bulkMessages = 1000
	// A backlog counts as read after backlogIdle with no message of it. Pub/Sub is often slower to deliver the first.
	backlogIdle, firstMessageWait = 3 * time.Second, 10 * time.Second
)

// End says when a run ends by itself. The zero value is never.
type End struct {
	// Idle, if not zero, ends it after so long with no message.
	Idle time.Duration
	// Backlog ends it once the messages that were published before it began have come.
	Backlog bool
}

// ending is why the reading is over, if it is.
type ending int

const (
	notEnded ending = iota
	endedIdle
	endedByStop
)

// reader is the pull loop. It drops redeliveries, moves the watermarks, and says when the input is over.
type reader struct {
	source Source
	clock  Clock
	end    End
	stop   <-chan struct{}
	seen   *seenIDs
	// watermarks has one for each aggregation. They hear of the same pulls, so they agree on how Pub/Sub is doing.
	watermarks []*watermark
	// take is given the new messages of each pull, and says for each watermark what they tell it.
	take func([]record.Message) [][]fold.Seen

	pulls                   <-chan subscription.Pull
	mostMessages, mostBytes int
	// lastMessage is when any message last came, and backlogOver when the backlog will count as read.
	started, lastPoll, lastMessage, backlogOver time.Time
	// lastBulk is when a pull last brought bulkMessages.
	lastBulk time.Time
	unstored unstored
}

// unstored is the messages that have been read, and are not yet stored or acked.
type unstored struct {
	leases []subscription.Lease
	// ids are end to end.
	ids             []byte
	messages, bytes int
	redelivered     int64
}

func (r *reader) start(ctx context.Context) {
	// At most half of the table, so that the ids of all unstored messages are remembered; fewer where memory is short.
	// Each aggregation may make a group of every one.
	r.mostMessages = max(share(memory.Afford(len(r.seen.young)/2), len(r.watermarks)), bulkMessages)
	r.mostBytes = share(memory.Afford(stepBytes), len(r.watermarks))
	r.started = r.clock.Now()
	r.lastPoll, r.lastMessage = r.started, r.started
	r.backlogOver = r.started.Add(firstMessageWait)
	r.pulls = r.source.Start(ctx)
}

func (r *reader) full() bool {
	return r.unstored.messages >= r.mostMessages || r.unstored.bytes >= r.mostBytes
}

// isBehind reports whether messages were coming in bulk a moment ago.
func (r *reader) isBehind() bool { return r.clock.Now().Sub(r.lastBulk) < tick }

// poll waits for a pull, a tick or wake, and then moves the watermarks.
func (r *reader) poll(ctx context.Context, wake <-chan struct{}) (ending, error) {
	pulls := r.pulls
	if r.full() {
		pulls = nil
	}
	var nextTick <-chan time.Time
	if len(pulls) == 0 && len(wake) == 0 {
		nextTick = r.clock.After(tick)
	}
	select {
	case <-ctx.Done():
		return notEnded, context.Cause(ctx)
	case <-r.stop:
		return r.finish(endedByStop), nil
	case pull := <-pulls:
		if pull.Err != nil {
			return notEnded, pull.Err
		}
		r.receive(pull)
	case <-wake:
	case <-nextTick:
	}
	now := r.clock.Now()
	busy := len(r.pulls) > 0 || r.full()
	if busy {
		for _, w := range r.watermarks {
			w.noteBusy(now.UnixMilli())
		}
	}
	if r.full() || now.Sub(r.lastPoll) > time.Second { // The job was not listening.
		r.backlogOver = now.Add(max(backlogIdle, r.backlogOver.Sub(now)))
	}
	r.lastPoll = now
	idle := r.end.Idle > 0 && !busy && now.Sub(r.lastMessage) >= r.end.Idle
	backlogRead := r.end.Backlog && !now.Before(r.backlogOver)
	if (idle || backlogRead) && r.sure(now) {
		return r.finish(endedIdle), nil
	}
	r.advance(now, false)
	return notEnded, nil
}

func (r *reader) advance(now time.Time, ended bool) {
	for _, w := range r.watermarks {
		w.advance(now.UnixMilli(), ended)
	}
}

// sure reports whether silence means that there is nothing to read.
func (r *reader) sure(now time.Time) bool { return r.watermarks[0].sure(now.UnixMilli()) }

// lastHeard returns when Pub/Sub last answered, or else when the run began.
func (r *reader) lastHeard() time.Time {
	w := r.watermarks[0]
	return time.UnixMilli(max(w.heard, w.started))
}

func (r *reader) heldUntil() int64 { return r.watermarks[0].heldUntil }

// finish stops the pulling, and takes what has come already.
func (r *reader) finish(how ending) ending {
	r.source.StopPulling()
	before := r.unstored.messages
	for len(r.pulls) > 0 {
		if pull := <-r.pulls; pull.Err == nil { // The next run will meet any error again.
			r.receive(pull)
		}
	}
	now := r.clock.Now()
	stillOver := r.end.Backlog || r.unstored.messages == before
	r.advance(now, how == endedIdle && stillOver)
	if now.Sub(r.lastMessage) < time.Second { // Pulls that were cut off may have had messages.
		r.holdForLeases()
	}
	return how
}

// holdForLeases holds the watermarks until any message that is now in transit has been offered again.
func (r *reader) holdForLeases() {
	until := r.clock.Now().Add(r.source.AckDeadline() + time.Second)
	for _, w := range r.watermarks {
		w.heldUntil = until.UnixMilli()
	}
}

func (r *reader) receive(pull subscription.Pull) {
	if pull.Interrupted {
		r.holdForLeases()
		return
	}
	now := r.clock.Now()
	u := &r.unstored
	if len(pull.Messages) > 0 {
		r.lastMessage = now
		u.leases = append(u.leases, pull.Lease)
		u.messages += len(pull.Messages)
	}
	if len(pull.Messages) >= bulkMessages {
		r.lastBulk = now
	}
	fresh := r.dropRedeliveries(pull.Messages, now)
	for i, told := range r.take(fresh) {
		w := r.watermarks[i]
		a := newArrival()
		for j, seen := range told {
			w.noteEvent(&a, seen, fresh[j].Published, now.UnixMilli())
		}
		if a.firstPublished <= r.started.UnixMilli() {
			r.backlogOver = now.Add(backlogIdle)
		}
		w.noteArrival(a, now.UnixMilli())
	}
}

// dropRedeliveries notes the messages as unstored, and returns those that are new, in the same memory.
func (r *reader) dropRedeliveries(messages []record.Message, now time.Time) []record.Message {
	u := &r.unstored
	fresh := messages[:0]
	u.ids = memory.Grow(u.ids, len(messages)*idBytes)
	ids := messageIDs(messages)
	for i, isNew := range r.seen.add(ids, now) {
		u.ids = append(u.ids, ids[i][:]...)
		u.bytes += len(messages[i].Data)
		if isNew {
			fresh = append(fresh, messages[i])
		} else {
			u.redelivered++
		}
	}
	return fresh
}

// handOver returns the messages that were read since the last call, for the caller to store and then ack.
func (r *reader) handOver() unstored {
	u := r.unstored
	r.unstored = unstored{ids: make([]byte, 0, len(u.ids))}
	return u
}
