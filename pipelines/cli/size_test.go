package cli_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/transforms/record"
)

// sizedJob runs under a GOMEMLIMIT, which ends it with an error if its state does not fit.
// BigQuery only counts its rows, so their values are read from the file.
type sizedJob struct {
	*rig
	memory string
}

func newSizedJob(t *testing.T, settings, memory string) sizedJob {
	return sizedJob{rigOn(t, streamJob+settings, emulate.Options{Lean: true, Discard: true}), memory}
}

func (j sizedJob) start(flags ...string) *process {
	args := []string{"GOMEMLIMIT=" + j.memory, "mullion", "run", "job.yaml", "--state", "state"}
	return j.command("env", append(args, flags...)...)
}

func onlyInFull(t *testing.T) {
	if !*fullChaos {
		t.Skip("the full size needs -chaos.full")
	}
}

// load has the process read the events from first up to after. It sends them in waves, to spare the stand-in's memory.
func (p *process) load(first, after int, event func(n int) []byte) {
	p.Helper()
	const wave = 50_000
	for ; first < after; first += wave {
		p.runsUntil("it nearly catches up", func() bool { return p.Backlog(subscription) <= wave })
		var messages []record.Message
		for n := first; n < min(first+wave, after); n++ {
			messages = append(messages, record.Message{Data: event(n)})
		}
		p.check(p.Publish(topic, messages))
	}
	p.catchUp()
}

// oneForEachKey gives event n the key n.
func oneForEachKey(at time.Time) func(int) []byte {
	return func(n int) []byte { return fmt.Appendf(nil, `{"t":%d,"k":"user%d","x":1}`, at.UnixMilli(), n) }
}

func (r *rig) wantTotals(rows []record.Row, wantRows, wantEvents int) {
	r.Helper()
	events := 0
	for _, row := range rows {
		events += int(row.Values[1].Int())
	}
	if len(rows) != wantRows || events != wantEvents {
		r.Errorf("%d rows count %d events, want %d and %d", len(rows), events, wantRows, wantEvents)
	}
}

func TestStopOfCumulativeWindowsWritesFewRows(t *testing.T) { stopCumulative(t, 5000, "128MiB") }

func TestLargeStopOfCumulativeWindows(t *testing.T) {
	onlyInFull(t)
	stopCumulative(t, 50_000, "256MiB")
}

func stopCumulative(t *testing.T, keys int, memory string) {
	offset := time.Now().UTC().Add(-time.Hour).Hour() // So nearly all of the day's windows are still to come.
	window := fmt.Sprintf("window: {type: cumulative, size: 1d, every: 1m, offset: %dh}", offset)
	newSizedJob(t, window, memory).stopsWithFewRows(keys, time.Minute)
}

func TestStopOfSlidingWindowsWritesFewRows(t *testing.T) {
	newSizedJob(t, slidingHour, "128MiB").stopsWithFewRows(5000, 10*time.Second)
}

// stopsWithFewRows stops a job three times. A key may have a row for each window that has ended, and the next.
func (j sizedJob) stopsWithFewRows(keys int, every time.Duration) {
	began := time.Now()
	for run := 1; run <= 3; run++ {
		before := j.Appended()
		p := j.start()
		p.load(0, keys, oneForEachKey(time.Now()))
		p.stop(fmt.Sprint(keys, " counted"))
		ended := int(time.Since(began.Truncate(every)) / every)
		written, most := int(j.Appended()-before), keys*(ended+1)
		j.Logf("run %d wrote %d rows for %d keys", run, written, keys)
		if written < keys || written > most {
			j.Fatalf("want from %d to %d rows", keys, most)
		}
		rows := j.revisedFile()
		newest := rows[len(rows)-1].End
		rows = slices.DeleteFunc(rows, func(row record.Row) bool { return row.End != newest })
		j.wantTotals(rows, keys, run*keys)
	}
}

func TestManyOpenSessions(t *testing.T) { holdSessions(t, 200_000, "128MiB") }

func TestLargeNumberOfOpenSessions(t *testing.T) {
	onlyInFull(t)
	holdSessions(t, 1_000_000, "400MiB")
}

func holdSessions(t *testing.T, open int, memory string) {
	const closing, trickle = 100, 10
	j := newSizedJob(t, "window: {type: session, gap: 30m}\nwait: 10s", memory)
	p := j.start()
	p.load(open, open+closing, oneForEachKey(time.Now().Add(-time.Hour)))
	p.load(0, open, oneForEachKey(time.Now()))
	for key := range trickle {
		p.load(key, key+1, oneForEachKey(time.Now()))
	}
	p.runsUntil("the old sessions close", func() bool { return j.Appended() >= closing })
	if got := j.Appended(); got != closing {
		t.Errorf("%d rows while running, want one for each of the %d sessions that closed", got, closing)
	}
	p.stop(noneLate)
	if got := int(j.Appended()) - closing; got > open {
		t.Errorf("the stop wrote %d rows for %d open sessions", got, open)
	}

	j.send(string(oneForEachKey(time.Now())(0)))
	j.start("--until-idle", "300ms").ends(0, " 1 counted")
	j.wantTotals(j.file(), open+closing, open+closing+trickle+1)
}

const (
	dailyWithDedupe = "window: {type: fixed, size: 1d}\ndedupe: {field: id, within: 10m}"
	dedupedKeys     = 100
)

// overADay spreads so many events, each with its own id, over one day in the past.
func overADay(count int) func(int) []byte {
	const midnight, length = 1_699_920_000_000, 23 * 3_600_000
	return func(n int) []byte {
		at := midnight + int64(n)*length/int64(count)
		return fmt.Appendf(nil, `{"id":"order-%030d","t":%d,"k":"shop%d","x":1}`, n, at, n%dedupedKeys)
	}
}

func TestDedupeIDsDoNotFillMemory(t *testing.T) { dedupeADay(t, 1_000_000, "128MiB") }

func TestLargeDayOfDedupeIDs(t *testing.T) {
	onlyInFull(t)
	dedupeADay(t, 10_000_000, "1GiB")
}

func dedupeADay(t *testing.T, count int, memory string) {
	const repeats = 1000
	j := newSizedJob(t, dailyWithDedupe, memory)
	p := j.start()
	p.load(0, count, overADay(count))
	p.stop(fmt.Sprint(count, " counted"))

	p = j.start()
	p.load(count-repeats, count+1, overADay(count))
	p.stop(" 1 counted")
	j.wantTotals(j.file(), dedupedKeys, count+1)
}

func TestRestartWithTooLittleMemorySaysSo(t *testing.T) {
	const count = 50_000
	j := newSizedJob(t, dailyWithDedupe, "1GiB")
	p := j.start()
	p.load(0, count, overADay(count))
	p.stop()

	// With BigQuery down, it is a call to BigQuery that the lack of memory cuts short.
	down := map[string]codes.Code{"datasets.get": codes.Unavailable, "tables.get": codes.Unavailable}
	j.Inject(emulate.Faults{Fail: down})
	p = sizedJob{j.rig, "8MiB"}.start()
	p.ends(1, "do not fit in 8.0 MiB of memory")
	p.wantUnsaid("cannot")
	p.wantUnsaid("p.d.rows")

	j.Inject(emulate.Faults{})
	j.start("--until-idle", "300ms").ends(0)
	j.wantTotals(j.file(), dedupedKeys, count)
}
