// Package stream runs a job's aggregations over a subscription for the local runners, and loses nothing.
//
// It pulls messages and folds them. A step then adds the partial results to the windows, makes the rows that are
// due, and commits all that to the store at once. Only then are the messages acked and the rows sent to the
// sinks. The rows stay in the store's outbox until receipts say that every sink has them.
//
// The aggregations share the pulls, the decoding, the steps and the store. The rest is in aggregation.go.
// After an edit, an earlier definition runs beside them until it is done: see edit.go and retiring.go.
package stream

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/handover"
	"github.com/mullion/mullion/internal/localio/output"
	"github.com/mullion/mullion/internal/lookup"
	"github.com/mullion/mullion/internal/schemas"
	"github.com/mullion/mullion/internal/stream/state"
	"github.com/mullion/mullion/transforms/record"
)

// Config says what to read, and where to keep it.
type Config struct {
	// Wanted has the job's aggregations, as they are defined now.
	Wanted []handover.Definition
	Source Source
	Store  Store
	// FetchSchema gets the schemas that messages name.
	FetchSchema schemas.Fetch
	// Dir names the store in messages.
	Dir    string
	Clock  Clock
	Limits state.Limits
	End    End
	// Closing Stop ends the run too.
	Stop <-chan struct{}
	// Corrected, if set, is shown the rows that stragglers change, before the sinks have them.
	Corrected func(record.Batch)
}

// Files is a run's local output files. Its methods are called only while no batch is on its way to them.
type Files interface {
	// Marks returns how much of each is written for good.
	Marks() []output.Mark
	// BeginStop says that any partial rows from now on are those of a stop.
	BeginStop()
}

// Stream is one run. Only Confirm and Status may be called while Next is running.
type Stream struct {
	Config
	header  header
	resumed bool
	files   Files
	reader  *reader
	scanner *fold.Scanner
	// definitions and plans are those with which the run began, and aggregations those that are left.
	definitions  []Definition
	plans        []*engine.Plan
	aggregations []*aggregation
	doubts       doubtWatch
	// notices say what becomes of an edit. They wait for Start, since until then the run may be refused.
	notices []string
	// read counts new messages, up to the point at which fields are checked.
	read int

	// unsent is what an earlier run left in the outbox, for each aggregation.
	unsent [][]record.Batch
	// writing says that a step is on its way to the sinks, and inOutbox that it has rows or rejects.
	writing, inOutbox bool
	// awaited counts the receipts of that step that have not come. The last to come wakes Next.
	awaited atomic.Int64
	wake    chan struct{}
	// awaitAcks waits for the acks of the last step's messages, whose ids are ackedIDs.
	awaitAcks func() (refused bool, err error)
	ackedIDs  []byte

	lastStep, lastCounted, lastReleased, delaysStored time.Time
	stop                                              stop

	statusLock sync.Mutex
	status     Status

	// missedBefore holds the time that ExpectMissed was given, until the next step.
	missedBefore atomic.Pointer[time.Time]
}

// Run returns the id by which the job claims its files, for as long as this state lives.
func (s *Stream) Run() string { return s.header.Run }

// Definitions returns one for each of Wanted, in order, and then those that are retiring.
func (s *Stream) Definitions() []Definition { return s.definitions }

// Plans returns that of each of the Definitions.
func (s *Stream) Plans() []*engine.Plan { return s.plans }

// UseTables takes those of the lookups of Plans, before Start. An event keeps the values that it was folded with.
func (s *Stream) UseTables(tables *lookup.Tables) { s.scanner.Tables = tables }

// Resumed reports whether an earlier run left this state.
func (s *Stream) Resumed() bool { return s.resumed }

// Marks returns how much of each output file does not have to be written again.
func (s *Stream) Marks() (marks []output.Mark) {
	for _, stored := range s.header.Files {
		marks = append(marks, output.Mark(stored))
	}
	return marks
}

