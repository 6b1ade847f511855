package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/internal/traces"
)

const (
	markedPartial = "may need an event from before"
	madeJournal   = "made a journal in"
	rowsTopic     = "projects/p/topics/rows"
	rowsOfTopic   = "projects/p/subscriptions/rows"
	// In openHour, no event below closes its window.
	openHour = "window: {type: fixed, size: 1h}\nwait: 0s\n"
	// closingHour has three events in the first hour, and one that closes it.
	closingHour = "a@1 a@2 a@3 b@4000"
)

func eventsAt(count int) string { return strings.Repeat("a@1 ", count) }

// loseState runs the job until it has acked 100 events, kills it before it has written a row, and deletes its state.
func (r *rig) loseState(flags ...string) {
	r.Helper()
	r.sendAt(eventsAt(100))
	p := r.start(flags...)
	p.catchUp()
	p.kill()
	p.wantUnsaid(markedPartial)
	r.check(os.RemoveAll(r.path("state")))
}

func (r *rig) wantText(name, want string) {
	r.Helper()
	if got := r.read(name); !strings.Contains(got, want) {
		r.Errorf("want %s in %s:\n%s", want, name, got)
	}
}

func TestRowsAfterALostFolderArePartialInEveryOutput(t *testing.T) {
	t.Parallel()
	const partialRow = `"m0":3,"m1":null,"_events":3,"_partial":true`
	inTable := func(table string) func(*process) {
		return func(p *process) {
			found := p.queryCells(`SELECT m0 FROM "` + table + `" WHERE k = 'a' AND _partial`)
			if len(found) != 1 || found[0]["m0"] != "3" {
				p.Errorf("the partial rows are %v, want one of 3", found)
			}
		}
	}
	tests := map[string]struct {
		output string
		faults map[string]codes.Code
		check  func(*process)
	}{
		"view":  {output: "bq://p.d.rows", check: inTable("d.rows")},
		"table": {output: "bq://p.d.rows?table", check: inTable("d.rows")},
		"view, with no right to query": {
			output: "bq://p.d.rows", check: inTable("d.rows"),
			faults: map[string]codes.Code{"jobs.query": codes.PermissionDenied, "jobs.insert": codes.PermissionDenied},
		},
		"file":            {output: "rows.jsonl", check: func(p *process) { p.wantText("rows.jsonl", partialRow) }},
		"standard output": {output: `"-"`, check: func(p *process) { p.ends(0, partialRow) }},
		"topic, with only a subscriber's role": {
			output: rowsTopic,
			faults: map[string]codes.Code{"UpdateSubscription": codes.PermissionDenied},
			check: func(p *process) {
				p.wantText("rejected.jsonl", strings.ReplaceAll(partialRow, `"`, `\"`))
				if published := p.Backlog(rowsOfTopic); published != 0 {
					p.Errorf("the topic got %d rows", published)
				}
			},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, writingTo(test.output)+openHour)
			r.check(r.CreateSubscription(rowsOfTopic, rowsTopic, 0))
			r.Inject(emulate.Faults{Fail: test.faults})
			r.loseState()
			r.sendAt(closingHour)
			p := r.runUntilIdle()
			p.ends(0, "a stream ran before", markedPartial, madeJournal)
			p.wantUnsaid("cannot note")
			test.check(p)
		})
	}
}

func TestOnlyWindowsThatBeganBeforeTheRestartArePartialAndCopiesOfThem(t *testing.T) {
	r := newRig(t, viewJob+"window: {type: fixed, size: 1s}\nwait: 0s\nfill: previous\nfill_limit: 60\n")
	r.runUntilIdle().ends(0)
	r.check(os.RemoveAll(r.path("state")))
	before := time.Now()
	r.sendEvents([]oracle.Event{eventAt("a", before)})
	p := r.start()
	p.untilSaid(madeJournal)
	// Windows that begin after the restart lie between the two events, and hold copies of the first's row.
	after := time.Now().Add(2 * time.Second)
	r.sendEvents([]oracle.Event{eventAt("a", after)})
	p.runsUntil("a copy follows the second event's row", func() bool {
		rows := r.view()
		return len(rows) > 0 && rows[len(rows)-1].Start > after.UnixMilli()
	})
	for _, row := range r.view() {
		if want := row.End <= after.UnixMilli(); row.Partial != want {
			t.Errorf("want partial to be %v in %s", want, oracle.Text(row))
		}
	}
}

