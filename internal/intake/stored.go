package intake

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/fold"
	"github.com/mullion/mullion/internal/output"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/transforms/record"
)

// The types in this file, and those that they hold, are the journal's format. Gob
// matches fields by name: add fields freely, but rename or retype none without a migration.

// step is what became of some messages. It holds their partial results, not the
// messages, so the journal grows with open windows and a replay decides nothing anew.
type step struct {
	Step  stages.Step
	Clock Clock
	// IDs are those of the step's messages, and Sightings the dedupe ids that it counted.
	IDs       []byte
	Sightings []fold.Sighting
	// Doubted are the ids whose acks the run before may not have sent.
	Doubted doubts
	Written written
}

// doubts holds, for message ids, the Unix time at which each can be forgotten.
type doubts map[fold.ID]int64

// written says how far the sinks have got.
type written struct {
	Number int64
	Files  output.Marks
}

// checkpoint is everything that the steps up to Written.Number left behind.
type checkpoint struct {
	Owner     owner
	Written   written
	State     stages.State
	Clock     Clock
	Seen      []byte
	Doubted   doubts
	Sightings []fold.Sighting
	// LastIDs are those of the last step, which may not be acked yet.
	LastIDs []byte
	// Stopped says that the run ended cleanly. Messages that it left in transit come again by LeasesEnd.
	Stopped   bool
	LeasesEnd time.Time
}

// owner ties a journal to its job.
type owner struct {
	Run, Fingerprint, Subscription, Description string
}

func describe(p *fold.Plan) string {
	var columns []string
	for _, column := range slices.Concat(p.Spec.GroupBy, p.Spec.Measures) {
		columns = append(columns, column.Expr)
	}
	return p.Spec.Window.String() + "; " + strings.Join(columns, ", ")
}

// recover reads the journal, and leaves in in.ready the steps that rebuild the pipeline's state.
func (in *Intake) recover() error {
	in.owner = owner{strings.ToLower(rand.Text()), in.Plan.Fingerprint(), in.sub.name, describe(in.Plan)}
	last, steps, err := in.journal.Read()
	if err != nil {
		return err
	}
	if last != nil && (last.Owner.Fingerprint != in.owner.Fingerprint || last.Owner.Subscription != in.sub.name) {
		if len(steps) > 0 || last.State.Progress.Open > 0 || !last.Stopped {
			return fmt.Errorf("the state in %s belongs to a job with other windows, measures or input (%s; %s). Run that job until its windows "+
				"have closed, and this one can take over; or start afresh with another --state, which leaves those windows partial",
				in.Dir, last.Owner.Subscription, last.Owner.Description)
		}
		last.Owner, last.State, last.Sightings = in.owner, stages.State{Progress: fold.Start}, nil
		if _, err := in.journal.Checkpoint(last.Written.Number, last); err != nil {
			return err
		}
	}
	if last == nil {
		last = &checkpoint{Owner: in.owner, State: stages.State{Progress: fold.Start}, Clock: newClock, Stopped: true}
		if _, err := in.journal.Checkpoint(0, last); err != nil {
			return err
		}
	}
	in.restore(last, steps)
	return nil
}

func (in *Intake) restore(last *checkpoint, steps []step) {
	now, clock, lastIDs := time.Now(), last.Clock, last.LastIDs
	in.owner, in.written, in.number = last.Owner, last.Written, last.Written.Number+int64(len(steps))
	in.ready = []stages.Step{{Drive: &stages.Drive{Number: last.Written.Number, Restore: &last.State}}}
	in.seen, in.doubted = newSeenIDs(in.sub.lease), doubts{}
	in.seen.restore(last.Seen)
	maps.Copy(in.doubted, last.Doubted)
	sightings := last.Sightings
	for _, s := range steps {
		in.seen.restore(s.IDs)
		maps.Copy(in.doubted, s.Doubted)
		sightings = append(sightings, s.Sightings...)
		if clock, lastIDs = s.Clock, s.IDs; s.Written.Number >= in.written.Number {
			in.written = s.Written
		}
	}
	for _, s := range steps {
		s.Step.Drive.Muted, s.Step.Drive.Rest.Tally = s.Step.Drive.Number <= in.written.Number, record.Tally{}
		in.ready = append(in.ready, s.Step)
	}
	in.next.Doubted = doubts{}
	for _, id := range splitIDs(lastIDs) {
		in.next.Doubted[id] = now.Add(doubtFor).Unix()
	}
	maps.Copy(in.doubted, in.next.Doubted)
	maps.DeleteFunc(in.doubted, func(_ fold.ID, until int64) bool { return until < now.Unix() })
	for i := 0; in.repeats != nil && i < len(sightings); i++ {
		in.repeats.Add(sightings[i])
	}
	leasesEnd := last.LeasesEnd
	if !last.Stopped || len(steps) > 0 {
		leasesEnd = in.leasesEnd()
	}
	in.watermark = newWatermark(clock, in.Plan.Wait, now.UnixMilli(), leasesEnd.UnixMilli())
	in.unshown = len(steps) > 0 || last.State.Progress.Open > 0
}

// leasesEnd returns when any message now in transit will have been offered again.
func (in *Intake) leasesEnd() time.Time { return time.Now().Add(in.sub.lease + time.Second) }