// Start notes that a run has begun, and begins to pull. The files must have been cut back to their Marks.
func (s *Stream) Start(ctx context.Context, files Files) error {
	s.files = files
	s.header.Files = storeMarks(files.Marks())
	s.header.Stopped = false
	now := s.Clock.Now()
	for _, a := range s.aggregations {
		if !a.shard.Busy() {
			a.shard.Begin(a.move(now, false)) // A stop may have left rows to rank.
		}
		a.shard.Flush()
		a.lastShown = now
	}
	if err := s.commit(); err != nil {
		return err
	}
	for _, notice := range s.notices {
		slog.Info(notice)
	}
	s.status.Healthy = now
	s.reader.start(ctx)
	return nil
}

// Next waits until there are batches for the sinks, and returns them once they are stored.
// The caller must Confirm each. more is false when the run is over.
func (s *Stream) Next(ctx context.Context) (batches []record.Batch, more bool, err error) {
	if unsent := s.unsent; unsent != nil {
		s.unsent = nil
		s.inOutbox = true
		return s.send(unsent), true, nil
	}
	for {
		if err := s.wait(ctx); err != nil {
			return nil, false, err
		}
		if err := s.takeReceipts(); err != nil {
			return nil, false, err
		}
		s.takeMissed()
		switch {
		case s.writing:
		case s.stop.how != notEnded:
			return s.nextOfStop(ctx)
		case s.busy():
			batches, err = s.continueStep()
			return batches, true, err
		case s.stepIsDue():
			batches, err = s.beginStep(ctx)
			return batches, true, err
		}
	}
}

// wait reads for a moment or, once the reading is over, waits for the sinks.
func (s *Stream) wait(ctx context.Context) error {
	if s.stop.how != notEnded {
		return s.awaitReceipts(ctx)
	}
	how, err := s.reader.poll(ctx, s.wake)
	if err := s.scanner.Err(); err != nil { // Nothing since the last step is stored or acked.
		return err
	}
	now := s.Clock.Now()
	s.stop = stop{how: how, began: now}
	s.header.Running.tick(now.UnixMilli(), s.reader.sure(now))
	for _, a := range s.aggregations {
		a.Retention.note(s.header.Running.Millis, now.UnixMilli(), a.watermark.Watermark)
		a.rejects.warnIfDue(a.plan, now)
	}
	s.warnOfDoubtsIfDue(now)
	s.countOpenIfDue(now)
	s.releaseMemoryIfCalm(now)
	s.updateStatus()
	if err == nil && now.Sub(s.lastStep) > time.Second { // With no further step, a denied ack would go unseen.
		err = s.finishAcks()
	}
	if err != nil {
		return err
	}
	return s.Store.Err()
}

// releaseMemoryIfCalm gives back what a backlog took.
// A calm job makes so little garbage that Go would keep it for minutes.
func (s *Stream) releaseMemoryIfCalm(now time.Time) {
	const calmAfter = 5 * time.Second
	lastBulk := s.reader.lastBulk
	if lastBulk.After(s.lastReleased) && now.Sub(lastBulk) > calmAfter {
		s.lastReleased = now
		go debug.FreeOSMemory()
	}
}

func (s *Stream) awaitReceipts(ctx context.Context) error {
	if !s.awaitsReceipts() {
		return nil
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-s.wake:
		return nil
	}
}

// take folds some new messages, and returns what they tell each aggregation's watermark.
func (s *Stream) take(messages []record.Message) (seen [][]fold.Seen) {
	for _, a := range s.aggregations {
		a.folder.Forgotten = a.shard.Forgotten()
	}
	for i := range messages {
		m := &messages[i]
		for _, a := range s.aggregations {
			a.folder.Expired = a.watermark.whenPublished(m.Published) - a.plan.Late
		}
		s.scanner.QueueMessage(m, m.Published)
		s.header.Published = max(s.header.Published, m.Published)
	}
	s.scanner.FoldQueue()
	before := s.read
	s.read += len(messages)
	if before < surveyAfter && s.read >= surveyAfter {
		s.warnOfMissingFields()
	}
	for _, a := range s.aggregations {
		seen = append(seen, a.folder.Seen())
	}
	return seen
}
