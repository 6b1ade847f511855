package stream

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/stream/journal"
	"github.com/mullion/mullion/internal/stream/subscription"
	"github.com/mullion/mullion/transforms/record"
)

// Raw reads a subscription for a pipeline of the user's own. It cannot know when that is done with a
// message, so it stores the messages themselves, keeps them for a while, and gives them again after a restart.
type Raw struct {
	keep    time.Duration
	client  *subscription.Client
	reader  *reader
	journal *journal.Journal[rawStep, rawCheckpoint]
	// stored holds when each step after trimmed was stored.
	stored  []time.Time
	trimmed int64
	// replay holds the messages of earlier runs, and fresh those that are not yet stored.
	replay []record.Message
	fresh  rawStep
}

// These types are the journal's format, and are frozen: gob matches fields by name.
type (
	rawStep       struct{ Messages []rawMessage }
	rawCheckpoint struct{ Trimmed int64 }
	rawMessage    struct {
		ID         string
		Data       []byte
		Attributes map[string]string
		Published  int64
	}
)

func (s rawStep) messages() (messages []record.Message) {
	for _, m := range s.Messages {
		messages = append(messages, record.Message(m))
	}
	return messages
}

// OpenRaw starts to read a subscription or topic.
func OpenRaw(ctx context.Context, input, dir string, keep, untilIdle time.Duration) (*Raw, error) {
	client, err := subscription.Open(ctx, input, "source")
	if err != nil {
		return nil, err
	}
	r := &Raw{keep: keep, client: client}
	r.journal, err = journal.Open[rawStep, rawCheckpoint](dir)
	if err != nil {
		return nil, errors.Join(err, client.Close())
	}
	clock := WallClock()
	r.reader = &reader{
		source: client, clock: clock, end: End{Idle: untilIdle}, take: r.take,
		seen:       newSeenIDs(client.AckDeadline(), clock.Now()),
		watermarks: []*watermark{newWatermark(beforeAnyEvent, staleAge, clock.Now().UnixMilli())},
	}
	if err := r.restore(clock.Now()); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.reader.start(context.WithoutCancel(ctx))
	return r, nil
}

func (r *Raw) restore(now time.Time) error {
	last, steps, err := r.journal.Read()
	if err != nil {
		return err
	}
	if last == nil {
		return r.trim(0)
	}
	r.trimmed = last.Trimmed
	r.reader.holdForLeases()
	for _, step := range steps {
		r.stored = append(r.stored, now)
		for messages := range slices.Chunk(step.messages(), restoreAtOnce) {
			for i, isNew := range r.reader.seen.add(messageIDs(messages), now) {
				if isNew {
					r.replay = append(r.replay, messages[i])
				}
			}
		}
	}
	return nil
}

func (r *Raw) take(messages []record.Message) [][]fold.Seen {
	var seen []fold.Seen
	for _, m := range messages {
		m.Attributes = maps.Clone(m.Attributes) // Messages may share them, and the pipeline may change them.
		r.fresh.Messages = append(r.fresh.Messages, rawMessage(m))
		seen = append(seen, fold.Seen{Time: m.Published, Timed: true})
	}
	return [][]fold.Seen{seen}
}

// Next returns the messages of about one step's time, stored and acked, and a watermark of publish time.
func (r *Raw) Next(ctx context.Context) (messages []record.Message, watermark int64, more bool, err error) {
	if replay := r.replay; replay != nil {
		r.replay = nil
		return replay, -record.Forever, true, nil
	}
	clock := r.reader.clock
	how := notEnded
	for until := clock.Now().Add(stepEvery); how == notEnded && !r.reader.full() && clock.Now().Before(until); {
		how, err = r.reader.poll(ctx, nil)
		if err != nil {
			return nil, 0, false, err
		}
	}
	messages = r.fresh.messages()
	err = r.store(ctx, clock.Now())
	return messages, r.reader.watermarks[0].Watermark, how == notEnded, err
}

// store syncs the fresh messages, acks them, and drops those that have been kept long enough.
func (r *Raw) store(ctx context.Context, now time.Time) error {
	if len(r.fresh.Messages) > 0 {
		r.stored = append(r.stored, now)
		if err := r.journal.Append(r.trimmed+int64(len(r.stored)), &r.fresh); err != nil {
			return err
		}
		r.fresh = rawStep{}
	}
	awaitAcks := r.client.Ack(ctx, r.reader.handOver().leases)
	if _, err := awaitAcks(); err != nil {
		return err
	}
	if len(r.stored) == 0 || now.Sub(r.stored[0]) <= r.keep+r.keep/10 {
		return nil
	}
	old, _ := slices.BinarySearchFunc(r.stored, now.Add(-r.keep), time.Time.Compare)
	return r.trim(old)
}

func (r *Raw) trim(steps int) error {
	r.trimmed += int64(steps)
	r.stored = r.stored[steps:]
	return r.journal.Checkpoint(r.trimmed, &rawCheckpoint{r.trimmed})
}

// Close stops reading and unlocks the journal.
func (r *Raw) Close() error { return errors.Join(r.client.Close(), r.journal.Close()) }
