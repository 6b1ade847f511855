package intake

import (
	"context"
	"slices"
	"time"

	"github.com/mullion/mullion/internal/output"
	"github.com/mullion/mullion/internal/stages"
)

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
