package cli_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/transforms/record"
)

const (
	sec           = time.Second
	fixed5        = "window: {type: fixed, size: 5s}\n"
	slidingHour   = "window: {type: sliding, size: 1h, every: 10s}\n"
	cumulativeDay = "window: {type: cumulative, size: 1d, every: 10s}\n"
	noSlack       = "wait: 0s\nlate: 0s\n"
	fiveASecond   = 200 * time.Millisecond
)

var (
	fiveSeconds = oracle.Window{Type: "fixed", Size: 5000}
	lastHour    = oracle.Window{Type: "sliding", Size: 3_600_000, Every: 10_000}
	daySoFar    = oracle.Window{Type: "cumulative", Size: 86_400_000, Every: 10_000}
)

// TestDelaysOnTheRealClock runs all its cases at once, since each mostly waits for its publisher.
func TestDelaysOnTheRealClock(t *testing.T) {
	t.Parallel()
	cases := []struct {
		name, job string
		run       func(*traffic)
	}{
		{"empty pulls after a restart to a view", viewJob + fixed5, emptyPullsAfterARestart((*rig).view)},
		{"empty pulls after a restart to a file", fileJob + fixed5, emptyPullsAfterARestart((*rig).revisedFile)},
		{"a heartbeat ahead of all events", streamJob + fixed5 + "where: k != 'heartbeat'", heartbeatAhead},
		{"nine producers lag to a view", viewJob + fixed5, viewHasAll(nineProducersLag)},
		{"nine producers lag to a file", fileJob + fixed5, fileSoonHasNearlyAll(nineProducersLag)},
		{"a flush every 30 s to a view", viewJob + fixed5, viewHasAll(flushEveryHalfMinute)},
		{"a flush every 30 s to a file", fileJob + fixed5, fileSoonHasNearlyAll(flushEveryHalfMinute)},
		{"a lost link", viewJob + fixed5, viewHasAll(lostLink)},
		{"two files of the last hour", viewJob + fixed5, viewHasAll(twoFilesFrom(-time.Hour))},
		{"two files of an hour of yesterday", viewJob + fixed5, viewHasAll(twoFilesFrom(-30 * time.Hour))},
		{"all sliding windows", viewJob + slidingHour, stragglersCountEverywhere(lastHour)},
		{"all cumulative windows", viewJob + cumulativeDay, stragglersCountEverywhere(daySoFar)},
		{"open sliding windows", viewJob + slidingHour + noSlack, stragglersCountIfOpen(lastHour)},
		{"open cumulative windows", viewJob + cumulativeDay + noSlack, stragglersCountIfOpen(daySoFar)},
	}
	var running sync.WaitGroup
	for _, c := range cases {
		running.Go(func() {
			t.Run(c.name, func(t *testing.T) { c.run(newTraffic(t, c.job)) })
		})
	}
	running.Wait()
}

// traffic is a running job and its publishers. Its durations count from when the job began to read.
type traffic struct {
	*rig
	job   *process
	began time.Time
	// planned is in order of publishing, and its first published have gone out.
	planned   []plannedEvent
	published int
}

type plannedEvent struct {
	oracle.Event
	due time.Duration
}

// delivery says when an event of some time is published.
type delivery func(eventTime time.Duration) time.Duration

func delayedBy(delay time.Duration) delivery {
	return func(eventTime time.Duration) time.Duration { return eventTime + delay }
}

func allAt(due time.Duration) delivery { return func(time.Duration) time.Duration { return due } }

func newTraffic(t *testing.T, job string) *traffic {
	r := openRig(t, job, emulate.Options{Lean: true})
	p := r.started()
	return &traffic{rig: r, job: p, began: time.Now()}
}

// plan adds a producer that makes an event every so often.
func (tr *traffic) plan(key string, from, to, every time.Duration, due delivery) {
	for at := from; at < to; at += every {
		n := len(tr.planned)
		event := oracle.Event{
			ID: fmt.Sprint(n), Time: tr.began.Add(at).UnixMilli(),
			Key: record.StringValue(key), X: record.FloatValue(float64(n)),
		}
		tr.planned = append(tr.planned, plannedEvent{event, due(at)})
	}
	slices.SortStableFunc(tr.planned, func(a, b plannedEvent) int { return cmp.Compare(a.due, b.due) })
}

// publishUntil publishes each event as it falls due.
func (tr *traffic) publishUntil(end time.Duration) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for now := time.Duration(0); now < end; {
		<-ticker.C
		now = min(end, time.Since(tr.began))
		var due []oracle.Event
		for tr.published < len(tr.planned) && tr.planned[tr.published].due <= now {
			due = append(due, tr.planned[tr.published].Event)
			tr.published++
		}
		if len(due) > 0 {
			tr.sendEvents(due)
		}
	}
}

// finish publishes the rest, and stops the job once it has read that.
func (tr *traffic) finish(phrases ...string) {
	tr.Helper()
	tr.publishUntil(tr.planned[len(tr.planned)-1].due)
	tr.job.catchUp()
	tr.job.stop(phrases...)
}

func (tr *traffic) events() (events []oracle.Event) {
	for _, e := range tr.planned {
		events = append(events, e.Event)
	}
	return events
}

// rejectedIDs returns the ids of the events in rejected.jsonl.
func (r *rig) rejectedIDs() map[string]bool {
	ids := map[string]bool{}
	for line := range strings.Lines(r.read("rejected.jsonl")) {
		var reject struct{ Payload string }
		r.check(json.Unmarshal([]byte(line), &reject))
		var event struct{ ID string }
		r.check(json.Unmarshal([]byte(reject.Payload), &event))
		ids[event.ID] = true
	}
	return ids
}

