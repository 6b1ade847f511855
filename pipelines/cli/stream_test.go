package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
)

// started waits until the job is reading.
func (r *rig) started(flags ...string) *process {
	pulls := r.Calls("Pull")
	p := r.start(flags...)
	r.until("the job starts", func() bool { return r.Calls("Pull") > pulls || p.ended() })
	return p
}

func TestQuietInputClosesWindows(t *testing.T) {
	r := newRig(t, streamJob+"window: {type: fixed, size: 2s}\nwait: 0s")
	r.started()
	r.sendAt("100 101")
	r.untilView("[100,102) 2")
}

func TestEmptyAtStart(t *testing.T) {
	r := newRig(t, streamJob+fixed10)
	r.started()
	r.sendAt("101 102 130")
	r.untilView("[100,110) 2")
}

func TestFilteredEventsMoveTheWatermark(t *testing.T) {
	r := newRig(t, streamJob+"window: {type: fixed, size: 1h}\nwhere: k == 'kept'")
	p := r.started()
	r.sendAt("kept@4 other@5000 other@9000")
	r.untilView("[0,3600) 1")
	p.stop("3 read = 1 counted + 2 filtered")
}

func TestWrongClockLeavesTheWatermarkAlone(t *testing.T) {
	r := newRig(t, streamJob+"window: {type: fixed, size: 1s}\nwait: 1m")
	p, now := r.started(), time.Now()
	for _, ahead := range []time.Duration{0, 400 * 24 * time.Hour, 30 * time.Minute, time.Second, 2 * time.Second} {
		r.sendEvents([]oracle.Event{{Time: now.Add(ahead).UnixMilli()}})
		r.untilAcked()
	}
	p.stop("5 read = 4 counted", "0 late + 1 malformed", "check the sender's clock")
}

func TestLateOrMerelyBehind(t *testing.T) {
	r := newRig(t, streamJob+"window: {type: fixed, size: 10m}\nwait: 0s")
	p := r.started()
	r.sendAt("180 1500")
	r.untilView("[0,600) 1")
	r.sendAt("360 1320")
	r.untilAcked()
	p.stop("3 counted", "1 late")
	r.untilView("[0,600) 1", "[1200,1800) 2?")
	if rejected := r.read("rejected.jsonl"); !strings.Contains(rejected, `"cause":"late"`) || !strings.Contains(rejected, `\"t\":360000`) {
		t.Errorf("rejected: %s", rejected)
	}
}

func TestLateCorrectsOnlyItsRowAcrossACrash(t *testing.T) {
	r := newRig(t, streamJob+"window: {type: fixed, size: 10m}\nwait: 0s\nlate: 1d")
	p := r.started()
	r.sendAt("a@1 b@2 a@700")
	r.untilView("[0,600) 1", "[0,600) 1")
	p.kill()
	r.start()
	r.sendAt("b@3")
	r.untilView("[0,600) 1", "[0,600) 2")
	r.until("the file has two rows and one revision", func() bool { return strings.Count(r.read("rows.jsonl"), "\n") == 3 })
}

func TestEarlyRowsOfAGrowingSession(t *testing.T) {
	r := newRig(t, streamJob+"window: {type: session, gap: 1h}\nearly: 100ms")
	r.started()
	r.sendAt("0")
	r.untilView("[0,3600) 1?")
	r.sendAt("10")
	r.untilView("[0,3610) 2?")
	r.sendAt("9000")
	r.untilView("[0,3610) 2", "[9000,12600) 1?")
}

func TestRepeatsCountOnceAcrossRuns(t *testing.T) {
	r := newRig(t, streamJob+"window: {type: fixed, size: 1h}\ndedupe: {field: id}")
	r.Inject(emulate.Faults{FailAfter: 1})
	r.send(`{"id":"e1","t":1000,"x":5}`, `{"id":"e1","t":1000,"x":5}`, `{"id":"e2","t":2000,"x":5}`)
	r.runUntilIdle().ends(0, "3 read = 2 counted + 0 filtered + 1 duplicate")
	r.send(`{"id":"e2","t":2000,"x":5}`)
	r.runUntilIdle().ends(0, "1 read = 0 counted + 0 filtered + 1 duplicate")
	if rows := r.view(); len(rows) != 1 || rows[0].Values[1].Int() != 2 || rows[0].Values[2].Float() != 10 {
		t.Errorf("view: %v", rows)
	}
}

