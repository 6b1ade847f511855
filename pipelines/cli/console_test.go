package cli_test

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/command/browsertest"
	"github.com/mullion/mullion/internal/report"
)

var consoleURL = regexp.MustCompile(`console at (http://(127\.0\.0\.1:\d+)/)`)

// consolePage is the console of a process, in a browser.
type consolePage struct {
	*browsertest.Page
	t            *testing.T
	url, address string
}

func (p *process) openConsole() consolePage {
	p.Helper()
	p.runsUntil("it gives its console's address", func() bool { return consoleURL.MatchString(p.output()) })
	found := consoleURL.FindStringSubmatch(p.output())
	return consolePage{browsertest.Open(p.T, found[1]), p.T, found[1], found[2]}
}

// shows waits until the element with an id visibly has each text.
func (c consolePage) shows(id string, texts ...string) {
	c.t.Helper()
	for _, text := range texts {
		c.WaitFor(fmt.Sprintf(`document.getElementById(%q).checkVisibility() &&
			document.getElementById(%[1]q).innerText.includes(%q)`, id, text))
	}
}

// charts waits until a chart has a value.
func (c consolePage) charts(id string, value int) {
	c.t.Helper()
	c.WaitFor(fmt.Sprintf(`Chart.getChart(%q)?.data.datasets.some(set => set.data.some(v => (v?.y ?? v) === %d))`, id, value))
}

func (c consolePage) wantCleanLayout() {
	c.t.Helper()
	for _, width := range []int{390, 1280} {
		c.SetWidth(width)
		c.WaitFor(`Object.values(Chart.instances).every(c => Math.abs(c.width - c.canvas.parentElement.clientWidth) < 2)`)
		if faults := c.LayoutFaults(); len(faults) > 0 {
			c.t.Errorf("at %d px: %q", width, faults)
		}
	}
}

func (c consolePage) wantNothingRunOrFetched() {
	c.t.Helper()
	if found := slices.Concat(c.ScriptErrors(), c.Dialogs()); len(found) > 0 {
		c.t.Errorf("errors and dialogs: %q", found)
	}
	if n := browsertest.Eval[int](c.Page, `document.body.querySelectorAll("script, img, iframe, i").length`); n > 0 {
		c.t.Errorf("%d elements were made of users' text", n)
	}
	for _, url := range c.Requests() {
		if !strings.HasPrefix(url, c.url) && url != "data:," {
			c.t.Errorf("the page asked for %s", url)
		}
	}
}

const consoleJob = "input: " + subscription + `
time: {field: t, format: unix_s}
group_by: [k]
measures: {n: count(), total: sum(x)}
wait: 0s
late: 30m
output: bq://p.d.{name}
rejected: rejected.jsonl
aggregations:
  tens: {window: {type: fixed, size: 10m}}
  ever: {window: {type: global}, early: 1s}
`

func TestConsoleFollowsALiveJob(t *testing.T) {
	const script = "<script>alert(1)</script>"
	longKey := "<img src=/x onerror=alert(2)>" + strings.Repeat("k", 300)
	event := func(key string, minute int) string { return fmt.Sprintf(`{"k":%q,"t":%d,"x":2}`, key, minute*60) }
	r := newRig(t, consoleJob)
	p := r.start("--console", ":0")
	page := p.openConsole()
	page.shows("state", "Healthy")
	page.shows("rows", "None yet")
	page.wantCleanLayout()

	r.send(event(script, 45), event(script, 55), event(longKey, 55))
	r.send(slices.Repeat([]string{event("busy", 65)}, 100)...)
	page.shows("rows", "1970-01-01 00:50:00 to 01:00:00", script, longKey[:40])
	page.shows("keys", script)

	r.send(event(script, 56), event("old", 5), `{"k":"</pre><iframe src=/y>","t":3900,"x":"<i>warm"}`)
	r.send(slices.Repeat([]string{`{"t":"noon"}`}, 12)...)
	page.shows("corrections", script, "1 → 2", "2 → 4", "1 in this run")
	page.shows("ledger", "118 read", "104 counted", "1 late", "13 malformed")
	page.shows("rejects", "12 malformed", `{"t":"noon"}`, "1 late for tens", "1 malformed", "</pre><iframe src=/y>")
	page.shows("state", "Needs attention")
	page.shows("findings", "13 of 118 events in the last minute were malformed")
	page.shows("advice", "wait: 10m", "Raise to late: 1h")
	page.charts("values", 2)
	page.charts("lateness", 103)
	page.charts("open", 1)
	page.SetScheme(browsertest.Dark)
	page.wantCleanLayout()

	p.stop("1 late")
	page.shows("state", "Stopped")
	page.shows("rows", "partial")
	page.Click("nav button:last-child")
	page.shows("ledger", "105 counted", "0 late")
	page.shows("advice", "never closes")
	page.charts("values", 100)
	page.wantCleanLayout()

	p = r.start("--console", page.address)
	page.shows("ledger", "0 counted")
	p.kill()
	page.shows("state", "Not answering")
	page.wantNothingRunOrFetched()
}

