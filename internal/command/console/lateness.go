package console

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/transforms/windows"
)

const (
	// fewestToAdvise messages are needed for any advice.
	fewestToAdvise = 100
	// A wait should be long enough for all but slowShare of the messages.
	slowShare = 0.01
	// A wait of up to spareFactor times that is left alone.
	spareFactor = 5
	// No late is advised for messages over hopeless behind, as from a device whose clock is wrong.
	hopeless = 24 * time.Hour
)

// settings is how an aggregation deals with lateness now.
type settings struct {
	wait, late time.Duration
	// waitFollows says that the job gives no wait, so that wait is only the least that it waits.
	waitFollows bool
	// replacesRows says that every output is a view.
	replacesRows bool
	neverCloses  bool
}

func settingsOf(plan *engine.Plan) settings {
	return settings{
		wait:         time.Duration(plan.Wait) * time.Millisecond,
		late:         time.Duration(plan.Late) * time.Millisecond,
		waitFollows:  plan.Spec.Wait == "",
		replacesRows: plan.Setting.Replaceable,
		neverCloses:  plan.IsGlobal(),
	}
}

// latenessView has its lengths in milliseconds.
type latenessView struct {
	Steps []latenessStep `json:"steps"`
	Wait  int64          `json:"wait"`
	Late  int64          `json:"late"`
	// WaitFollows is as in settings.
	WaitFollows bool `json:"wait_follows"`
	// Advice is for wait and late, unless Note says why there is none.
	Advice []advice `json:"advice"`
	Note   string   `json:"note"`
}

type latenessStep struct {
	UpTo     int64 `json:"up_to"`
	Messages int64 `json:"messages"`
}

type advice struct {
	// Verb is what to do about the Setting, which is a line of a job file.
	Verb    string `json:"verb"`
	Setting string `json:"setting"`
	Why     string `json:"why"`
}

type lateness []pipelines.LatenessStep

// beyond counts the messages that may have been further behind than a length.
func (l lateness) beyond(behind time.Duration) (messages int64) {
	for _, step := range l {
		if step.UpTo > max(behind, time.Millisecond) { // The first step has those that were not behind at all.
			messages += step.Messages
		}
	}
	return messages
}

// covering returns the shortest step that leaves at most so many messages beyond it.
func (l lateness) covering(allBut int64) time.Duration {
	for _, step := range l {
		if l.beyond(step.UpTo) <= allBut {
			return step.UpTo
		}
	}
	return 0
}

func judgeLateness(now settings, seen lateness) latenessView {
	view := latenessView{
		Steps: chartSteps(now, seen),
		Wait:  now.wait.Milliseconds(), Late: now.late.Milliseconds(), WaitFollows: now.waitFollows,
	}
	var total int64
	for _, step := range seen {
		total += step.Messages
	}
	lost := seen.beyond(hopeless)
	switch {
	case now.neverCloses:
		view.Note = "The global window never closes, so no event is late."
	case total < fewestToAdvise:
		view.Note = fmt.Sprintf("Too few messages to advise on: %d of %d.", total, fewestToAdvise)
	case lost > total/2:
		view.Note = "Most messages were over a day behind the newest, so this is no live stream to advise on."
	default:
		wait, waitAdvice := adviseWait(now, seen.covering(lost+int64(slowShare*float64(total))))
		view.Advice = []advice{waitAdvice, adviseLate(now, wait, seen.covering(lost))}
		if lost > 0 {
			const note = "This leaves out those that were over a day behind: %s. Check their senders' clocks."
			view.Note = fmt.Sprintf(note, humanize.Comma(lost))
		}
	}
	return view
}

// chartSteps goes from a tenth of a second to past both the settings and the messages.
func chartSteps(now settings, seen lateness) (steps []latenessStep) {
	first := length.Rung(100)
	last := max(len(seen)-1, length.Rung((now.wait+now.late).Milliseconds())+1, length.Rung(10*length.Second))
	for _, upTo := range length.Ladder[first:min(last+1, len(length.Ladder))] {
		steps = append(steps, latenessStep{UpTo: upTo})
	}
	for rung, step := range seen {
		steps[max(0, rung-first)].Messages += step.Messages
	}
	return steps
}

// adviseWait takes how far behind the bulk of the messages were.
func adviseWait(now settings, bulk time.Duration) (time.Duration, advice) {
	seen := fmt.Sprintf("%g%% of messages were at most %s behind", 100*(1-slowShare), windows.Of(bulk))
	enough := max(bulk, time.Second)
	switch {
	case now.waitFollows && enough >= now.wait:
		return now.wait, advice{"Go on without", "wait", fmt.Sprintf(
			"%s. With no wait the job follows their delay. For a steady one, use wait: %s.", seen, windows.Of(enough))}
	case now.waitFollows:
		return enough, advice{"Try", setting("wait", enough), fmt.Sprintf(
			"%s. With no wait, rows come at least %s after their window.", seen, windows.Of(now.wait))}
	case now.wait < bulk && bulk > time.Millisecond:
		return enough, advice{"Raise to", setting("wait", enough), fmt.Sprintf(
			"%s. With %s, more than the other 1%% can miss their window's first row.", seen, windows.Of(now.wait))}
	case now.wait > spareFactor*enough:
		return enough, advice{"Lower to", setting("wait", enough), fmt.Sprintf(
			"%s, so rows could come %s sooner.", seen, windows.Of(now.wait-enough))}
	}
	return now.wait, advice{"Keep", setting("wait", now.wait), seen + "."}
}

// adviseLate takes the wait that was advised, and how far behind the slowest message was.
func adviseLate(now settings, wait, slowest time.Duration) advice {
	seen := fmt.Sprintf("The slowest was at most %s behind", windows.Of(slowest))
	if slowest <= max(wait+now.late, time.Millisecond) {
		return advice{"Keep", setting("late", now.late), seen + ", which wait and late together allow for."}
	}
	why := fmt.Sprintf("%s. With %s, such events can be rejected.", seen, windows.Of(now.late))
	if !now.replacesRows {
		why += " A file or topic gets a corrected row as one more line or message."
	}
	return advice{"Raise to", setting("late", slowest), why}
}

func setting(name string, value time.Duration) string {
	return fmt.Sprintf("%s: %s", name, windows.Of(value))
}
