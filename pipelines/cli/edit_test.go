package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/fake/emulate"
)

// edit replaces some text of the job.
func (r *rig) edit(old, text string) {
	r.Helper()
	job := r.read("job.yaml")
	if !strings.Contains(job, old) {
		r.Fatalf("the job has no %q", old)
	}
	r.writeJob(strings.Replace(job, old, text, 1))
}

// readAndDie runs the job until it has stored some events, and kills it.
func (r *rig) readAndDie(script string, flags ...string) {
	r.Helper()
	p := r.start(append(flags, "--until-idle", "1h")...)
	r.sendAt(script)
	p.catchUp()
	p.kill()
}

func onBothRunners(t *testing.T, job string, test func(r *rig, runner string)) {
	t.Parallel()
	for _, runner := range []string{"prism", "direct"} {
		t.Run(runner, func(t *testing.T) { test(newRig(t, job), "--runner="+runner) })
	}
}

// hoursOf gives the rows of a CSV file with hourly windows on the first day, each with only its first hour.
func (r *rig) hoursOf(name string) string {
	return regexp.MustCompile(`1970-01-01T(\d\d):00:00Z,[^,]*`).ReplaceAllString(r.read(name), "$1")
}

func (r *rig) wantHours(name, want string) {
	r.Helper()
	if got := r.hoursOf(name); got != want {
		r.Errorf("%s has\n%s\nwant\n%s", name, got, want)
	}
}

func TestMeasureIsAddedUnderTraffic(t *testing.T) {
	onBothRunners(t, writingTo("[bq://p.d.rows, rows.csv]")+hourly, func(r *rig, runner string) {
		r.readAndDie("a@1:1 a@2:2", runner)
		r.edit("m1: sum(x)", "m1: sum(x), twice: m0 * 2")
		r.sendAt("a@3:3 a@3601:4")
		r.runUntilIdle(runner).ends(0, "apply at once")
		r.edit("twice: m0 * 2", "twice: m0 * 2, most: max(x)")
		r.sendAt("a@3602:5 a@7201:6 a@7202:7 a@10801:8")
		r.runUntilIdle(runner).ends(0, "takes the windows that begin at 1970-01-01T02:00:00Z",
			"4 read = 3 counted", "the job (retiring): of the same events, 1 counted", "3 rows in")
		r.untilView("[0,3600) 3", "[3600,7200) 2", "[7200,10800) 2", "[10800,14400) 1?")
		r.untilQuery(`SELECT twice, coalesce(most, 0) FROM "d.rows" ORDER BY window_start`, "[[6 0] [4 0] [4 7] [2 8]]")
		r.runUntilIdle(runner).ends(0, "is still retiring")
		lines := strings.Split(r.hoursOf("rows.csv"), "\n")
		for _, want := range []string{
			"window_start,window_end,k,m0,m1,twice,most,_events,_partial,_deleted",
			"00,a,3,6,6,,3,false,false", "01,a,2,9,4,,2,false,false", "02,a,2,13,4,7,2,false,false",
			"03,a,1,8,2,8,1,true,false",
		} {
			if !slices.Contains(lines, want) || len(lines) != 6 {
				r.Errorf("want %s among five lines, in %q", want, lines)
			}
		}
	})
}

func TestFilterIsChangedInMidWindow(t *testing.T) {
	onBothRunners(t, streamJob+hourly+"where: x > 0\n", func(r *rig, runner string) {
		r.readAndDie("a@1:1 a@2:1 a@3:9", runner)
		r.edit("x > 0", "x > 5")
		r.sendAt("a@4:1 a@5:9 a@3600:9 a@3601:1 a@3602:1 a@3603:1 a@3604:9 a@7200:1")
		r.runUntilIdle(runner).ends(0, "takes the windows that begin at 1970-01-01T01:00:00Z")
		r.untilView("[0,3600) 5", "[3600,7200) 2")
		if rows := r.file(); len(rows) != 2 || rows[0].Events != 5 || rows[1].Events != 2 {
			r.Errorf("the file has %v", rows)
		}
	})
}

