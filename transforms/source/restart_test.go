package source_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/transforms/record"
)

const (
	minute = 60_000
	hour   = 60 * minute
	// longAgo is 2020-09-13T12:00:00Z.
	longAgo = 1_599_998_400_000
)

var minutes = oracle.Window{Type: "fixed", Size: minute}

// rig runs a program again and again in one working directory, and knows what has been published.
type rig struct {
	*testing.T
	*emulate.Services
	program program
	dir     string
	random  *rand.Rand
	events  []oracle.Event
}

func newRig(t *testing.T, p program) *rig {
	t.Parallel()
	services := newServices(t, emulate.Options{Lean: true})
	return &rig{T: t, Services: services, program: p, dir: t.TempDir(), random: rand.New(rand.NewPCG(1, 2))}
}

// publish sends events with times in a range, in no order.
func (r *rig) publish(count int, from, length int64) {
	var messages []record.Message
	for range count {
		e := oracle.Event{
			Time: from + r.random.Int64N(length),
			Key:  record.StringValue(fmt.Sprint("k", r.random.IntN(3))),
			N:    record.IntValue(r.random.Int64N(1000)),
		}
		r.events = append(r.events, e)
		messages = append(messages, timed(string(e.JSON()), e.Time))
	}
	mustSucceed(r, r.Publish(topic, messages))
}

func (r *rig) command(untilIdle time.Duration) *exec.Cmd {
	p := r.program
	p.UntilIdle = untilIdle
	return p.command(r, r.Services, r.dir)
}

// runToEnd returns what the program has printed and logged.
func (r *rig) runToEnd() (printed, logged string) {
	r.Helper()
	command := r.command(soon)
	var log bytes.Buffer
	command.Stderr = &log
	output, err := command.Output()
	if err != nil {
		r.Fatalf("%v\n%s", err, log.Bytes()[max(log.Len()-2000, 0):])
	}
	return string(output), log.String()
}

// send publishes one event, which the oracle is not told of.
func (r *rig) send(at int64, key string, n int) {
	mustSucceed(r, r.Publish(topic, []record.Message{timed(fmt.Sprintf(`{"t":%d,"k":%q,"n":%d}`, at, key, n), at)}))
}

func (r *rig) wantCells(query string, want ...string) {
	r.Helper()
	if got := r.cells(query); !cmp.Equal(got, want) {
		r.Errorf("%s gives %q, want %q", query, got, want)
	}
}

// start runs the program until the function that it returns kills it.
func (r *rig) start(untilIdle time.Duration) (kill func()) {
	command := r.command(untilIdle)
	var output bytes.Buffer
	command.Stderr = &output
	mustSucceed(r, command.Start())
	kill = sync.OnceFunc(func() {
		_ = command.Process.Kill() // It may have failed already, which Wait shows.
		_ = command.Wait()
		if command.ProcessState.Exited() {
			r.Errorf("the program ended by itself:\n%s", output.Bytes()[max(output.Len()-2000, 0):])
		}
	})
	r.Cleanup(kill)
	return kill
}

func (r *rig) awaitAcks() {
	await(r.T, "the acks", func() bool { return r.Backlog(subscription) == 0 })
}

// cells returns a query's rows as text, or none if its table is not yet there.
func (r *rig) cells(query string) (lines []string) {
	_, rows, _ := r.Query(query)
	for _, row := range rows {
		lines = append(lines, fmt.Sprint(row))
	}
	return lines
}

// diff compares the view with the oracle's rows, all of which must be whole.
func (r *rig) diff() string {
	var want []string
	for _, row := range r.program.job().Rows(r.events) {
		start, end := row.Bounds()
		cells := []record.Value{start, end, row.Values[0], row.Values[1], record.BoolValue(false)}
		want = append(want, fmt.Sprint(cells))
	}
	return cmp.Diff(want, r.cells(`SELECT window_start, window_end, k, m0, _partial FROM "d.totals" ORDER BY 1, 2, 3`))
}

func (r *rig) wantOraclesRows() {
	r.Helper()
	if diff := r.diff(); diff != "" {
		r.Fatalf("the view (-want +got):\n%s", diff)
	}
}