func TestConsoleShowsWarningsAndOutputsButNoSecret(t *testing.T) {
	const token = "t0ken-of-the-job"
	r := newRig(t, "input: "+subscription+`
time: {field: t, format: unix_s}
wait: 0s
group_by: [k]
where: k != "${TOKEN}" or t > 0
measures: {third: sum(x) / 3, typo: sum(amuont)}
output: out/{name}.jsonl
aggregations:
  a_name_that_is_as_long_as_any_that_an_aggregation_may_ever_have: {window: {type: fixed, size: 10m}}
  daily: {window: {type: fixed, size: 1d, zone: America/Argentina/Buenos_Aires}}
`)
	p := r.command("env", "TOKEN="+token, "mullion", "run", "job.yaml", "--state", "state", "--console", ":0")
	page := p.openConsole()
	r.send(fmt.Sprintf(`{"k":%q,"t":60,"x":1}`, token), fmt.Sprintf(`{"k":%q,"t":60,"x":"warm"}`, token))
	r.send(slices.Repeat([]string{`{"k":"a","t":700,"x":1}`}, 1000)...)
	page.shows("warnings", `no event has the field "amuont"`)
	page.shows("outputs", "may_ever_have.jsonl")
	page.shows("rows", "${TOKEN}", "0.333333\t")
	page.shows("rejects", `{"k":"${TOKEN}"`)
	page.WaitFor(`Chart.getChart("state-bytes").data.datasets.every(set => set.data.at(-1)?.y > 0)`)
	page.wantCleanLayout()
	if browsertest.Eval[bool](page.Page, `(e => e.scrollWidth > e.clientWidth)(document.getElementById("overview"))`) {
		t.Error("long names push the figures out of the overview")
	}

	r.untilStatus("it has the warning", func(s report.Status) bool { return len(s.Warnings) > 0 })
	r.status().ends(0, "Warnings", `no event has the field "amuont"`) // Its environment has no TOKEN.
}

func TestAPortInUseIsRefusedWithARemedy(t *testing.T) {
	r := newRig(t, streamJob+fixed10)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	r.check(err)
	defer taken.Close()
	for _, flag := range []string{"--console", "--metrics"} {
		r.start(flag, taken.Addr().String()).ends(1, "address already in use", ":0 for a free one")
	}
}

func TestConsoleStaysAfterARunOverFiles(t *testing.T) {
	r := newRig(t, fileJob+fixed10)
	r.write("events.jsonl", `{"k":"a","t":1000,"x":7}`+"\n{oops\n")
	p := r.start("--input", "events.jsonl", "--console", ":0")
	p.untilSaid("stays until Ctrl-C")
	page := p.openConsole()
	page.shows("state", "Finished")
	page.shows("rows", "00:00:00 to 00:00:10")
	page.shows("rejects", "events.jsonl:2", "{oops")
	page.wantNothingRunOrFetched()
	p.stop("1 counted")
}

func TestConsoleIsRefusedOffLoopbackAndOnDataflow(t *testing.T) {
	r := newRig(t, streamJob+fixed10)
	r.start("--console", "0.0.0.0:0").ends(2, "loopback only", "ssh -L")
	r.start("--console", ":0", "--runner", "dataflow", "--dry-run").ends(2, "--console is for the local runners")
}
