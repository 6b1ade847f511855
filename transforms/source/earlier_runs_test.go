package source_test

import (
	"bufio"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/internal/stream/journal"
	"github.com/mullion/mullion/transforms/record"
)

func TestARowThatARestartDoesNotGiveIsWithdrawn(t *testing.T) {
	const query = `SELECT k, m0 FROM "d.totals" ORDER BY 1`
	for _, runner := range localRunners {
		t.Run(runner, func(t *testing.T) {
			r := newRig(t, program{Runner: runner, Window: minutes, Having: "m0 < 10"})
			open := time.Now().UnixMilli() + 10*minute
			r.send(longAgo, "closed", 5)
			r.send(longAgo, "kept", 5)
			r.send(open, "open", 5)
			r.runToEnd()
			r.wantCells(query, "[closed 5]", "[kept 5]", "[open 5]")

			r.send(longAgo, "closed", 5)
			r.send(open, "open", 5)
			if runner == "prism" { // A closed window need not wait for the end of the run.
				kill := r.start(time.Hour)
				await(t, "the tombstone", func() bool { return fmt.Sprint(r.cells(query)) == "[[kept 5] [open 5]]" })
				kill()
			}
			r.runToEnd()
			r.wantCells(query, "[kept 5]")

			r.send(open, "open", -3)
			r.runToEnd()
			r.wantCells(query, "[kept 5]", "[open 7]")
		})
	}
}

func TestAChangeThatCountsFewerEventsShows(t *testing.T) {
	const query = `SELECT k, m0, _events, _partial FROM "d.totals" ORDER BY 1`
	for _, p := range []program{
		{Runner: "direct", Window: minutes},
		{Runner: "direct", Window: oracle.Window{Type: "session", Gap: minute}},
		{Runner: "prism", Window: minutes},
	} {
		t.Run(p.Runner+" "+p.Window.Type, func(t *testing.T) {
			r := newRig(t, p)
			open := time.Now().UnixMilli() + 10*minute
			for _, n := range []int{1, 100, 100} {
				r.send(longAgo, "closed", n)
				r.send(open, "open", n)
			}
			r.runToEnd()
			r.wantCells(query, "[closed 201 3 false]", "[open 201 3 true]")

			r.program.Where = "n < 100"
			r.program.Having = "m0 < 10"
			r.runToEnd()
			r.wantCells(query, "[closed 1 1 false]", "[open 1 1 true]")

			r.send(longAgo, "closed", 2)
			r.send(open, "open", 20)
			r.runToEnd()
			r.wantCells(query, "[closed 3 2 false]")

			r.send(longAgo, "closed", 2)
			r.send(open, "open", -15)
			r.runToEnd()
			r.wantCells(query, "[closed 5 3 false]", "[open 6 3 true]")
		})
	}
}

// cutTheFirstHour leaves in the journal only the second of its two events, and returns what the next run prints.
func (r *rig) cutTheFirstHour() (printed, logged string) {
	r.send(longAgo, "k", 1)
	r.runToEnd()
	r.send(longAgo, "k", 2)
	r.send(longAgo+4*hour, "k", 4)
	r.runToEnd()
	if steps := r.journalSteps(); steps != 1 {
		r.Fatalf("the journal has %d steps, want 1", steps)
	}
	return r.runToEnd()
}

func TestASinkOfYourOwnGetsNoPartOfAWindow(t *testing.T) {
	for _, runner := range localRunners {
		for want, p := range map[string]program{"5 {k 4 1}\n": {}, "5 {k 4}\n": {Stock: true, Whole: true}} {
			t.Run(fmt.Sprintf("%s stock=%t", runner, p.Stock), func(t *testing.T) {
				p.Runner = runner
				p.Window = oracle.Window{Type: "fixed", Size: hour}
				p.ByAttribute = true
				p.Print = true
				p.Keep = time.Millisecond
				if printed, _ := newRig(t, p).cutTheFirstHour(); printed != want {
					t.Errorf("the restart printed %q, want %q", printed, want)
				}
			})
		}
	}
}

func TestStockWindowsWithNoGuardKeepEveryMessage(t *testing.T) {
	r := newRig(t, program{Runner: "direct", Window: minutes, Stock: true, Print: true})
	r.send(longAgo, "k", 1)
	if _, logged := r.runToEnd(); !strings.Contains(logged, "keeps every message") {
		t.Errorf("the log is:\n%s", logged)
	}
}