func (r *rig) journalSteps() int {
	steps, _ := filepath.Glob(filepath.Join(r.dir, ".mullion/*/p/events/*.step"))
	return len(steps)
}

func TestTheTableIsRightAfterKillsAndRestarts(t *testing.T) {
	sessions := oracle.Window{Type: "session", Gap: 30_000}
	sliding := oracle.Window{Type: "sliding", Size: 2 * minute, Every: minute}
	for _, p := range []program{
		{Runner: "direct", Flag: true, Window: minutes},
		{Runner: "direct", Window: sessions},
		{Runner: "direct", Window: minutes, Stock: true},
		{Runner: "prism", Flag: true, Window: sessions},
		{Runner: "prism", Window: sliding},
		{Runner: "prism", Flag: true, Window: minutes, Stock: true},
	} {
		t.Run(fmt.Sprintf("%s flag=%t stock=%t %s", p.Runner, p.Flag, p.Stock, p.Window.Type), func(t *testing.T) {
			p.Keep = time.Hour // With a day of sessions, acks would be seconds apart.
			r := newRig(t, p)
			r.Inject(emulate.Faults{Shuffle: true, Repeat: 0.1, Flaky: 0.2})
			mustSucceed(t, r.Publish(topic, []record.Message{{Data: []byte("{cut off")}}))
			r.publish(100, longAgo, 10*minute)
			r.runToEnd()
			r.wantOraclesRows()

			r.publish(100, longAgo, 10*minute)
			kill := r.start(time.Hour)
			r.awaitAcks()
			kill()

			// These are stored, and their acks are lost.
			r.Inject(emulate.Faults{Fail: map[string]codes.Code{"Acknowledge": codes.Unavailable}})
			steps := r.journalSteps()
			r.publish(100, longAgo, 10*minute)
			kill = r.start(time.Hour)
			await(t, "a step", func() bool { return r.journalSteps() > steps })
			kill()

			r.Inject(emulate.Faults{Shuffle: true})
			r.publish(2000, longAgo+5*minute, 10*minute)
			r.runToEnd()
			r.wantOraclesRows()
			if !p.Stock {
				r.wantCells(`SELECT cause, payload FROM "d.rejects"`, "[malformed {cut off]")
			}
		})
	}
}

func TestACutWindowLeavesItsWholeRowAlone(t *testing.T) {
	for _, p := range []program{
		{Runner: "direct", Stock: true},
		{Runner: "prism", Stock: true},
		{Runner: "prism"},
	} {
		t.Run(fmt.Sprintf("%s stock=%t", p.Runner, p.Stock), func(t *testing.T) {
			p.Window = oracle.Window{Type: "fixed", Size: hour}
			p.ByAttribute = true
			p.Keep = time.Millisecond
			r := newRig(t, p)
			r.publish(30, longAgo, hour)
			r.runToEnd()
			// The next step has more of that window, and moves the watermark far enough for the first to go.
			r.publish(30, longAgo, hour)
			r.publish(30, longAgo+4*hour, hour)

			r.Inject(emulate.Faults{Down: true})
			kill := r.start(soon)
			calls := r.Calls("AppendRows")
			await(t, "failed writes", func() bool { return r.Calls("AppendRows") > calls+3 })
			kill()
			if steps := r.journalSteps(); steps != 2 {
				t.Fatalf("the journal has %d steps while their rows are not written, want 2", steps)
			}

			r.Inject(emulate.Faults{})
			r.runToEnd()
			if steps := r.journalSteps(); steps != 1 {
				t.Fatalf("the journal has %d steps, want 1", steps)
			}
			r.publish(30, longAgo+4*hour, 2*hour)
			r.runToEnd()
			r.wantOraclesRows()
		})
	}
}

