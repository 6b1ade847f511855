package stream

import (
	"cmp"
	"crypto/rand"
	"errors"
	"time"

	"github.com/mullion/mullion/internal/stream/journal"
	"github.com/mullion/mullion/transforms/record"
)

const (
	// eventAhead is how far, in milliseconds, an event's time may be after that of its message.
	eventAhead = 60 * 60 * 1000
	// unackedSteps is how many steps, at the journal's end, may hold messages whose acks never arrived.
	unackedSteps = 1
	// unconfirmedAge is how long short runs keep a message when no sink says what it has written.
	unconfirmedAge = 7 * 24 * time.Hour
)

// Keep says how long a pipeline needs its messages.
type Keep struct {
	// Span is how long after an event a row that depends on it may end. Gap is that of sessions, and
	// Lateness how long after its end a row may change. All are in milliseconds.
	Span, Gap, Lateness int64
	// Age is the least time for which a message is kept.
	Age time.Duration
	// Confirmed says that sinks report what they have written. Otherwise only time shows that.
	Confirmed bool
	// All keeps every message.
	All bool
}

// storeEvery is how long messages gather, unacked, before they are stored. A step is a file,
// so this keeps the journal of a long window to some tens of thousands of them.
func (k Keep) storeEvery() time.Duration {
	if k.All {
		return time.Minute
	}
	kept := max(k.Age, time.Duration(k.Span)*time.Millisecond)
	return min(max(kept/20_000, time.Second), time.Minute)
}

// History is what a sink must know of the messages that have left a journal.
type History struct {
	// Run lasts as long as the journal.
	Run string
	// A window that starts before Cut may lack events. One that ends by Settled was written before it lost any.
	Cut, Settled int64
	// Excess is how much longer than Keep.Span after Cut a row that has lost events may end.
	Excess int64

	// trimmed is the last step that has gone.
	trimmed int64
}

// rawJournal holds a Raw's messages, gives back those of earlier runs, and drops those that no window needs.
type rawJournal struct {
	files      *journal.Journal[rawStep, rawCheckpoint]
	keep       Keep
	checkpoint rawCheckpoint
	opened     time.Time
	isResumed  bool
	// steps describes those after the checkpoint, as far as they have been replayed or appended.
	steps []stepTimes
	// unread is how many steps of earlier runs come after those. replaying is what is left of the last one read.
	unread    int
	replaying rawStep
}

type stepTimes struct {
	// newest is the latest time of a message in the step.
	newest int64
	stored time.Time
}

func openRawJournal(dir string, keep Keep, now time.Time) (*rawJournal, error) {
	files, err := journal.Open[rawStep, rawCheckpoint](dir)
	if err != nil {
		return nil, err
	}
	j := &rawJournal{files: files, keep: keep, opened: now}
	if err := j.restore(); err != nil {
		return nil, errors.Join(err, files.Close())
	}
	return j, nil
}

func (j *rawJournal) restore() error {
	found, numbers, err := j.files.Index()
	if err != nil {
		return err
	}
	j.unread = len(numbers)
	if found != nil {
		j.checkpoint = *found
		j.isResumed = true
	}
	return j.name()
}

// name gives the journal a run id, unless it has one.
func (j *rawJournal) name() error {
	c := &j.checkpoint
	if c.Run != "" {
		return nil
	}
	c.Run = rand.Text()
	c.Cut = -record.Forever
	c.Settled = -record.Forever
	if c.Trimmed > 0 {
		cut, err := j.firstPublished()
		if err != nil {
			return err
		}
		c.Cut = cut
	}
	return j.files.Checkpoint(c.Trimmed, c)
}

// firstPublished tells how far a journal was trimmed if its checkpoint does not.
func (j *rawJournal) firstPublished() (int64, error) {
	if j.unread == 0 {
		return j.opened.UnixMilli(), nil
	}
	step, err := j.files.Step(j.checkpoint.Trimmed + 1)
	if err != nil {
		return 0, err
	}
	return step.take(1)[0].Published, nil
}

func (j *rawJournal) history() History {
	c := j.checkpoint
	return History{Run: c.Run, Cut: c.Cut, Settled: c.Settled, Excess: c.Excess, trimmed: c.Trimmed}
}

func (j *rawJournal) nextNumber() int64 { return j.checkpoint.Trimmed + int64(len(j.steps)) + 1 }

func (j *rawJournal) isReplaying() bool { return j.unread > 0 || !j.replaying.isEmpty() }

// replay returns the next messages of earlier runs. Only one step is in memory at a time.
func (j *rawJournal) replay() ([]record.Message, error) {
	if j.replaying.isEmpty() {
		step, err := j.files.Step(j.nextNumber())
		if err != nil {
			return nil, err
		}
		stored := time.UnixMilli(cmp.Or(step.Stored, j.opened.UnixMilli()))
		j.steps = append(j.steps, stepTimes{newest: -record.Forever, stored: stored})
		j.unread--
		j.replaying = step
	}
	return j.replaying.take(restoreAtOnce), nil
}

// wasJudged reports whether the messages that replay last returned came before the last call of trim.
func (j *rawJournal) wasJudged() bool { return j.nextNumber()-1 <= j.checkpoint.Judged }

// noteReplayed takes the latest time of the messages that replay last returned.
func (j *rawJournal) noteReplayed(newest int64) {
	last := &j.steps[len(j.steps)-1]
	last.newest = max(last.newest, newest)
}

func (j *rawJournal) append(step *rawStep, newest int64, now time.Time) error {
	step.Stored = now.UnixMilli()
	if err := j.files.Append(j.nextNumber(), step); err != nil {
		return err
	}
	j.steps = append(j.steps, stepTimes{newest: newest, stored: now})
	return nil
}

// Progress is what a pipeline says of its rows, so that messages can go.
type Progress struct {
	// All windows that end by Written are in their sinks. LatestEnd is the end of the latest that has had a row.
	Written, LatestEnd int64
	// Excess is how much longer than Keep.Span its rows have turned out to be.
	Excess int64
}

// trim drops the steps that no row needs. lastGiven is the last step that has been begun.
func (j *rawJournal) trim(progress Progress, lastGiven int64, now time.Time) error {
	next := j.checkpoint
	count := 0
	for _, step := range j.steps[:max(len(j.steps)-unackedSteps, 0)] {
		cut := step.newest + eventAhead + j.keep.Gap
		settled := cut + j.keep.Span + progress.Excess
		if j.keep.All || settled+j.keep.Lateness > progress.Written || !j.isOld(step, now) {
			break
		}
		count++
		reached := max(next.Cut+next.Excess, cut+progress.Excess)
		next.Cut = max(next.Cut, cut)
		next.Excess = reached - next.Cut
		// The times in payloads may be far behind those of messages, and later windows are then still to come.
		next.Settled = max(next.Settled, min(settled, progress.LatestEnd))
	}
	next.Trimmed += int64(count)
	next.Judged = max(next.Judged, lastGiven) // Even if no step goes, another source may be settling these windows.
	if next == j.checkpoint {
		return nil
	}
	j.checkpoint = next
	j.steps = j.steps[count:]
	return j.files.Checkpoint(next.Trimmed, &next)
}

func (j *rawJournal) isOld(step stepTimes, now time.Time) bool {
	age := now.Sub(step.stored)
	if j.keep.Confirmed {
		return age >= j.keep.Age
	}
	running := min(age, now.Sub(j.opened))
	return running >= j.keep.Age || age >= j.keep.Age+unconfirmedAge
}