func TestATrueFirstRunMarksNothing(t *testing.T) {
	t.Parallel()
	const otherSubscription = "projects/p/subscriptions/other"
	for name, before := range map[string]func(*rig){
		"nothing came before": func(*rig) {},
		"a backfill": func(r *rig) {
			r.write("old.jsonl", `{"t":-5,"k":"old","x":1}`)
			r.command("mullion", "run", "job.yaml", "--input", "old.jsonl", "--output", "bq://p.d.rows").ends(0)
		},
		"a start that failed": func(r *rig) {
			r.write("rows.csv", "other,columns\n")
			p := r.start("--output", "bq://p.d.rows", "--output", "rows.jsonl", "--output", "rows.csv")
			p.ends(1, "other columns")
		},
		"a job with another subscription": func(r *rig) {
			r.check(r.CreateSubscription(otherSubscription, "projects/p/topics/other", 0))
			r.runUntilIdle("--input", otherSubscription, "--output", "bq://p.d.rows", "--state", "other").ends(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, streamJob+openHour)
			before(r)
			r.sendAt(closingHour)
			p := r.runUntilIdle()
			p.ends(0, madeJournal)
			p.wantUnsaid(markedPartial)
			if rows := r.brief(); !slices.Contains(rows, "[0,3600) 3") {
				t.Errorf("the view has %v", rows)
			}
			again := r.runUntilIdle()
			again.ends(0)
			again.wantUnsaid(markedPartial)
			again.wantUnsaid("made ")
		})
	}
}

func TestAStateThatMissedAnotherStreamsTurnMarksItsWindows(t *testing.T) {
	r := newRig(t, viewJob+openHour)
	r.sendAt("a@1")
	r.runUntilIdle().ends(0)
	r.sendAt("b@2")
	r.runUntilIdle("--state", "other").ends(0, markedPartial)
	r.sendAt("c@3 c@4000")
	r.runUntilIdle().ends(0, "another stream has read the subscription since")
	r.untilView("[0,3600) 1?", "[0,3600) 1?", "[0,3600) 1?", "[3600,7200) 1?")
}

func releasedRig(t *testing.T, name string) *rig {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(fixtures, name))); err != nil {
		t.Fatal(err)
	}
	return rigIn(t, dir, filepath.Join(t.TempDir(), "bigquery.db"))
}

func TestRowsAfterTheReleaseLostItsFolderArePartial(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ name, fixture, statement string }{
		{"log", "view-only-killed", ""},
		{"empty log", "view-only-killed", `DELETE FROM "d.rows_log"`},
		{"file", "jsonl-only-killed", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := releasedRig(t, test.fixture)
			r.check(os.RemoveAll(r.path("state")))
			if test.statement != "" {
				r.queryCells(test.statement)
			}
			r.runUntilIdle().ends(0, "a stream ran before", markedPartial)
		})
	}
}

func TestAFileOfUnknownOriginIsNotCalledAStreams(t *testing.T) {
	r := newRig(t, fileJob+openHour)
	r.write("sample.jsonl", `{"t":1000,"k":"a","x":1}`)
	r.command("mullion", "run", "job.yaml", "--input", "sample.jsonl").ends(0)
	r.runUntilIdle().ends(0, "rows.jsonl does not rule out that a stream ran before", markedPartial)
}

func TestARunSaysWhatItMakes(t *testing.T) {
	r := newRig(t, viewJob+openHour)
	r.runUntilIdle("--input", topic, "--rejected", "bq://p.d.bad").ends(0,
		"made the subscription projects/p/subscriptions/mullion-job-events", "made the dataset p.d",
		"made the table p.d.rows_log", "made the view p.d.rows", "made the table p.d.bad", madeJournal+" state")
}

// runNamed runs the job from a file of some name, with the default state folder.
func (r *rig) runNamed(name string, flags ...string) *process {
	r.write(name+".yaml", r.read("job.yaml"))
	return r.command("mullion", append([]string{"run", name + ".yaml", "--until-idle", "300ms"}, flags...)...)
}

func TestARenamedJobStopsAtItsOldJournal(t *testing.T) {
	t.Parallel()
	const oldSubscription = "projects/p/subscriptions/mullion-old-events"
	job := strings.Replace(viewJob, subscription, topic, 1) + openHour
	rename := func(t *testing.T) *rig {
		r := newRig(t, job)
		r.runNamed("old").ends(0, "made the subscription "+oldSubscription)
		r.sendAt(eventsAt(100))
		r.runNamed("old").ends(0, "100 counted")
		r.sendAt(eventsAt(10))
		p := r.runNamed("new")
		p.ends(1, filepath.Join(".mullion", "old"), oldSubscription, "`name: \"old\"`")
		if _, err := r.Subscription("projects/p/subscriptions/mullion-new-events"); err == nil {
			t.Error("it made a subscription")
		}
		return r
	}
	t.Run("the old name goes on", func(t *testing.T) {
		r := rename(t)
		r.writeJob("name: \"old\"\n" + job)
		r.sendAt(closingHour)
		r.runNamed("new").ends(0)
		r.untilView("[0,3600) 113", "[3600,7200) 1?")
	})
	for name, clear := range map[string]func(*rig) error{
		"afresh":   func(r *rig) error { return os.RemoveAll(r.path(".mullion/old")) },
		"two jobs": func(r *rig) error { return os.Mkdir(r.path(".mullion/new"), 0o700) },
	} {
		t.Run(name, func(t *testing.T) {
			r := rename(t)
			r.check(clear(r))
			r.runNamed("new").ends(0, "made the subscription", madeJournal, markedPartial)
			r.sendAt("c@1 c@4000")
			r.runNamed("new").ends(0)
			r.untilView("[0,3600) 100?", "[0,3600) 1?", "[3600,7200) 1?")
		})
	}
	t.Run("another output is another job", func(t *testing.T) {
		p := rename(t).runNamed("new", "--output", "bq://p.d.others")
		p.ends(0, "made the subscription")
		p.wantUnsaid(markedPartial)
	})
	t.Run("with --state", func(t *testing.T) {
		r := newRig(t, job)
		r.runNamed("old", "--state", "state").ends(0)
		r.runNamed("new", "--state", "state").ends(1, oldSubscription, "`name: \"old\"`")
	})
}

