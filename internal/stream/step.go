package stream

import (
	"context"
	"slices"
	"time"

	"github.com/mullion/mullion/transforms/record"
)

// stepEvery is how long messages gather if no row waits on them. A backlog gathers for
// longer, since the more events a step has for each key, the less each costs to store.
const stepEvery, backlogStepEvery = 200 * time.Millisecond, time.Second

// stepIsDue reports whether there are messages to store, rows to make or windows to drop.
func (s *Stream) stepIsDue() bool {
	now := s.Clock.Now()
	waited := now.Sub(s.lastStep)
	hasMessages := s.reader.unstored.messages > 0
	gathered := hasMessages && waited >= stepEvery
	if s.reader.isBehind() {
		gathered = gathered && waited >= backlogStepEvery
	}
	isDue := func(a *aggregation) bool {
		return a.closeIsDue(now, waited) || a.showIsDue(now, hasMessages) || s.hasFinished(a)
	}
	return s.reader.full() || gathered || slices.ContainsFunc(s.aggregations, isDue)
}

// busy reports whether some aggregation's move is unfinished. No step begins until all are made.
func (s *Stream) busy() bool {
	return slices.ContainsFunc(s.aggregations, func(a *aggregation) bool { return a.shard.Busy() })
}

// beginStep adds what has been folded to the windows, begins to move them, and acks the messages once that is stored.
func (s *Stream) beginStep(ctx context.Context) ([]record.Batch, error) {
	if err := s.finishAcks(); err != nil { // So only the last step in the store can be unacked.
		return nil, err
	}
	messages := s.reader.handOver()
	now := s.Clock.Now()
	s.lastStep = now
	ledgers := make([]record.Batch, len(s.aggregations))
	for i, a := range s.aggregations {
		overdue := a.folder.Overdue
		ledgers[i] = a.addFolded()
		ledgers[i].Tally.Duplicate += messages.redelivered
		if !a.plan.IsRetiring() {
			a.rejects.note(a.plan.Name(), ledgers[:i+1], overdue, now)
		}
		a.isOver = s.hasFinished(a)
		if !a.isOver {
			a.beginMove(now, s.stop.lastMove || a.showIsDue(now, messages.messages > 0))
		}
	}
	s.storeIDs(messages.ids)
	batches, err := s.work(ledgers)
	if err != nil {
		return nil, err
	}
	if len(messages.leases) > 0 {
		s.awaitAcks, s.ackedIDs = s.Source.Ack(ctx, messages.leases), messages.ids
	}
	return batches, s.dropFinished()
}

// continueStep makes more rows of the moves that have too many for one step.
func (s *Stream) continueStep() ([]record.Batch, error) {
	return s.work(make([]record.Batch, len(s.aggregations)))
}

// work makes some rows of each aggregation, and commits. ledgers has the tally and rejects that go with each one's.
func (s *Stream) work(ledgers []record.Batch) ([]record.Batch, error) {
	var outbox []storedBatch
	batches := make([][]record.Batch, len(s.aggregations))
	hasRows := map[*aggregation]bool{}
	for i, a := range s.aggregations {
		if a.givesWay(hasRows[a.successor]) {
			a.shard.Flush()
		} else {
			batches[i] = a.work()
			s.noteCorrections(a)
		}
		hasRows[a] = len(batches[i]) > 0
		if ledger := ledgers[i]; ledger.Tally != (record.Tally{}) || len(ledger.Rejects) > 0 {
			batches[i] = append(batches[i], ledger)
		}
		outbox = appendToOutbox(outbox, a.ID, batches[i])
	}
	s.inOutbox = len(outbox) > 0
	if s.inOutbox {
		s.storeOutbox(outbox)
		s.header.Files = storeMarks(s.files.Marks()) // A file may have been rotated since it was last written.
	}
	if err := s.commit(); err != nil {
		return nil, err
	}
	return s.send(batches), nil
}

// lastReceipt is that of an aggregation's last batch in a step.
const lastReceipt = "last"

// send takes the batches of each aggregation, and returns them with its label, and after them a receipt.
// One step is on its way at a time, so a slow sink slows the source.
func (s *Stream) send(batches [][]record.Batch) (sent []record.Batch) {
	for i, a := range s.aggregations {
		isLastChance := len(sent) == 0 && i == len(batches)-1 // Every step has a receipt.
		if len(batches[i]) == 0 && !isLastChance {
			continue
		}
		for _, batch := range append(batches[i], record.Batch{Receipt: []byte(lastReceipt)}) {
			batch.Aggregation = a.label
			sent = append(sent, batch)
		}
		s.awaited.Add(1)
	}
	s.writing = true
	return sent
}

// Confirm takes each batch that every sink has. The step is written once the last of each aggregation has come.
func (s *Stream) Confirm(batch record.Batch) {
	if string(batch.Receipt) != lastReceipt {
		return
	}
	awaited := s.awaited.Add(-1)
	if awaited > 0 {
		return
	}
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Stream) awaitsReceipts() bool { return s.awaited.Load() > 0 }

// takeReceipts empties the outbox once the sinks have it, so that no restart writes it again.
func (s *Stream) takeReceipts() error {
	if !s.writing || s.awaitsReceipts() {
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
