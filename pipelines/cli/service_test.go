package cli_test

import (
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

// TestServicePage runs the job as each example of docs/service.md starts it, and asks as that asks.
func TestServicePage(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../docs/service.md")
	if err != nil {
		t.Fatal(err)
	}
	page := string(text)
	for _, way := range []struct{ name, run, status string }{
		{"docker", `  mullion (run .*)`, `docker exec orders mullion (.*)`},
		{"systemd", `ExecStart=\S+ (.*)`, `sudo mullion (.*)`},
		{"kubernetes", `args: \[(.*)\]`, `kubectl exec .* -- mullion (.*)`},
	} {
		t.Run(way.name, func(t *testing.T) {
			r := newRig(t, "")
			r.check(r.CreateSubscription(ordersSubscription, ordersTopic, time.Second))
			r.write("orders.yaml", fenced.FindStringSubmatch(page)[2])
			p := r.command("mullion", r.argumentsOn(page, way.run)...)
			r.sendTo(ordersTopic, `{"ts": "2026-03-02T10:00:05Z", "amount": 5}`)
			p.runsUntil("the status has the order", func() bool {
				status := r.command("mullion", r.argumentsOn(page, way.status)...)
				<-status.done
				return status.cmd.ProcessState.Success() && strings.Contains(status.output(), "1 read = 1 counted")
			})
			if way.name == "kubernetes" {
				p.probe(page)
			}
			p.stop("1 counted")
			if last := p.records()[len(p.records())-1]; last.Run == nil {
				t.Errorf("the log ends with %+v, not with a summary", last)
			}
		})
	}
}

// argumentsOn finds a command line on the page, and moves it to the rig's folder and a free port on loopback.
func (r *rig) argumentsOn(page, pattern string) []string {
	r.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(page)
	if found == nil {
		r.Fatalf("the page has no %s", pattern)
	}
	moved := regexp.MustCompile(`/(\w+/)*|[",]`).ReplaceAllString(found[1], "")
	return strings.Fields(regexp.MustCompile(`\S*:9090`).ReplaceAllString(moved, "127.0.0.1:0"))
}

// probe requires that both of the manifest's probes pass.
func (p *process) probe(page string) {
	p.Helper()
	paths := regexp.MustCompile(`httpGet: \{path: (\S+),`).FindAllStringSubmatch(page, -1)
	if len(paths) != 2 {
		p.Fatalf("the page's probes are %q", paths)
	}
	for _, path := range paths {
		response, err := http.Get(strings.TrimSuffix(p.records()[0].URL, "/metrics") + path[1])
		p.check(err)
		p.check(response.Body.Close())
		if response.StatusCode != http.StatusOK {
			p.Errorf("%s: %s", path[1], response.Status)
		}
	}
}