func TestARenamedJobStopsAtAJournalOfTheRelease(t *testing.T) {
	t.Parallel()
	for _, fixture := range []string{"view-only-killed", "jsonl-only-stopped"} {
		t.Run(fixture, func(t *testing.T) {
			r := releasedRig(t, fixture)
			r.check(os.Mkdir(r.path(".mullion"), 0o700))
			r.check(os.Rename(r.path("state"), r.path(".mullion/old")))
			r.runNamed("new").ends(1, "`name: \"old\"`")
			r.writeJob("name: \"old\"\n" + r.read("job.yaml"))
			p := r.runNamed("new")
			p.ends(0)
			p.wantUnsaid(markedPartial)
		})
	}
}

const rivalWarning = "warning: another process"

func TestASecondReaderGivesWayAndTheFirstMarksItsRows(t *testing.T) {
	t.Parallel()
	for name, output := range map[string]string{"view": "bq://p.d.rows", "standard output": `"-"`} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, writingTo(output)+openHour)
			r.Inject(emulate.Faults{Fail: map[string]codes.Code{"jobs.query": codes.PermissionDenied}})
			r.sendAt("a@1")
			first := r.start()
			first.catchUp()
			second := r.start("--state", "other", "--rejected", "other.jsonl")
			second.ends(1, "is reading the subscription "+subscription+", so this one has stopped")
			first.untilSaid("is reading the subscription " + subscription + " too")
			r.sendAt("b@4000")
			first.runsUntil("the first hour closes, as partial", func() bool {
				if name == "view" {
					return slices.Contains(r.brief(), "[0,3600) 1?")
				}
				return strings.Contains(first.output(), `"_events":1,"_partial":true`)
			})
			first.stop()
		})
	}
}

func TestALocalStreamGivesWayToAJobOnDataflow(t *testing.T) {
	const gaveWay = "a job on Dataflow is reading the subscription " + subscription
	r := openRig(t, viewJob+openHour, emulate.Options{Lean: true})
	for _, setting := range r.Env() {
		name, host, _ := strings.Cut(setting, "=")
		t.Setenv(name, host)
	}
	r.sendAt("a@1")
	before := r.start()
	before.catchUp()
	r.leaveDataflowsTrace("cloud")
	before.ends(1, gaveWay)

	// The trace alone may be that of a job that has ended.
	r.runUntilIdle().ends(0, markedPartial)
	r.leaveDataflowsTrace("cloud")
	const insert = `INSERT INTO "d.rows_log" (k, _run, _backfill, _written) VALUES ('b', 'cloud', FALSE, '%s')`
	r.queryCells(fmt.Sprintf(insert, time.Now().Add(time.Hour).UTC().Format(time.RFC3339)))
	for range 2 {
		r.start().ends(1, gaveWay)
	}
}

// leaveDataflowsTrace does what submitting a job to Dataflow does.
func (r *rig) leaveDataflowsTrace(run string) {
	log := traces.Table{Project: "p", Dataset: "d", Name: "rows_log"}
	traces.Find(r.Context(), subscription, false, []traces.Place{log}).Leave(r.Context(), traces.OfDataflow(run))
}

// A job of the release shows only by its rows.
func TestAnotherStreamsRowsAreNoticed(t *testing.T) {
	r := newRig(t, viewJob+openHour)
	r.sendAt("a@1")
	p := r.start()
	p.catchUp()
	const insert = `INSERT INTO "d.rows_log" (k, _run, _backfill, _written) VALUES ('b', 'rival', FALSE, '%s')`
	r.queryCells(fmt.Sprintf(insert, time.Now().Add(time.Second).UTC().Format(time.RFC3339)))
	p.untilSaid(rivalWarning + ` (run "rival")`)
}

func TestNeitherAJobsOwnRowsNorAnotherSubscriptionsAreARival(t *testing.T) {
	const otherTopic, otherSubscription = "projects/p/topics/other", "projects/p/subscriptions/other"
	r := newRig(t, viewJob+openHour)
	r.check(r.CreateSubscription(otherSubscription, otherTopic, 0))
	r.sendAt(closingHour)
	alone := r.runUntilIdle()
	alone.ends(0)
	alone.wantUnsaid(rivalWarning)

	other := r.start("--input", otherSubscription, "--state", "other", "--rejected", "other.jsonl")
	other.untilSaid(madeJournal)
	r.sendAt("b@8000")
	r.runUntilIdle().ends(0)
	other.stop()
	other.wantUnsaid(rivalWarning)
	other.wantUnsaid(markedPartial)
}
