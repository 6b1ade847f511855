package cli_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
)

const (
	alertsTopic = "projects/p/topics/alerts"
	// streamOfSeveral lacks only its aggregations.
	streamOfSeveral = "input: " + subscription + `
time: {field: t, format: unix_ms}
group_by: [k]
measures: {m0: count(), m1: sum(x)}
wait: 0s
rejected: rejected.jsonl
aggregations:
`
	toFileOnly = "  tens: {window: {type: fixed, size: 10m}, output: tens.jsonl}\n"
	toBigQuery = "  ones: {window: {type: fixed, size: 1m}, output: [bq://p.d.rows, rows.jsonl]}\n"
	toTopic    = "  fives: {window: {type: fixed, size: 5m}, output: [" + alertsTopic + ", fives.jsonl]}\n"
)

// onEachRunner gives a test three aggregations, whose outputs are of three kinds.
func onEachRunner(t *testing.T, test func(r *rig, runner string)) {
	t.Parallel()
	for _, runner := range []string{"prism", "direct"} {
		t.Run(runner, func(t *testing.T) {
			r := newRig(t, streamOfSeveral+toFileOnly+toBigQuery+toTopic)
			r.check(r.CreateSubscription("projects/p/subscriptions/alerts", alertsTopic, 0))
			test(r, "--runner="+runner)
		})
	}
}

// wantAllThree sends the rest of the events to the job in another order, and checks every aggregation.
func (r *rig) wantAllThree(runner string, events []oracle.Event, sent int) {
	r.Helper()
	r.Inject(emulate.Faults{})
	r.writeJob(streamOfSeveral + toTopic + toBigQuery + toFileOnly)
	r.sendEvents(events[sent:])
	r.runUntilIdle(runner).ends(0)
	r.wantOracle(minutes, events)
	for name, size := range map[string]int64{"tens.jsonl": 600_000, "fives.jsonl": 300_000} {
		want, written := oracleRows(oracle.Window{Type: "fixed", Size: size}, events), r.rowsIn(name)
		r.wantRows(want, oracle.View(written))
		if len(written) != len(want) {
			r.Errorf("%s has %d lines for %d rows", name, len(written), len(want))
		}
	}
	if r.Backlog("projects/p/subscriptions/alerts") == 0 {
		r.Error("the topic got no row")
	}
}

func TestSlowOutputOfOneAggregationIsNamedAndLosesNothing(t *testing.T) {
	onEachRunner(t, func(r *rig, runner string) {
		events := someEvents(2000)
		r.sendEvents(events[:1000])
		r.Inject(emulate.Faults{Down: true})
		p := r.runUntilIdle(runner)
		p.untilSaid("for the output bq://p.d.rows of ones")
		p.wantUnsaid("of tens")
		p.wantUnsaid("of fives")
		p.kill()
		r.wantAllThree(runner, events, 1000)
	})
}

func TestRefusedOutputOfOneAggregationIsNamedAndLosesNothing(t *testing.T) {
	onEachRunner(t, func(r *rig, runner string) {
		events := someEvents(2000)
		r.sendEvents(events[:1000])
		for _, refused := range []struct{ method, aggregation string }{{"AppendRows", "ones"}, {"Publish", "fives"}} {
			r.Inject(emulate.Faults{Fail: map[string]codes.Code{refused.method: codes.PermissionDenied}})
			r.runUntilIdle(runner).ends(1, "the output of "+refused.aggregation+": ", "roles/")
		}
		r.wantAllThree(runner, events, 1000)
	})
}

func TestUnwritableFileOfOneAggregationIsNamed(t *testing.T) {
	r := newRig(t, streamOfSeveral+toBigQuery+toFileOnly)
	p := r.started()
	r.check(os.Remove(r.path("tens.jsonl")))
	r.check(os.Mkdir(r.path("tens.jsonl"), 0o700))
	r.sendAt("a@1:1 a@601:1")
	p.ends(1, "the output of tens: cannot write")
	r.check(os.Remove(r.path("tens.jsonl")))
	r.runUntilIdle().ends(0)
	if tens, ones := r.rowsIn("tens.jsonl"), r.file(); len(tens) != 2 || len(ones) != 2 {
		t.Errorf("the files have %v and %v", tens, ones)
	}
}

func TestAggregationIsAddedToAJobWithState(t *testing.T) {
	r := newRig(t, streamJob+"window: {type: fixed, size: 1m}\nwait: 0s")
	r.sendAt("a@1:1 a@61:1")
	r.runUntilIdle().ends(0)
	r.writeJob(streamOfSeveral + toFileOnly + toBigQuery)
	r.sendAt("a@62:1 a@601:1 a@1201:1")
	r.runUntilIdle().ends(0, "tens lacks the events", "tens corrects rows only", "ones corrects rows only")
	r.runUntilIdle().ends(0)
	r.untilView("[0,60) 1", "[60,120) 2", "[600,660) 1", "[1200,1260) 1?")
	lines := strings.Split(strings.TrimSpace(r.read("tens.jsonl")), "\n")
	const partial = `"_partial":true`
	if len(lines) != 3 || !strings.Contains(lines[0], partial) || strings.Contains(lines[1], partial) {
		t.Errorf("want a partial row, a whole one and an open one in %q", lines)
	}
}

func TestStoredJournalGoesToTheAggregationThatFitsIt(t *testing.T) {
	const long = "  long: {window: {type: fixed, size: 3650d}, wait: 3650d, dedupe: {field: id, within: 1d}, " +
		"output: bq://p.d.rows}\n"
	r := newRig(t, streamOfSeveral+toFileOnly+long)
	r.check(os.CopyFS(r.path("state"), os.DirFS(fixtures+"/state-only/state")))
	r.send(`{"id":"a","t":1700000000000,"k":"k","x":1.5}`, `{"id":"c","t":1700000002000,"k":"k","x":4}`)
	r.runUntilIdle().ends(0, "the aggregation tens lacks the events")
	if rows := r.view(); len(rows) != 1 || rows[0].Events != 3 || rows[0].Values[2].Float() != 7.5 {
		t.Errorf("view: %v", rows)
	}
}

// Each has a Bloom filter, a table of groups and a chunk of rows, and all those must fit where one job's would.
func TestManyAggregationsShareLittleMemory(t *testing.T) {
	const aggregations, keys = 12, 20_000
	job := strings.Replace(streamOfSeveral, "wait: 0s", "wait: 1d\ndedupe: {field: k}\noutput: '{name}.jsonl'", 1)
	for i := range aggregations {
		job += fmt.Sprintf("  a%d: {window: {type: fixed, size: %dh}}\n", i, i+1)
	}
	j := sizedJob{newRig(t, job), "160MiB"}
	p := j.start()
	p.load(0, keys, oneForEachKey(time.Now()))
	p.kill()
	j.start("--until-idle", "300ms").ends(0)
	j.wantTotals(j.rowsIn("a11.jsonl"), keys, keys)
}
