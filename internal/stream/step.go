package stream

import (
	"context"
	"time"

	"github.com/mullion/mullion/internal/stream/state"
	"github.com/mullion/mullion/transforms/record"
)

// stepEvery is how long messages gather if no row waits on them. A backlog gathers for
// longer, since the more events a step has for each key, the less each costs to store.
const stepEvery, backlogStepEvery = 200 * time.Millisecond, time.Second

// stepIsDue reports whether there are messages to store, rows to make or windows to drop.
func (s *Stream) stepIsDue() bool {
	waited := s.Clock.Now().Sub(s.lastStep)
	move := s.move(false)
	closes := s.shard.NextClose() <= move.Watermark || s.shard.NextForget() <= move.Forget
	gathered := s.reader.unstored.messages > 0 && waited >= stepEvery
	if s.reader.isBehind() {
		gathered = gathered && waited >= backlogStepEvery
	}
	return s.reader.full() || gathered || closes && waited >= s.closeEvery() || s.showIsDue()
}

// closeEvery spaces the steps that only close windows. Sessions close all the time, and each step syncs the disk.
func (s *Stream) closeEvery() time.Duration {
	switch gap := time.Duration(s.Plan.Layout.Gap) * time.Millisecond; {
	case gap >= time.Minute:
		return 3 * tick
	case gap > 0:
		return 2 * tick
	}
	return tick
}

func (s *Stream) showIsDue() bool {
	now := s.Clock.Now()
	if s.Plan.Early == 0 || now.Sub(s.lastShown).Milliseconds() < s.Plan.Early {
		return false
	}
	return s.reader.unstored.messages > 0 || s.shard.HasNews(now.UnixMilli())
}

func (s *Stream) move(show bool) state.Move {
	return state.Move{
		Watermark: s.reader.watermark.Watermark,
		Forget:    s.header.Retention.oldWatermark() - s.Plan.Late,
		Show:      show, Now: s.Clock.Now().UnixMilli(), Cut: record.Forever,
	}
}

// beginStep adds what has been folded to the windows, begins to move them, and acks the messages once that is stored.
func (s *Stream) beginStep(ctx context.Context, show bool) ([]record.Batch, error) {
	if err := s.finishAcks(); err != nil { // So only the last step in the store can be unacked.
		return nil, err
	}
	messages := s.reader.handOver()
	overdue := s.folder.Overdue
	parts, rest := s.folder.Flush()
	rest.Tally.Duplicate += messages.redelivered
	s.lastStep = s.Clock.Now()
	s.watch.note(rest, overdue, s.lastStep)
	if show {
		s.lastShown = s.lastStep
	}
	for _, part := range parts {
		s.shard.Add(part.Block)
	}
	s.ids.Flush(s.shard.Forgotten())
	s.storeIDs(messages.ids)
	s.shard.Begin(s.move(show))
	batches, err := s.work(rest)
	if err == nil && len(messages.leases) > 0 {
		s.awaitAcks, s.ackedIDs = s.Source.Ack(ctx, messages.leases), messages.ids
	}
	return batches, err
}

// continueStep makes more rows of a move that has too many for one step.
func (s *Stream) continueStep() ([]record.Batch, error) { return s.work(record.Batch{}) }

// work makes some rows, and commits. rest is the tally and rejects that go with them.
func (s *Stream) work(rest record.Batch) ([]record.Batch, error) {
	batches := s.send(s.shard.Work(), rest)
	s.inOutbox = s.storeOutbox(batches)
	if s.inOutbox { // A file may have been rotated since it was last written.
		s.header.Files = storeMarks(s.files.Marks())
	}
	if err := s.commit(); err != nil {
		return nil, err
	}
	return batches, nil
}

// send returns rows followed by a batch with a receipt. One step is on its way at a time, so a slow sink slows the source.
func (s *Stream) send(rows []record.Batch, last record.Batch) []record.Batch {
	s.writing = true
	last.Receipt = []byte{1}
	return append(rows, last)
}

// takeReceipt empties the outbox once the sinks have it, so that no restart writes it again.
func (s *Stream) takeReceipt() error {
	confirmed := s.confirmed.Swap(false)
	if !confirmed {
		return nil
	}
	s.writing = false
	if !s.inOutbox {
		return nil
	}
	s.long(outboxPage).Delete()
	s.header.Files = storeMarks(s.files.Marks())
	return s.commit()
}

func (s *Stream) finishAcks() error {
	if s.awaitAcks == nil {
		return nil
	}
	refused, err := s.awaitAcks()
	if refused {
		s.storeUnacked(s.ackedIDs, s.Clock.Now())
	}
	s.awaitAcks, s.ackedIDs = nil, nil
	return err
}
