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
	"slices"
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

// canCut keeps one step in the pipeline at a time, so that a slow sink slows the source.
func (in *Intake) canCut() bool {
	in.lock.Lock()
	defer in.lock.Unlock()
	return in.OneBundle || in.written.Number == in.number
}

// due reports whether it is time for a step.
func (in *Intake) due(now time.Time) (drive stages.Drive, due bool) {
	in.lock.Lock()
	if in.moved = in.watermark.Watermark; in.OneBundle || in.written.Number == in.number {
		in.healthy = time.UnixMilli(max(in.watermark.heard, in.watermark.started))
	}
	closing := in.progress.Due <= in.moved && !in.OneBundle
	in.lock.Unlock()
	waited := now.Sub(in.lastStep)
	drive.ShowOpen = in.Plan.Early > 0 && in.unshown && now.Sub(in.lastShown).Milliseconds() >= in.Plan.Early && !in.OneBundle
	due = drive.ShowOpen || in.full() || closing && waited >= in.closeEvery() || in.messages > 0 && waited >= stepEvery
	return drive, due && in.canCut()
}

// closeEvery spaces the steps that only close windows. Sessions close all the time, and each such step reads every open one.
func (in *Intake) closeEvery() time.Duration {
	if in.Plan.Schema.Sessions {
		return 3 * tick
	}
	return tick
}

// cut makes a step of what has been folded, stores it, and then acks its messages.
func (in *Intake) cut(ctx context.Context, drive stages.Drive) (stages.Step, error) {
	if err := in.acks.Wait(); err != nil { // So only the last step in the journal can be unacked.
		return stages.Step{}, err
	}
	s, now := in.next, time.Now()
	s.Step = stages.CutStep(in.folder, &drive)
	drive.Rest.Tally.Duplicate += in.duplicates
	if in.repeats != nil {
		s.Sightings, in.repeats.Fresh = in.repeats.Fresh, nil
		in.repeats.Forget(in.watermark.Watermark)
	}
	if drive.ShowOpen {
		in.lastShown, in.unshown = now, false
	}
	in.lock.Lock()
	in.number++
	drive.Number, drive.Watermark = in.number, in.watermark.Watermark
	drive.Checkpoint = drive.Checkpoint || len(in.saving) == 0 && (in.logBytes > max(logPerCheckpoint*in.saveBytes, smallestLog) || now.Sub(in.lastSave) > checkpointEvery)
	s.Clock, s.Written = in.watermark.Clock, in.written
	if drive.Checkpoint {
		in.saving[in.number], in.logBytes, in.lastSave = in.snapshot(s.IDs), 0, now
	}
	in.lock.Unlock()

	size, err := in.journal.Append(drive.Number, &s)
	if ackIDs := in.ackIDs; err == nil {
		in.acks.Go(func() error { return in.sub.ack(ctx, slices.Concat(ackIDs...)) })
	}
	in.next, in.ackIDs, in.messages, in.bytes, in.duplicates = step{IDs: make([]byte, 0, len(s.IDs))}, nil, 0, 0, 0
	in.lastStep, in.logBytes = now, in.logBytes+size
	return s.Step, err
}

// snapshot returns the source's half of a checkpoint. The pipeline's half comes in the receipt.
func (in *Intake) snapshot(lastIDs []byte) *checkpoint {
	c := &checkpoint{Owner: in.owner, Clock: in.watermark.Clock, Seen: in.seen.all(), Doubted: in.doubted, LastIDs: lastIDs}
	if in.repeats != nil {
		c.Sightings = in.repeats.All()
	}
	return c
}

// finish returns the last steps: one for what is closed, and one that writes open windows as partial rows.
func (in *Intake) finish(ctx context.Context, idle bool) (steps []stages.Step, more bool, err error) {
	in.sub.stopPulling()
	for len(in.sub.pulls) > 0 {
		p := <-in.sub.pulls
		if idle = idle && len(p.messages) == 0; p.err == nil {
			_ = in.take(p) // It fails only with p.err.
		}
	}
	if in.read < surveyAfter {
		in.warnOfMissingFields()
	}
	now, leasesEnd := time.Now(), time.UnixMilli(in.watermark.heldUntil)
	if in.watermark.advance(now.UnixMilli(), idle); !idle && now.Sub(in.lastMessage) < time.Second {
		leasesEnd = in.leasesEnd() // Pulls that were cut off may have had messages.
	}
	closed, err := in.cut(ctx, stages.Drive{})
	if err != nil {
		return nil, false, err
	}
	partial, err := in.cut(ctx, stages.Drive{ShowOpen: true, Checkpoint: true})
	if err != nil {
		return nil, false, err
	}
	in.lock.Lock()
	defer in.lock.Unlock()
	in.saving[in.number].Stopped, in.saving[in.number].LeasesEnd = true, leasesEnd
	return []stages.Step{closed, partial}, false, nil
}

// Confirm takes the receipt of a step whose rows every sink now has. files is the state of the output files.
func (in *Intake) Confirm(data []byte, files output.Marks) error {
	receipt, err := stages.ReadReceipt(data)
	if err != nil {
		return err
	}
	done := written{receipt.Number, files}
	in.lock.Lock()
	c, size := in.saving[receipt.Number], in.saveBytes
	in.lock.Unlock()
	if c != nil {
		c.Written, c.State = done, receipt.State
		if size, err = in.journal.Checkpoint(receipt.Number, c); err != nil {
			return err
		}
	}
	in.lock.Lock()
	defer in.lock.Unlock()
	in.written, in.progress, in.saveBytes = done, receipt.State.Progress, size
	delete(in.saving, receipt.Number)
	select {
	case in.confirmed <- struct{}{}:
	default:
	}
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