func TestOnlyADefinitionThatNeedsAnEventRejectsIt(t *testing.T) {
	const whole, fractional = "where: size > 0\nfields: {size: int}\n", "where: size > 0\n"
	for name, c := range map[string]struct {
		was, now, rejected string
		view               []string
	}{
		"mended":   {whole, fractional, "0.5", []string{"[0,3600) 1?", "[3600,7200) 1?"}},
		"narrowed": {fractional, whole, "1.5", []string{"[0,3600) 2?"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, viewJob+"window: {type: fixed, size: 1h}\nwait: 1d\n"+c.was)
			r.send(`{"t":1000,"k":"a","size":1}`)
			r.runUntilIdle().ends(0)
			r.edit(c.was, c.now)
			r.send(`{"t":2000,"k":"a","size":0.5}`, `{"t":3601000,"k":"a","size":1.5}`)
			r.runUntilIdle().ends(0, "1 rejected")
			if !strings.Contains(r.read("rejected.jsonl"), `size\":`+c.rejected) {
				t.Errorf("the reject is %s", r.read("rejected.jsonl"))
			}
			r.untilView(c.view...)
		})
	}
}

func TestRenamedTimeFieldRejectsOnlyTheEventsOfEarlierWindows(t *testing.T) {
	r := newRig(t, viewJob+"window: {type: fixed, size: 1s}\n")
	now := time.Now()
	r.send(fmt.Sprintf(`{"t":%d,"k":"a"}`, now.UnixMilli()))
	r.runUntilIdle().ends(0)
	r.edit("field: t,", "field: at,")
	r.send(fmt.Sprintf(`{"at":%d,"k":"early"}`, now.UnixMilli()),
		fmt.Sprintf(`{"at":%d,"k":"later"}`, now.Add(30*time.Minute).UnixMilli()))
	r.runUntilIdle().ends(0, "2 read = 1 counted", "1 rejected")
	if rejects := r.read("rejected.jsonl"); !strings.Contains(rejects, "early") {
		t.Errorf("the reject is %s", rejects)
	}
}

func TestRemovedMeasureLeavesAtOnceWithRowsUnsent(t *testing.T) {
	r := newRig(t, writingTo("[bq://p.d.rows, rows.csv, rows.jsonl]")+hourly)
	r.edit("m1: sum(x)", "most: max(x), m1: sum(x)")
	r.send(`{"t":1000,"k":"a\",\nb","x":1}`, `{"t":3601000,"k":"","x":2}`)
	r.runUntilIdle().ends(0)
	r.Inject(emulate.Faults{Down: true})
	p := r.started()
	r.sendAt("a@7201:3")
	p.untilSaid("still trying")
	p.kill()

	r.Inject(emulate.Faults{})
	r.edit("most: max(x), m1: sum(x)", "m1: sum(x), twice: m0 * 2")
	r.sendAt("a@10801:4")
	r.runUntilIdle().ends(0)
	r.wantHours("rows.csv", "window_start,window_end,k,m0,most,m1,twice,_events,_partial,_deleted\n"+
		"00,\"a\"\",\nb\",1,1,1,,1,false,false\n01,\"\",1,,2,,1,false,false\n"+
		"02,a,1,,3,2,1,false,false\n03,a,1,,4,2,1,true,false\n")
	r.untilView("[0,3600) 1", "[3600,7200) 1", "[7200,10800) 1", "[10800,14400) 1?")
	names, _, err := r.Query(`SELECT * FROM "d.rows"`)
	r.check(err)
	if slices.Contains(names, "most") || strings.Count(r.read("rows.jsonl"), "most") != 1 {
		t.Errorf("the view has %v, and the file\n%s", names, r.read("rows.jsonl"))
	}
}

func TestKeysThatTheTableCannotHoldAreRefused(t *testing.T) {
	r := newRig(t, writingTo("[bq://p.d.rows, rows.csv]")+hourly)
	r.sendAt("a@1:1")
	r.runUntilIdle().ends(0)
	before := r.read("rows.csv")
	r.edit("group_by: [k]", "group_by: {k: k, big: x > 5}")
	p := r.start()
	p.ends(1, "write to another name")
	p.wantUnsaid("has changed")
	r.wantText("rows.csv", before)

	r.edit("bq://p.d.rows", "bq://p.d.wider")
	r.sendAt("a@2:9 a@3601:9")
	r.runUntilIdle().ends(0, "has changed")
	r.untilView("[0,3600) 2")
	r.untilQuery(`SELECT k, m0 FROM "d.wider" WHERE big`, "[[a 1]]")
	r.wantHours("rows.csv", "window_start,window_end,k,m0,m1,big,_events,_partial,_deleted\n"+
		"00,a,2,10,,2,false,false\n01,a,1,9,true,1,true,false\n")
}

