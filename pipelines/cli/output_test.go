package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
)

// hourly windows close only when a test sends a later event, however slowly the test runs.
const hourly = "window: {type: fixed, size: 1h}\nwait: 0s\n"

const (
	// firstHours closes two rows and leaves one open. nextHours adds to that one, closes it, and opens another.
	firstHours = "a@1:1 b@2:2 a@4000:3"
	nextHours  = "a@7000:4 b@8000:5"
)

var (
	hours     = oracle.Window{Type: "fixed", Size: 3_600_000}
	bothHours = oracle.Parse(firstHours + " " + nextHours)[0].Events
)

// writeFirstHours returns a running job that has written its first rows and then been quiet.
func (r *rig) writeFirstHours() *process {
	p := r.started()
	r.sendAt(firstHours)
	p.runsUntil("the file has two rows", func() bool { return strings.Count(r.read("rows.jsonl"), "\n") == 2 })
	const pullsInAQuietSpell = 16
	pulls := r.Calls("Pull")
	p.runsUntil("it has been quiet", func() bool { return r.Calls("Pull") >= pulls+pullsInAQuietSpell })
	return p
}

func TestRotatedRowsAreNotWrittenAgainAfterAKill(t *testing.T) {
	t.Parallel()
	rotations := map[string]func(*rig){
		"rename": func(r *rig) { r.check(os.Rename(r.path("rows.jsonl"), r.path("old.jsonl"))) },
		"copy and truncate": func(r *rig) {
			r.check(os.WriteFile(r.path("old.jsonl"), []byte(r.read("rows.jsonl")), 0o600))
			r.check(os.Truncate(r.path("rows.jsonl"), 0))
		},
	}
	for name, rotate := range rotations {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, fileJob+hourly)
			p := r.writeFirstHours()
			rotate(r)
			p.kill()
			r.sendAt(nextHours)
			r.runUntilIdle().ends(0)
			r.wantRows(oracleRows(hours, bothHours), slices.Concat(oracle.View(r.rowsIn("old.jsonl")), r.file()))
		})
	}
}

func TestMovedFolderGoesOnAsBefore(t *testing.T) {
	t.Parallel()
	endings := map[string]func(*process){
		"stopped": func(p *process) { p.stop("marked partial") },
		"killed":  (*process).kill,
	}
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, streamJob+hourly)
			end(r.writeFirstHours())
			moved := filepath.Join(t.TempDir(), "moved")
			r.check(os.Rename(r.dir, moved))
			r.dir = moved
			r.sendAt(nextHours)
			r.runUntilIdle().ends(0)
			r.wantOracle(hours, bothHours)
		})
	}
}

func TestSecondJobOnAFileIsRefused(t *testing.T) {
	t.Parallel()
	const other = subscription + "-other"
	for _, first := range []string{"running", "stopped"} {
		t.Run(first, func(t *testing.T) {
			r := newRig(t, fileJob+hourly)
			r.check(r.CreateSubscription(other, topic, time.Minute))
			p := r.writeFirstHours()
			if first == "stopped" {
				p.stop()
			}
			before := r.read("rows.jsonl")
			second := r.runUntilIdle("--state", "other", "--input", other, "--rejected", "other.jsonl")
			second.ends(1, "rows.jsonl", "another job appends to it")
			if r.read("rows.jsonl") != before || r.Backlog(other) != 3 {
				t.Error("the second job changed the file or acked messages")
			}
			p.kill()
			r.sendAt(nextHours)
			r.runUntilIdle().ends(0)
			r.wantRows(oracleRows(hours, bothHours), r.file())
		})
	}
}

const alertTopic, alerts = "projects/p/topics/alerts", "projects/p/subscriptions/alerts"

func TestStopSendsNoAlertForAHealthyKey(t *testing.T) {
	r := newRig(t, writingTo(alertTopic)+hourly+"having: m0 < 10")
	r.check(r.CreateSubscription(alerts, alertTopic, time.Minute))
	p := r.started()
	r.sendAt("failing@1 " + strings.Repeat("healthy@2 ", 10) + strings.Repeat("healthy@4000 ", 3))
	p.runsUntil("the failing key has its alert", func() bool { return r.Backlog(alerts) > 0 })
	p.stop("14 counted")
	if got := r.Backlog(alerts); got != 1 {
		t.Fatalf("%d alerts after the stop, want only the failing key's", got)
	}
	r.sendAt(strings.Repeat("healthy@7000 ", 7) + "failing@7000 healthy@8000")
	r.runUntilIdle().ends(0, "9 counted")
	if got := r.Backlog(alerts); got != 2 {
		t.Errorf("%d alerts after the second hour, want only the failing key's two", got)
	}
}

func TestUnknownFromATopicIsRetried(t *testing.T) {
	r := newRig(t, writingTo(alertTopic)+hourly)
	r.check(r.CreateSubscription(alerts, alertTopic, time.Minute))
	r.Inject(emulate.Faults{FailNext: unknownOnce("Publish")})
	r.sendAt(firstHours)
	r.runUntilIdle().ends(0, "3 counted")
	if r.Backlog(alerts) != 2 || r.Calls("Publish") < 2 {
		t.Errorf("%d rows in %d calls, want 2 after a retry", r.Backlog(alerts), r.Calls("Publish"))
	}
}