func TestAGlobalWindowThatKeepHasCutIsPartial(t *testing.T) {
	global := oracle.Window{Type: "global"}
	r := newRig(t, program{Runner: "direct", Window: global, ByAttribute: true, Keep: time.Millisecond})
	if _, logged := r.cutTheFirstHour(); !strings.Contains(logged, "raise source.Keep") {
		t.Errorf("the log is:\n%s", logged)
	}
	r.wantCells(`SELECT m0, _partial FROM "d.totals"`, "[7 true]")
}

// ageJournal makes the journal's messages old enough to go.
func (r *rig) ageJournal() {
	type step struct {
		Packed []byte
		Stored int64
	}
	dirs, err := filepath.Glob(filepath.Join(r.dir, ".mullion/*/p/events"))
	mustSucceed(r, err)
	files, err := journal.Open[step, struct{ Trimmed int64 }](dirs[0])
	mustSucceed(r, err)
	_, numbers, err := files.Index()
	mustSucceed(r, err)
	for _, number := range numbers {
		stored, err := files.Step(number)
		stored.Stored = longAgo
		mustSucceed(r, errors.Join(err, files.Append(number, &stored)))
	}
	mustSucceed(r, files.Close())
}

func TestWindowsOfAnyLengthAreRestoredWhole(t *testing.T) {
	const day = 24 * hour
	sessions := oracle.Window{Type: "session", Gap: 10 * hour}
	for name, p := range map[string]program{
		"global":            {Runner: "direct", Window: oracle.Window{Type: "global"}},
		"sessions":          {Runner: "direct", Window: sessions},
		"sessions on Prism": {Runner: "prism", Window: sessions},
		"max_length":        {Runner: "direct", Window: oracle.Window{Type: "session", Gap: 10 * hour, MaxLength: day}},
	} {
		t.Run(name, func(t *testing.T) {
			p.ByAttribute = true
			r := newRig(t, p)
			runWith := func(from, to int64) {
				for at := longAgo + from; at < longAgo+to; at += 7 * hour {
					event := oracle.Event{Time: at, Key: record.StringValue("k"), N: record.IntValue(1)}
					r.events = append(r.events, event)
					r.send(at, "k", 1)
				}
				r.runToEnd()
				r.ageJournal()
			}
			runWith(0, day)
			runWith(day, 10*day)
			runWith(10*day, 11*day)
			runWith(25*day, 25*day+1) // By now the long session has closed, and its first messages can go.
			runWith(26*day, 26*day+1)
			if p.Window.Type == "global" {
				r.wantCells(`SELECT m0 FROM "d.totals"`, fmt.Sprintf("[%d]", len(r.events)))
				return
			}
			r.wantOraclesRows()
			if steps := r.journalSteps(); steps > 3 {
				t.Errorf("the journal still has %d steps", steps)
			}
		})
	}
}

func TestBeamsSessionsAreRefused(t *testing.T) {
	for _, runner := range localRunners {
		t.Run(runner, func(t *testing.T) {
			r := newRig(t, program{Runner: runner, Stock: true, Window: oracle.Window{Type: "session", Gap: minute}})
			logged, err := r.command(soon).CombinedOutput()
			if err == nil || !strings.Contains(string(logged), "use aggregate.Into with windows.Sessions") {
				t.Errorf("got %v and:\n%s", err, logged)
			}
		})
	}
}

func TestAnOutageAtTheStartIsReportedAndOutlasted(t *testing.T) {
	r := newRig(t, program{Runner: "prism", Window: minutes})
	r.Inject(emulate.Faults{Fail: map[string]codes.Code{"tables.get": codes.Unavailable}})
	r.publish(10, longAgo, minute)
	command := r.command(soon)
	log, err := command.StderrPipe()
	mustSucceed(t, errors.Join(err, command.Start()))
	hasWarned := false
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if strings.Contains(lines.Text(), "waited 5s for the output bq://p.d.totals") {
			hasWarned = true
			r.Inject(emulate.Faults{})
		}
	}
	mustSucceed(t, command.Wait())
	if !hasWarned {
		t.Error("the program did not warn")
	}
	r.wantOraclesRows()
}