func TestRetiringDefinitionFollowsOnlyToATableWithItsColumns(t *testing.T) {
	for table, measures := range map[string]string{"d.rows": "least: min(x), most: max(x)", "d.old": "most: max(x)"} {
		t.Run(table, func(t *testing.T) {
			r := newRig(t, writingTo("bq://p.d.old")+hourly)
			r.edit("m1: sum(x)", "m1: sum(x), least: min(x)")
			r.sendAt("a@1:1")
			r.runUntilIdle().ends(0)
			r.edit("least: min(x)", measures)
			r.edit("p.d.old", "p.d.rows")
			r.sendAt("a@2:2 a@3601:3")
			r.runUntilIdle().ends(0)
			r.untilQuery(`SELECT m0, most FROM "d.rows" WHERE _partial`, "[[1 3]]")
			r.untilQuery(`SELECT m0, least FROM "`+table+`" WHERE NOT _partial`, "[[2 1]]")
		})
	}
}

func TestRemovedAggregationFinishesInAMovedFolder(t *testing.T) {
	const priced = "  priced: {window: {type: fixed, size: 1h}, output: out/priced.csv,\n" +
		"    measures: {m0: sum(item.price)}, lookups: {item: {from: prices.csv, match: {name: k}}}}\n"
	r := newRig(t, streamOfSeveral+toFileOnly+priced)
	r.write("prices.csv", "name,price\na,10\n")
	r.sendAt("a@1:1")
	r.runUntilIdle().ends(0)
	r.writeJob(streamOfSeveral + toFileOnly)
	r.readAndDie("a@2:1")

	moved := filepath.Join(t.TempDir(), "moved")
	r.check(os.Rename(r.dir, moved))
	r.dir = filepath.Dir(moved)
	run := []string{"run", "moved/job.yaml", "--state", "moved/state", "--until-idle", "300ms"}
	r.check(os.Rename(r.path("moved/prices.csv"), r.path("aside.csv")))
	r.command("mullion", run...).ends(1, "needs its tables until then", "moved/prices.csv")
	r.check(os.Rename(r.path("aside.csv"), r.path("moved/prices.csv")))
	r.sendAt("a@3:1 a@3601:1")
	r.command("mullion", run...).ends(0, "priced is still retiring", "priced (retiring): of the same events, 1 counted")
	r.wantHours("moved/out/priced.csv", "window_start,window_end,k,m0,_events,_partial,_deleted\n00,a,30,3,false,false\n")
}

func TestMetricsCountAnEventOnceDuringAHandover(t *testing.T) {
	r := newRig(t, streamOfSeveral+toBigQuery)
	r.sendAt("a@1:1")
	r.runUntilIdle().ends(0)
	r.edit("m1: sum(x)", "m1: sum(x), most: max(x)")
	p := r.started("--metrics", ":0")
	r.sendAt("a@2:1")
	r.send("oops")
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(p.output())
	p.runsUntil("the metrics count the events", func() bool {
		response, err := http.Get(address + "/metrics")
		r.check(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		r.check(err)
		lacks := func(line string) bool { return !strings.Contains(string(body), line+"\n") }
		return !slices.ContainsFunc([]string{
			`mullion_events_total{aggregation="ones",name="job",outcome="no_window"} 1`,
			`mullion_events_total{aggregation="ones",name="job",outcome="malformed"} 1`,
			`mullion_retiring_events_total{definition="ones (retiring)",name="job",outcome="counted"} 1`,
			`mullion_retiring_definitions{name="job"} 1`,
			`mullion_rejects_total{name="job"} 1`,
		}, lacks)
	})
	p.stop("2 read = ", "1 rejected")
}

func TestEditInTheSameStepAsAnUpgradeIsRefused(t *testing.T) {
	r := newRig(t, viewJob+"window: {type: fixed, size: 3650d}\nwait: 3650d\ndedupe: {field: id, within: 1d}")
	r.check(os.CopyFS(r.path("state"), os.DirFS(fixtures+"/state-only/state")))
	const was, edited = "m1: sum(x)}", "m1: sum(x), most: max(x)}"
	r.edit(was, edited)
	r.start().ends(1, "earlier release", "Run the job once as it was")
	r.edit(edited, was)
	r.runUntilIdle().ends(0)
	r.edit(was, edited)
	r.send(`{"id":"c","t":1700000002000,"k":"k","x":4}`)
	r.runUntilIdle().ends(0, "has changed")
	if rows := r.view(); len(rows) != 1 || rows[0].Events != 3 {
		t.Errorf("view: %v", rows)
	}
}
