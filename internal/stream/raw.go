package stream

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/stream/subscription"
	"github.com/mullion/mullion/transforms/record"
)

// rawStepBytes of messages are stored without waiting for more. That bounds the memory of a replay.
const rawStepBytes = 8 << 20

// RawSettings says what a Raw reads, and where it keeps that.
type RawSettings struct {
	// Input is a subscription, or a topic that Job subscribes to.
	Input, Job string
	Dir        string
	// TimeAttribute, unless empty, holds each message's timestamp.
	TimeAttribute string
	End           End
	Keep          Keep
	// FollowsClock moves the watermark even before the first message.
	FollowsClock bool
}

// Raw reads a subscription for a pipeline of the user's own, whose state does not outlive the process.
// So it stores the messages themselves before it acks them, and gives them again after a restart.
type Raw struct {
	client  *subscription.Client
	reader  *reader
	journal *rawJournal
	written *Written
	stamper *stamper
	// disconnect closes the client, once.
	disconnect func() error

	// pulled is what Next will return.
	pulled []Pulled
	// fresh holds the messages that are not yet stored, and freshNewest the latest of their times.
	fresh       rawStep
	freshNewest int64
	lastStored  time.Time
	// awaitAcks waits for the acks of the step before, and is nil if there are none.
	awaitAcks func() error

	isBacklogRead, isOver bool
	// readUpTo is the time before which all messages have been read, once the reading is over.
	readUpTo int64
}

// OpenRaw locks the journal, and connects. Nothing is pulled before Next has given all that the journal holds.
func OpenRaw(ctx context.Context, settings RawSettings) (*Raw, error) {
	clock := WallClock()
	now := clock.Now()
	client, err := subscription.Open(ctx, settings.Input, settings.Job)
	if err != nil {
		return nil, err
	}
	kept, err := openRawJournal(settings.Dir, settings.Keep, now)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	r := &Raw{
		client:      client,
		disconnect:  sync.OnceValue(client.Close),
		journal:     kept,
		written:     newWritten(filepath.Join(settings.Dir, "written"), kept.history()),
		stamper:     newStamper(settings.TimeAttribute),
		freshNewest: -record.Forever,
		readUpTo:    record.Forever,
	}
	from := beforeAnyEvent
	if settings.FollowsClock && settings.TimeAttribute == "" {
		from.Newest = now.UnixMilli()
		from.Published = now.UnixMilli()
	}
	r.reader = &reader{
		source: client, clock: clock, end: settings.End, take: r.take,
		seen:       newSeenIDs(client.AckDeadline(), now),
		watermarks: []*watermark{newWatermark(from, r.stamper.wait(), now.UnixMilli())},
	}
	if kept.isResumed {
		r.reader.holdForLeases()
	}
	return r, nil
}

// History says what has left the journal so far.
func (r *Raw) History() History { return r.journal.history() }

// Written returns the memory of what the sinks have written. It is for any goroutine.
func (r *Raw) Written() *Written { return r.written }

// Warnings returns a sentence for each harmful setting of the subscription.
func (r *Raw) Warnings() []string { return r.client.Warnings() }

// Next returns some messages of earlier runs or, after those, what comes within a tick.
// The pulling lasts as long as the ctx of the call that starts it.
func (r *Raw) Next(ctx context.Context) (pulled []Pulled, more bool, err error) {
	if r.isOver {
		return nil, false, nil
	}
	if r.journal.isReplaying() {
		return r.replay()
	}
	if r.reader.pulls == nil {
		r.reader.start(ctx)
		r.lastStored = r.reader.started
	}
	how, err := r.reader.poll(ctx, nil)
	if err != nil {
		return nil, false, err
	}
	r.written.step.Store(r.journal.nextNumber())
	pulled = r.pulled
	r.pulled = nil
	now := r.reader.clock.Now()
	if how != notEnded {
		return pulled, false, r.finish(ctx, now)
	}
	if !now.Before(r.reader.backlogOver) && r.reader.sure(now) {
		r.isBacklogRead = true
	}
	isDue := now.Sub(r.lastStored) >= r.storeEvery()
	if isDue || r.reader.full() || len(r.fresh.Packed) >= rawStepBytes {
		err = r.store(ctx, now)
	}
	return pulled, true, err
}

