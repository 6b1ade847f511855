package intake

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mullion/mullion/internal/fold"
	"github.com/mullion/mullion/internal/journal"
	"github.com/mullion/mullion/transforms/record"
)

// Raw reads a subscription for a pipeline of the user's own. It cannot know when that is done with a
// message, so it stores the messages themselves, keeps them for a while, and gives them again after a restart.
type Raw struct {
	keep, untilIdle time.Duration
	sub             *subscription
	journal         *journal.Journal[rawStep, rawCheckpoint]
	seen            *seenIDs
	watermark       *watermark
	// stored holds when each step after trimmed was stored.
	stored      []time.Time
	trimmed     int64
	replay      []record.Message
	lastMessage time.Time
}

type rawStep struct {
	Messages []record.Message
}

type rawCheckpoint struct{ Trimmed int64 }

// OpenRaw starts to read a subscription or topic.
func OpenRaw(ctx context.Context, input, dir string, keep, untilIdle time.Duration) (r *Raw, err error) {
	r = &Raw{keep: keep, untilIdle: untilIdle, lastMessage: time.Now()}
	if r.sub, err = subscribe(ctx, input, "source"); err != nil {
		return nil, err
	}
	if r.journal, err = journal.Open[rawStep, rawCheckpoint](dir); err != nil {
		return nil, errors.Join(err, r.sub.close())
	}
	last, steps, err := r.journal.Read()
	if last == nil && err == nil {
		err = r.trim(0)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	heldUntil := time.Now()
	r.seen = newSeenIDs(r.sub.lease)
	if last != nil {
		r.trimmed, heldUntil = last.Trimmed, heldUntil.Add(r.sub.lease)
	}
	for _, s := range steps {
		r.stored = append(r.stored, time.Now())
		for some := range slices.Chunk(s.Messages, pullMessages) {
			r.replay = append(r.replay, r.fresh(some, messageIDs(some))...)
		}
	}
	r.watermark = newWatermark(newClock, staleAge, time.Now().UnixMilli(), heldUntil.UnixMilli())
	r.sub.start(context.WithoutCancel(ctx))
	return r, nil
}

// fresh drops the messages that were seen before.
func (r *Raw) fresh(messages []record.Message, ids []fold.ID) (fresh []record.Message) {
	for i, isFresh := range r.seen.add(ids) {
		if isFresh {
			fresh = append(fresh, messages[i])
		}
	}
	return fresh
}

func (r *Raw) trim(steps int) error {
	r.trimmed, r.stored = r.trimmed+int64(steps), r.stored[steps:]
	_, err := r.journal.Checkpoint(r.trimmed, &rawCheckpoint{r.trimmed})
	return err
}

// Next returns the messages of about one step's time, stored and acked, and a watermark of publish time.
func (r *Raw) Next(ctx context.Context) (messages []record.Message, watermark int64, more bool, err error) {
	if messages, r.replay = r.replay, nil; messages != nil {
		return messages, -record.Forever, true, nil
	}
	var ackIDs []string
	for timeout, waiting := time.After(stepEvery), true; waiting && len(ackIDs) < stepMessages; {
		select {
		case <-timeout:
			waiting = false
		case p := <-r.sub.pulls:
			if p.err != nil {
				return nil, 0, false, p.err
			}
			a := arrival{messages: len(p.messages), firstPublished: record.Forever, lastPublished: -record.Forever}
			arrived, ids, acks := p.unpack()
			for _, m := range arrived {
				a.firstPublished, a.lastPublished, r.lastMessage = min(a.firstPublished, m.Published), max(a.lastPublished, m.Published), time.Now()
			}
			messages, ackIDs = append(messages, r.fresh(arrived, ids)...), append(ackIDs, acks...)
			if a.earliest, a.latest = a.firstPublished, a.lastPublished; !p.stumbled {
				r.watermark.observe(a, time.Now().UnixMilli())
			}
		}
	}
	now := time.Now()
	if len(messages) > 0 {
		r.stored = append(r.stored, now)
		_, err = r.journal.Append(r.trimmed+int64(len(r.stored)), &rawStep{messages})
	}
	if err == nil {
		err = r.sub.ack(ctx, ackIDs)
	}
	if old := r.older(now.Add(-r.keep)); err == nil && old > 0 && now.Sub(r.stored[0]) > r.keep+r.keep/10 {
		err = r.trim(old)
	}
	r.watermark.advance(now.UnixMilli(), false)
	idle := r.untilIdle > 0 && now.Sub(r.lastMessage) >= r.untilIdle && r.watermark.sure(now.UnixMilli())
	return messages, r.watermark.Watermark, !idle, err
}

func (r *Raw) older(than time.Time) (steps int) {
	for steps < len(r.stored) && r.stored[steps].Before(than) {
		steps++
	}
	return steps
}

// Close stops reading and unlocks the journal.
func (r *Raw) Close() error { return errors.Join(r.sub.close(), r.journal.Close()) }