func TestAStragglerForASettledWindowIsRejected(t *testing.T) {
	hours := oracle.Window{Type: "fixed", Size: hour}
	for _, p := range []program{
		{Runner: "direct", Flag: true, Window: hours},
		{Runner: "direct", Window: oracle.Window{Type: "sliding", Size: hour, Every: hour / 2}},
		{Runner: "direct", Window: hours, Detour: true},
		{Runner: "prism", Window: hours},
		{Runner: "prism", Flag: true, Window: hours, Detour: true},
		{Runner: "prism", Flag: true, Window: oracle.Window{Type: "session", Gap: minute}},
	} {
		t.Run(fmt.Sprintf("%s %s detour=%t", p.Runner, p.Window.Type, p.Detour), func(t *testing.T) {
			p.ByAttribute = true
			p.Keep = time.Millisecond
			r := newRig(t, p)
			r.publish(30, longAgo, minute)
			r.runToEnd()
			// These stay in the journal. They were counted, so no replay may reject them.
			r.publish(30, longAgo, minute)
			r.publish(30, longAgo+4*hour, minute)
			r.runToEnd()
			if steps := r.journalSteps(); steps != 1 {
				t.Fatalf("the journal has %d steps, want 1", steps)
			}

			// The straggler is acked, and the run dies before it can write the reject.
			straggler := oracle.Event{Time: longAgo, Key: record.StringValue("k0"), N: record.IntValue(1)}
			r.Inject(emulate.Faults{Down: true})
			mustSucceed(t, r.Publish(topic, []record.Message{timed(string(straggler.JSON()), longAgo)}))
			kill := r.start(time.Hour)
			r.awaitAcks()
			kill()

			r.Inject(emulate.Faults{})
			r.publish(30, longAgo+4*hour, minute)
			r.runToEnd()
			r.wantOraclesRows()
			r.wantCells(`SELECT cause, payload FROM "d.rejects"`, fmt.Sprintf("[late %s]", straggler.JSON()))
		})
	}
}

// With a firing for each window, this takes minutes.
func TestPrismTakesABacklogOfManyWindows(t *testing.T) {
	for _, w := range []oracle.Window{minutes, {Type: "session", Gap: minute}} {
		t.Run(w.Type, func(t *testing.T) {
			r := newRig(t, program{Runner: "prism", Flag: true, Window: w, Keep: time.Hour})
			r.publish(5000, time.Now().UnixMilli()-60*hour, 50*hour)
			r.runToEnd()
			r.wantOraclesRows()
			if appends := r.Calls("AppendRows"); appends > 100 {
				t.Errorf("the rows came in %d appends, so in as many bundles", appends)
			}
		})
	}
}

func TestRepeatsOfOldEventsInABacklogCountOnce(t *testing.T) {
	programs := map[string]program{
		"prism": {Runner: "prism"}, "direct": {Runner: "direct"}, "after a detour": {Runner: "prism", Detour: true},
	}
	for name, p := range programs {
		t.Run(name, func(t *testing.T) {
			p.Flag = true
			p.Dedupe = true
			p.Window = minutes
			r := newRig(t, p)
			r.publish(20, time.Now().UnixMilli()-60*hour, 5*minute)
			var repeats []record.Message
			for _, e := range r.events {
				repeats = append(repeats, timed(string(e.JSON()), e.Time))
			}
			mustSucceed(t, r.Publish(topic, slices.Repeat(repeats, 60))) // They come in several pulls.
			r.runToEnd()
			r.wantOraclesRows()
		})
	}
}

// Prism has been reported to freeze the watermark of a source that starts empty.
func TestWindowsCloseOnAStreamThatStartsEmpty(t *testing.T) {
	for _, p := range []program{{Stock: true}, {}} {
		t.Run(fmt.Sprintf("stock=%t", p.Stock), func(t *testing.T) {
			p.Runner = "prism"
			p.Window = oracle.Window{Type: "fixed", Size: 1000}
			r := newRig(t, p)
			r.start(0)
			await(t, "empty pulls", func() bool { return r.Calls("Pull") > 9 })
			r.publish(20, time.Now().UnixMilli(), 1000)
			await(t, "the rows", func() bool { return r.diff() == "" })
		})
	}
}

func TestAnOpenWindowIsPartial(t *testing.T) {
	for _, runner := range localRunners {
		t.Run(runner, func(t *testing.T) {
			r := newRig(t, program{Runner: runner, Window: minutes, Stock: true})
			r.publish(1, longAgo, 1)
			r.publish(1, time.Now().UnixMilli()+10*minute, 1)
			r.runToEnd()
			r.wantCells(`SELECT _partial FROM "d.totals" ORDER BY window_start`, "[false]", "[true]")
		})
	}
}
