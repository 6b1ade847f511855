package stream

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// surveyAfter messages, a field that none had is probably misspelt.
const surveyAfter = 1000

// warnOfMissingFields speaks up once, since a stream has no end at which a field could be known to be missing.
func (s *Stream) warnOfMissingFields() {
	var survey read.Survey
	s.scanner.Survey(&survey)
	for _, plan := range s.plans[:len(s.Wanted)] {
		if err := plan.Named(plan.CheckFields(survey)); err != nil {
			slog.Warn("so far, " + err.Error())
		}
		for _, warning := range plan.HiddenFields(survey) {
			slog.Warn(warning)
		}
	}
	s.warnOfDoubts()
}

// doubtWatch warns of times that may not be what was meant, while more of them come.
type doubtWatch struct {
	looked time.Time
	times  int64
}

func (s *Stream) warnOfDoubtsIfDue(now time.Time) {
	if now.Sub(s.doubts.looked) >= warnEvery {
		s.doubts.looked = now
		s.warnOfDoubts()
	}
}

func (s *Stream) warnOfDoubts() {
	var survey read.Survey
	s.scanner.Survey(&survey)
	times := survey.DoubtfulTimes()
	if times == s.doubts.times {
		return
	}
	s.doubts.times = times
	for _, warning := range survey.Warnings() {
		slog.Warn("so far, " + warning)
	}
}

// AreManyRejects reports whether so many, among the events that were read, are worth a warning.
func AreManyRejects(rejects, read int64) bool {
	const fewest, oneIn = 10, 100
	return rejects >= fewest && rejects*oneIn >= read
}

// A warning comes warnAfter the first reject, and no sooner than warnEvery after the last warning.
const warnAfter, warnEvery = 10 * time.Second, time.Minute

// rejectWatch warns while an aggregation is rejecting many events.
type rejectWatch struct {
	warned time.Time
	spell  rejectSpell
}

// rejectSpell is the events since some reject.
type rejectSpell struct {
	since time.Time
	tally record.Tally
	// overdue is how much longer windows had to stay open for none to be late.
	overdue   int64
	malformed record.Reject
}

// note takes a step's ledgers, up to the aggregation's own. What it rejects may be kept in an earlier one.
func (w *rejectWatch) note(name string, ledgers []record.Batch, overdue int64, now time.Time) {
	tally := ledgers[len(ledgers)-1].Tally
	spell := &w.spell
	if spell.since.IsZero() {
		if tally.Late+tally.Malformed == 0 {
			return
		}
		spell.since = now
	}
	spell.tally.Add(tally)
	spell.overdue = max(spell.overdue, overdue)
	for _, ledger := range ledgers {
		for _, reject := range ledger.Rejects {
			if reject.Cause == record.Malformed && (name == "" || slices.Contains(reject.Aggregations, name)) {
				spell.malformed = reject
			}
		}
	}
}

func (w *rejectWatch) warnIfDue(plan *engine.Plan, now time.Time) {
	spell := w.spell
	length := now.Sub(spell.since)
	if spell.since.IsZero() || length < warnAfter || now.Sub(w.warned) < warnEvery {
		return
	}
	tally := spell.tally
	isMany := func(rejects int64) bool { return AreManyRejects(rejects, tally.Read()) }
	of := fmt.Sprintf("of %d events in the last %s", tally.Read(), length.Round(time.Second))
	warn := func(format string, args ...any) { slog.Warn(phrase.Named(plan.Name(), fmt.Sprintf(format, args...))) }
	if isMany(tally.Late) {
		needed := time.Duration(plan.Late+spell.overdue) * time.Millisecond
		remedy := fmt.Sprintf("late: %s would have kept them", phrase.RoundUp(needed))
		if spell.overdue == 0 {
			remedy = "the state of those is gone, so backfill them"
		}
		warn("%d %s were late, since their windows had closed; %s", tally.Late, of, remedy)
	}
	if isMany(tally.Malformed) {
		warn("%d %s were malformed. For example, %s: %s",
			tally.Malformed, of, spell.malformed.Origin, spell.malformed.Reason)
	}
	if isMany(tally.Late) || isMany(tally.Malformed) {
		w.warned = now
	}
	if w.warned.Equal(now) || length >= warnEvery {
		w.spell = rejectSpell{}
	}
}