func TestOneBadRowAndOneBadMessage(t *testing.T) {
	r := newRig(t, streamJob+fixed10)
	r.Inject(emulate.Faults{Refuse: "b", NotFound: 3})
	r.sendAt("a@1 b@1 c@1 a@100")
	r.send(`{"t":1,"k":"cut`)
	r.runUntilIdle().ends(0, "4 counted", "1 malformed", "a sink refused 1")
	r.untilView("[0,10) 1", "[0,10) 1", "[100,110) 1?")
	if rejected := r.read("rejected.jsonl"); strings.Count(rejected, `"refused"`) != 1 || strings.Count(rejected, `"malformed"`) != 1 {
		t.Errorf("rejected: %s", rejected)
	}
}

func TestRowsGoToATopic(t *testing.T) {
	r := newRig(t, strings.Replace(streamJob, "rows.jsonl", "projects/p/topics/out", 1)+fixed10)
	r.check(r.CreateSubscription("projects/p/subscriptions/out", "projects/p/topics/out", time.Minute))
	r.sendAt("a@1 b@1 a@100")
	r.runUntilIdle().ends(0)
	if got := r.Backlog("projects/p/subscriptions/out"); got != 2 || len(r.view()) != 3 {
		t.Errorf("%d messages and %d rows, want 2 and 3, since one row is partial", got, len(r.view()))
	}
}

func TestMetricsAndHealth(t *testing.T) {
	r := newRig(t, streamJob+fixed10)
	p := r.started("--metrics", ":0")
	r.sendAt("1 2")
	r.send("oops")
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(p.output())
	get := func(path string) string {
		response, err := http.Get(address + path)
		r.check(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		r.check(err)
		return string(body)
	}
	r.until("the metrics count the events", func() bool {
		text := get("/metrics")
		return strings.Contains(text, `outcome="counted"} 2`) && strings.Contains(text, `outcome="malformed"} 1`)
	})
	if health := get("/healthz"); health != "ok\n" {
		t.Errorf("health: %q", health)
	}
}

func TestRealFilesThroughPubSubAndTheView(t *testing.T) {
	t.Parallel()
	traffic := "time: {field: timestamp}\ngroup_by: [sensor]\nmeasures: {total: sum(value)}\n"
	quakes := "time: {field: properties.time, format: unix_ms}\ngroup_by: [properties.net]\nmeasures: {total: count()}\n"
	for _, c := range []struct{ file, job, want string }{
		{"nab_traffic_speed.csv", traffic + "window: {type: fixed, size: 1h}", "[[797 433971]]"},
		{"nab_traffic_speed.csv", traffic + "window: {type: session, gap: 10m}", "[[1540 433971]]"},
		{"usgs_earthquakes_2018.jsonl", quakes + "window: {type: fixed, size: 1h}", "[[850 1707]]"},
		{"usgs_earthquakes_2018.jsonl", quakes + "window: {type: session, gap: 30m}", "[[776 1707]]"},
	} {
		for _, runner := range []string{"prism", "direct"} {
			t.Run(c.want+runner, func(t *testing.T) {
				path, _ := filepath.Abs("../../../shared/data/" + c.file) // Stat fails too if this does.
				if _, err := os.Stat(path); err != nil {
					t.Skip("the public data files are not beside the checkout")
				}
				r := rigOn(t, "input: "+subscription+"\noutput: bq://p.d.real\n"+c.job, emulate.Options{})
				r.command("mullion", "publish", "job.yaml", path).ends(0, "events published")
				r.start("--runner", runner, "--until-idle", "2s").ends(0, "0 late + 0 malformed")
				_, rows, err := r.Query(`SELECT COUNT(*), SUM(total) FROM "d.real"`)
				if r.check(err); fmt.Sprint(rows) != c.want {
					t.Errorf("got %v", rows)
				}
			})
		}
	}
}

func TestDemo(t *testing.T) {
	r := newRig(t, "")
	r.command("mullion", "demo", "--for", "1s").ends(0, "window_start", "1 malformed", "from the BigQuery view", "\ncellar ")
}