// storeEvery lets the last acks of a run go out while it still listens.
func (r *Raw) storeEvery() time.Duration {
	every := r.journal.keep.storeEvery()
	if idle := r.reader.end.Idle; idle > 0 {
		return min(every, idle/2)
	}
	return every
}

func (r *Raw) replay() ([]Pulled, bool, error) {
	messages, err := r.journal.replay()
	if err != nil {
		return nil, false, err
	}
	now := r.reader.clock.Now()
	fresh := r.reader.dropRedeliveries(messages, now)
	ids := r.reader.handOver().ids
	if r.journal.unread < unackedSteps {
		r.reader.seen.noteUnacked(ids, now)
	}
	r.written.step.Store(r.journal.nextNumber() - 1)
	pulled := r.stamper.stamp(fresh)
	pulled.WasJudged = r.journal.wasJudged()
	r.journal.noteReplayed(pulled.newest())

	w := r.reader.watermarks[0]
	for i, seen := range tellWatermark(&pulled) {
		if seen.Timed {
			w.Newest = max(w.Newest, seen.Time)
			w.Published = max(w.Published, min(fresh[i].Published, now.UnixMilli()))
		}
	}
	return []Pulled{pulled}, true, nil
}

func (r *Raw) take(messages []record.Message) [][]fold.Seen {
	pulled := r.stamper.stamp(messages)
	for i := range messages {
		r.fresh.add(&messages[i])
	}
	r.freshNewest = max(r.freshNewest, pulled.newest())
	if len(messages) > 0 {
		r.pulled = append(r.pulled, pulled)
	}
	return [][]fold.Seen{tellWatermark(&pulled)}
}

func tellWatermark(pulled *Pulled) []fold.Seen {
	seen := make([]fold.Seen, len(pulled.Messages))
	for i := range seen {
		seen[i] = fold.Seen{Time: pulled.believedTime(i), Timed: true}
	}
	for _, i := range pulled.Untimed {
		seen[i].Timed = false
	}
	return seen
}

// store syncs the fresh messages, and starts to ack them. The pipeline has had them already, which is
// safe: Pub/Sub gives the next run any message that was not acked.
func (r *Raw) store(ctx context.Context, now time.Time) error {
	r.lastStored = now
	if err := r.finishAcks(); err != nil {
		return err
	}
	if !r.fresh.isEmpty() {
		if err := r.journal.append(&r.fresh, r.freshNewest, now); err != nil {
			return err
		}
		r.fresh.Packed = r.fresh.Packed[:0]
		r.freshNewest = -record.Forever
	}
	stored := r.reader.handOver()
	wait := r.client.Ack(ctx, stored.leases)
	r.awaitAcks = func() error {
		refused, err := wait()
		if refused {
			r.reader.seen.noteUnacked(stored.ids, now)
		}
		return err
	}
	return nil
}

func (r *Raw) finishAcks() error {
	wait := r.awaitAcks
	if wait == nil {
		return nil
	}
	r.awaitAcks = nil
	return wait()
}

func (r *Raw) finish(ctx context.Context, now time.Time) error {
	r.isOver = true
	r.isBacklogRead = true
	r.readUpTo = now.UnixMilli()
	if r.reader.end.Backlog {
		r.readUpTo = r.reader.started.UnixMilli()
	}
	if err := r.store(ctx, now); err != nil {
		return err
	}
	return errors.Join(r.finishAcks(), r.disconnect())
}

// Watermark is a time before which no more timestamps are expected. It stays at the
// beginning of time until the journal, and the backlog that was there at the start, have been read.
func (r *Raw) Watermark() int64 {
	if !r.isBacklogRead {
		return -record.Forever
	}
	return min(r.reader.watermarks[0].Watermark, r.reader.clock.Now().UnixMilli(), r.readUpTo)
}

// ReadUpTo is the time of day at which the input ended, or record.Forever while it goes on.
func (r *Raw) ReadUpTo() int64 { return r.readUpTo }

// Trim drops the messages that no row needs.
func (r *Raw) Trim(progress Progress) error {
	lastGiven := r.journal.nextNumber()
	if r.fresh.isEmpty() {
		lastGiven--
	}
	if err := r.journal.trim(progress, lastGiven, r.reader.clock.Now()); err != nil {
		return err
	}
	return r.written.expire(r.journal.history())
}

// Close stops reading, gives back the messages that are not acked, and unlocks the journal.
func (r *Raw) Close() error {
	return errors.Join(r.disconnect(), r.written.close(), r.journal.files.Close())
}
