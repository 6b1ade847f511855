// Package intake reads a subscription for the local runners, and loses nothing.
//
// It pulls messages, folds them, syncs the result to a journal as one step, and only
// then acks them and hands the step to the pipeline. It owns the watermark, so it knows
// exactly which events are late. A receipt comes back once the sinks have a step's rows.
package intake

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mullion/mullion/internal/fold"
	"github.com/mullion/mullion/internal/journal"
	"github.com/mullion/mullion/internal/output"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/transforms/decode"
	"github.com/mullion/mullion/transforms/record"
)

const (
	// tick is how often the watermark is looked at, and stepEvery how long messages gather if no row waits on them.
	tick      = 40 * time.Millisecond
	stepEvery = 200 * time.Millisecond
	// A full step stops the pulling until the sinks have taken the one before.
	stepMessages, stepBytes = 1 << 17, 64 << 20
	// A checkpoint comes when the steps since the last far outweigh it, or after checkpointEvery.
	logPerCheckpoint = 4
	smallestLog      = 16 << 20
	checkpointEvery  = 30 * time.Second
	// surveyAfter messages, a field that none had is probably misspelt.
	surveyAfter = 1000
)

// Config says what to read.
type Config struct {
	// Input is a subscription or a topic, and Job the name of the job that reads it.
	Input, Job string
	Dir        string
	Plan       *fold.Plan
	// UntilIdle, if not zero, ends the run after so long with no message. Closing Stop ends it too.
	UntilIdle time.Duration
	Stop      <-chan struct{}
	// OneBundle says that receipts come only at the end, as on the direct runner.
	OneBundle bool
}

// Intake is one run's reading of a subscription.
type Intake struct {
	Config
	sub     *subscription
	journal *journal.Journal[step, checkpoint]
	owner   owner

	folder    *fold.Folder
	repeats   *fold.Repeats
	seen      *seenIDs
	doubted   doubts
	watermark *watermark
	acks      errgroup.Group

	// ready holds steps for the next call of Next, and next gathers the one after them.
	ready      []stages.Step
	next       step
	ackIDs     [][]string
	messages   int
	bytes      int
	duplicates int64
	// number is that of the last step in the journal.
	number                                     int64
	lastMessage, lastStep, lastShown, lastSave time.Time
	// unshown says that events have come since open windows were last shown.
	unshown  bool
	logBytes int
	read     int

	confirmed chan struct{}
	// lock guards what Confirm and Status touch.
	lock      sync.Mutex
	written   written
	progress  fold.Progress
	saving    map[int64]*checkpoint
	saveBytes int
	moved     int64
	healthy   time.Time
}