// revisedFile returns the last row of each window and key, since a correction is appended.
func (r *rig) revisedFile() []record.Row { return oracle.View(r.rowsIn("rows.jsonl")) }

const noneLate = " + 0 late"

func emptyPullsAfterARestart(rows func(*rig) []record.Row) func(*traffic) {
	return func(tr *traffic) {
		tr.plan("a", 0, 90*sec, fiveASecond, delayedBy(0))
		tr.publishUntil(20 * sec)
		tr.job.stop(noneLate)
		tr.publishUntil(time.Since(tr.began) + 40*sec)
		tr.Inject(emulate.Faults{EmptyPulls: true})
		tr.job = tr.started()
		tr.publishUntil(time.Since(tr.began) + 4*sec)
		tr.Inject(emulate.Faults{})
		tr.finish(noneLate)
		tr.wantRows(oracleRows(fiveSeconds, tr.events()), rows(tr.rig))
	}
}

func heartbeatAhead(tr *traffic) {
	const lag = 2 * time.Minute
	tr.plan("a", -lag, 60*sec-lag, fiveASecond, delayedBy(lag))
	counted := tr.events()
	tr.plan("heartbeat", 20*sec, 21*sec, sec, delayedBy(0))
	tr.finish(" + 1 filtered", noneLate)
	tr.wantOracle(fiveSeconds, counted)
}

// nineProducersLag lets the prompt producer be heard alone at first, which is the harder case.
func nineProducersLag(tr *traffic) {
	const every = sec / 3
	tr.plan("prompt", 0, 100*sec, every, delayedBy(0))
	for i := range 9 {
		tr.plan(fmt.Sprint("slow", i), 0, 75*sec, every, delayedBy(25*sec))
	}
}

func flushEveryHalfMinute(tr *traffic) {
	for flush := 10 * sec; flush <= 100*sec; flush += 30 * sec {
		tr.plan("a", flush-30*sec, flush, fiveASecond, allAt(flush))
	}
}

func lostLink(tr *traffic) {
	tr.plan("a", 0, 20*sec, fiveASecond, delayedBy(0))
	tr.plan("a", 20*sec, 60*sec, fiveASecond, allAt(60*sec))
	tr.plan("a", 60*sec, 70*sec, fiveASecond, delayedBy(0))
}

// twoFilesFrom gives both hosts one key, so that each row needs both files.
func twoFilesFrom(from time.Duration) func(*traffic) {
	return func(tr *traffic) {
		tr.plan("a", from, from+time.Hour, 4*sec, allAt(0))
		tr.plan("a", from+sec, from+time.Hour, 4*sec, allAt(2*sec))
	}
}

func viewHasAll(producers func(*traffic)) func(*traffic) {
	return func(tr *traffic) {
		producers(tr)
		tr.finish(noneLate)
		tr.wantRows(oracleRows(fiveSeconds, tr.events()), tr.view())
	}
}

func fileSoonHasNearlyAll(producers func(*traffic)) func(*traffic) {
	return func(tr *traffic) {
		producers(tr)
		tr.publishUntil(90 * sec)
		// A watermark that never moved would reject nothing either.
		if tr.read("rows.jsonl") == "" {
			tr.Error("no window has closed")
		}
		tr.finish()
		rejected := tr.rejectedIDs()
		var later, laterRejected int
		for _, e := range tr.planned {
			if e.due < time.Minute {
				continue
			}
			later++
			if rejected[e.ID] {
				laterRejected++
			}
		}
		tr.Logf("rejected %d of %d events, and %d of the %d published after the first minute",
			len(rejected), len(tr.planned), laterRejected, later)
		if 100*laterRejected >= later {
			tr.Error("want under 1% rejected after the first minute")
		}
		kept := slices.DeleteFunc(tr.events(), func(e oracle.Event) bool { return rejected[e.ID] })
		tr.wantRows(oracleRows(fiveSeconds, kept), tr.revisedFile())
	}
}

// aTenthStraggles begins its stragglers once windows have closed.
// The others go out early, since with no wait one that left just after its window's end would be late too.
// The last straggler comes after all their times, so none of them is in the future when the job stops.
func aTenthStraggles(tr *traffic) {
	tr.plan("a", 0, 45*sec, sec/3, delayedBy(-2*sec))
	tr.plan("a", 0, 15*sec, sec, delayedBy(32*sec))
}

// shownRows returns the view, and the oracle's rows as far as it goes: a stop leaves out most future windows.
func (tr *traffic) shownRows(window oracle.Window) (want []oracle.Row, got []record.Row) {
	got = tr.view()
	if len(got) == 0 {
		tr.Fatal("the view is empty")
	}
	end := got[len(got)-1].End
	if slices.ContainsFunc(tr.events(), func(e oracle.Event) bool { return e.Time >= end }) {
		tr.Fatal("the view ends before the last event")
	}
	want = slices.DeleteFunc(oracleRows(window, tr.events()), func(row oracle.Row) bool { return row.End > end })
	return want, got
}

func stragglersCountEverywhere(window oracle.Window) func(*traffic) {
	return func(tr *traffic) {
		aTenthStraggles(tr)
		tr.finish(noneLate)
		tr.wantRows(tr.shownRows(window))
	}
}

func stragglersCountIfOpen(window oracle.Window) func(*traffic) {
	return func(tr *traffic) {
		aTenthStraggles(tr)
		tr.finish(" + 15 late", "so it counts in ")
		want, got := tr.shownRows(window)
		tr.wantRows(want[len(want)-1:], got[len(got)-1:])
	}
}
