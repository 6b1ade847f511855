package console

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/pipelines"
)

// state is the page's verdict on a run.
type state string

const (
	starting     state = "starting"
	readingFiles state = "reading"
	healthy      state = "healthy"
	warned       state = "warned"
	troubled     state = "troubled"
	stopped      state = "stopped"
	finished     state = "finished"
	failed       state = "failed"
)

type health struct {
	State state `json:"state"`
	// Findings say what is wrong, or is worth knowing.
	Findings []string `json:"findings"`
}

func (h *health) note(finding string) { h.Findings = append(h.Findings, term.Message(finding)) }

func (h *health) warn(finding string) {
	h.State = troubled
	h.note(finding)
}

// heedWarning takes the age of one that the run has logged.
func (h *health) heedWarning(age time.Duration) {
	if h.State == healthy && age < time.Hour {
		h.State = warned
	}
}

func endedHealth(isStream bool, failure error) health {
	switch {
	case failure != nil:
		return health{State: failed, Findings: []string{term.SafeLines(failure.Error())}}
	case isStream:
		return health{State: stopped, Findings: []string{"It stopped cleanly. This page goes on if it starts again."}}
	}
	return health{State: finished}
}

func runningHealth(isStream bool, status pipelines.Status, age time.Duration) health {
	h := health{State: healthy}
	switch {
	case !isStream:
		h.State = readingFiles
		h.note(humanize.Bytes(uint64(status.Bytes)) + " of input so far. Rows and counts come at its end.")
	case !status.Streaming && age > report.Patience:
		h.warn(fmt.Sprintf("After %s it is still opening its subscription, state and outputs.", age.Round(time.Second)))
	case !status.Streaming:
		h.State = starting
		h.note("It is opening its subscription, state and outputs.")
	case status.WaitingFor != "":
		h.warn(fmt.Sprintf("It has been waiting for %s for %s. Nothing is lost meanwhile.",
			status.WaitingFor, status.Stalled.Round(time.Second)))
	}
	for _, d := range status.Retiring {
		if !d.IsDone {
			h.note(d.Label + ": a definition from before an edit is finishing its windows.")
		}
	}
	return h
}

// examine looks at what an aggregation has done between two readings, at most a minute apart.
func (h *health) examine(plan *engine.Plan, earlier, current reading) {
	// A watermark that follows the events may trail them by a minute or two in good health.
	const farBehind = 5 * time.Minute
	const manyFiltered = 100
	say := func(format string, args ...any) string {
		return phrase.Named(plan.Name(), fmt.Sprintf(format, args...))
	}
	read := current.Read() - earlier.Read()
	const ofLastMinute = "%s of %s events in the last minute were %s."
	if late := current.Late - earlier.Late; stream.AreManyRejects(late, read) {
		h.warn(say(ofLastMinute, humanize.Comma(late), humanize.Comma(read), "late"))
	}
	if malformed := current.Malformed - earlier.Malformed; stream.AreManyRejects(malformed, read) {
		h.warn(say(ofLastMinute, humanize.Comma(malformed), humanize.Comma(read), "malformed"))
	}
	if refused := current.Refused - earlier.Refused; refused > 0 {
		h.warn(say("an output refused %s of the last minute's rows.", humanize.Comma(refused)))
	}
	lag := current.at.Sub(current.watermark)
	if !current.watermark.IsZero() && lag > farBehind+time.Duration(plan.Wait)*time.Millisecond {
		h.warn(say("the watermark is far behind the clock, at %s. "+
			"That is a backlog, a replay, slow senders or a wrong clock.",
			current.watermark.UTC().Format(time.RFC3339)))
	}
	if current.Counted == 0 && current.Filtered >= manyFiltered {
		h.note(say("where has kept no event so far; check its values and their letter case."))
	}
	if read == 0 && current.at.Sub(earlier.at) >= time.Minute-2*recentEvery {
		h.note(say("no event has come in the last minute."))
	}
}