// Open checks the subscription and reads the journal.
func Open(ctx context.Context, config Config) (in *Intake, err error) {
	in = &Intake{
		Config: config, folder: config.Plan.NewFolder(), repeats: config.Plan.NewRepeats(),
		confirmed: make(chan struct{}, 1), saving: map[int64]*checkpoint{}, progress: fold.Start, moved: -record.Forever, healthy: time.Now(),
	}
	if in.folder.Repeats = in.repeats; in.repeats != nil {
		in.repeats.KeepFresh = true
	}
	if in.sub, err = subscribe(ctx, config.Input, config.Job); err != nil {
		return nil, err
	}
	if in.journal, err = journal.Open[step, checkpoint](config.Dir); err != nil {
		return nil, errors.Join(err, in.sub.close())
	}
	if err := in.recover(); err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

// Run returns the id that the job's rows carry for as long as this journal lives.
func (in *Intake) Run() string { return in.owner.Run }

// Marks returns how much of each output file the journal does not have to write again.
func (in *Intake) Marks() output.Marks { return in.written.Files }

// Start begins to pull. files is the state of the output files once they are open.
func (in *Intake) Start(ctx context.Context, files output.Marks) error {
	in.written.Files, in.lastMessage, in.lastShown, in.lastSave = files, time.Now(), time.Now(), time.Now()
	first, err := in.cut(ctx, stages.Drive{}) // Any step after a checkpoint shows that a run has begun, and may hold leases.
	if in.ready = append(in.ready, first); err == nil {
		in.sub.start(ctx)
	}
	return err
}

// Next waits for the next steps, and stores them before it returns them. It is a stages.Feed.
func (in *Intake) Next(ctx context.Context) (steps []stages.Step, more bool, err error) {
	if steps, in.ready = in.ready, nil; steps != nil {
		return steps, true, nil
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		pulls := in.sub.pulls
		if in.full() {
			pulls = nil
		}
		select {
		case <-ctx.Done():
			return nil, false, ctx.Err()
		case <-in.Stop:
			return in.finish(ctx, false)
		case p := <-pulls:
			if err := in.take(p); err != nil {
				return nil, false, err
			}
		case <-in.confirmed:
		case <-ticker.C:
		}
		now := time.Now()
		if len(in.sub.pulls) > 0 || in.full() { // The job is behind, so this is no pause in the input.
			in.watermark.flow.extend(now.UnixMilli(), tricklePause)
		} else if in.UntilIdle > 0 && now.Sub(in.lastMessage) >= in.UntilIdle && in.watermark.sure(now.UnixMilli()) {
			return in.finish(ctx, true)
		}
		in.watermark.advance(now.UnixMilli(), false)
		if drive, due := in.due(now); due {
			next, err := in.cut(ctx, drive)
			return []stages.Step{next}, true, err
		}
	}
}

func (in *Intake) full() bool { return in.messages >= stepMessages || in.bytes >= stepBytes }

// take folds the answer to a pull.
func (in *Intake) take(p pulled) error {
	if p.stumbled {
		in.watermark.heldUntil = in.leasesEnd().UnixMilli()
	}
	if p.err != nil || p.stumbled {
		return p.err
	}
	a := arrival{messages: len(p.messages), firstPublished: record.Forever}
	in.folder.Watermark, in.folder.Earliest, in.folder.Latest = in.watermark.Watermark, record.Forever, -record.Forever
	messages, ids, ackIDs := p.unpack()
	in.ackIDs, in.messages = append(in.ackIDs, ackIDs), in.messages+len(ackIDs)
	for i, fresh := range in.seen.add(ids) {
		m := &messages[i]
		in.next.IDs, in.bytes = append(in.next.IDs, ids[i][:]...), in.bytes+len(m.Data)
		if !fresh || in.doubted[ids[i]] != 0 {
			in.duplicates++
			a.messages--
			continue
		}
		a.firstPublished, a.lastPublished = min(a.firstPublished, m.Published), max(a.lastPublished, m.Published)
		in.folder.Message(m, m.Published)
	}
	now := time.Now()
	if len(p.messages) > 0 {
		in.lastMessage, in.unshown = now, true
	}
	if in.read += a.messages; in.read >= surveyAfter && in.read-a.messages < surveyAfter {
		in.warnOfMissingFields()
	}
	a.earliest, a.latest = in.folder.Earliest, in.folder.Latest
	in.watermark.observe(a, now.UnixMilli())
	return nil
}

// Status returns the watermark, how many partial results waited for their
// window when rows were last made, and how long it is since Pub/Sub and the sinks both answered.
func (in *Intake) Status() (watermark time.Time, open int64, stalled time.Duration) {
	in.lock.Lock()
	defer in.lock.Unlock()
	if in.moved != -record.Forever {
		watermark = time.UnixMilli(in.moved)
	}
	return watermark, in.progress.Open, time.Since(in.healthy)
}

// warnOfMissingFields speaks up once, since a stream has no end at which a field could be known to be missing.
func (in *Intake) warnOfMissingFields() {
	var survey decode.Survey
	in.folder.Survey(&survey)
	if err := in.Plan.CheckFields(survey); err != nil {
		slog.Warn("so far, " + err.Error())
	}
}

// Close stops reading and unlocks the journal.
func (in *Intake) Close() error { return errors.Join(in.sub.close(), in.journal.Close()) }
