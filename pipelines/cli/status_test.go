package cli_test

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"google.golang.org/grpc/codes"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/report"
)

func (r *rig) status(flags ...string) *process {
	return r.command("mullion", append([]string{"status", "job.yaml", "--state", "state"}, flags...)...)
}

// untilStatus asks for the status as JSON until it is as wanted.
func (r *rig) untilStatus(what string, holds func(report.Status) bool) (s report.Status) {
	r.Helper()
	r.until(what, func() bool {
		p := r.status("--json")
		<-p.done
		s = report.Status{}
		r.check(json.Unmarshal([]byte(p.written()), &s))
		return holds(s)
	})
	return s
}

func isRunning(s report.Status) bool { return s.State == report.Running }

// changeTimes returns when each file and folder of the state last changed.
func (r *rig) changeTimes() map[string]time.Time {
	times := map[string]time.Time{}
	r.check(filepath.WalkDir(r.path("state"), func(path string, entry fs.DirEntry, err error) error {
		r.check(err)
		info, err := entry.Info()
		r.check(err)
		times[path] = info.ModTime()
		return nil
	}))
	return times
}

// wantQuietStatus also checks that the command changes nothing.
func (r *rig) wantQuietStatus(code int, phrases ...string) {
	r.Helper()
	before := r.changeTimes()
	r.status().ends(code, phrases...)
	if after := r.changeTimes(); !maps.Equal(before, after) {
		r.Errorf("status changed the folder from %v to %v", before, after)
	}
}

func TestStatusFollowsAStreamThroughItsLife(t *testing.T) {
	r := newRig(t, streamJob+fixed10)
	r.status().ends(3, "never run")
	if _, err := os.Stat(r.path("state")); err == nil {
		t.Error("status made the folder")
	}

	p := r.start()
	r.sendAt("1 2 100000")
	r.send("oops")
	s := r.untilStatus("a row is reported", func(s report.Status) bool { return s.Ledger.Read == 4 && s.Ledger.Rows > 0 })
	a := s.Aggregations[0]
	if !isRunning(s) || !s.Healthy || s.PID != p.cmd.Process.Pid || s.StateBytes == 0 ||
		a.Ledger.Counted != 3 || a.Watermark.IsZero() || a.LagSeconds <= 0 || s.Rejects.Example.Cause != "malformed" {
		t.Errorf("got %+v", s)
	}
	r.status().ends(0, "running since", "Health   ok", "4 read = 3 counted", ", lag ", "1 rejected, kept in rejected.jsonl")

	r.start().ends(1, "another mullion process")
	r.status().ends(0, "running since")
	p.stop()
	r.wantQuietStatus(3, "stopped cleanly", "4 read = 3 counted", "1 open window")

	r.edit("m1: sum(x)", "m1: sum(x), most: max(x)")
	p = r.start()
	r.untilStatus("it runs again", isRunning)
	p.kill()
	r.wantQuietStatus(1, "killed", "0 read", "Retiring")

	r.Inject(emulate.Faults{Fail: map[string]codes.Code{"Pull": codes.PermissionDenied}})
	r.start().ends(1, "roles/")
	r.wantQuietStatus(1, "failed at", "roles/")
}

func TestStatusSaysWhatAStreamWaitsFor(t *testing.T) {
	r := newRig(t, streamJob+fixed10)
	r.Inject(emulate.Faults{Down: true})
	r.started()
	r.sendAt("1 100")
	r.untilStatus("it names the table", func(s report.Status) bool { return strings.Contains(s.WaitingFor, "p.d.rows") })
}

func TestAStreamThatHasStoppedReportingIsUnhealthy(t *testing.T) {
	r := newRig(t, streamJob+fixed10)
	r.check(os.Mkdir(r.path("state"), 0o700))
	r.write("state/status.json", `{"state":"running","healthy":true,"as_of":"2026-01-01T00:00:00Z"}`)
	frozen := flock.New(r.path("state/status.lock"))
	r.check(frozen.Lock())
	defer frozen.Close()
	r.status().ends(4, "not ok: waiting for the process to report")
}

func TestAStuckStatusCommandDoesNotHoldUpAStream(t *testing.T) {
	r := newRig(t, streamJob+fixed10)
	r.check(os.Mkdir(r.path("state"), 0o700))
	reader := flock.New(r.path("state/status.lock"))
	r.check(reader.RLock())
	p := r.start()
	r.sendAt("1")
	p.catchUp()
	r.check(reader.Close())
	r.untilStatus("it reports", isRunning)
}

func TestStatusOfAFolderOfRelease1(t *testing.T) {
	r := newRig(t, streamJob+fixed10)
	r.check(os.CopyFS(r.path("state"), os.DirFS(fixtures+"/state-only/state")))
	r.wantQuietStatus(3, "unknown", "release 1")
}

func TestAJobFileWithAProjectIsLookedForOnDataflow(t *testing.T) {
	r := newRig(t, streamJob+fixed10+"dataflow: {project: p}")
	r.command("mullion", "run", "job.yaml", "--until-idle", "300ms").ends(0)
	r.command("mullion", "status", "job.yaml").ends(2, "add --runner prism", "dataflow.region")
	r.command("mullion", "status", "job.yaml", "--runner", "prism").ends(3, "stopped cleanly")
}

// records requires that all the process wrote is a JSON log.
func (p *process) records() (all []logRecord) {
	p.Helper()
	for line := range strings.Lines(p.written()) {
		var r logRecord
		if json.Unmarshal([]byte(line), &r) != nil || r.Time.IsZero() || r.Severity == "" || r.Message == "" {
			p.Fatalf("this is no record: %s", line)
		}
		all = append(all, r)
	}
	return all
}

func TestAnEndlessStreamWithNoTerminalLogsJSON(t *testing.T) {
	r := newRig(t, streamJob+fixed10)
	p := r.start("--metrics", ":0")
	r.sendAt("1")
	p.untilSaid("events/s")
	p.catchUp()
	p.stop()
	records := p.records()
	hasStatus := slices.ContainsFunc(records, func(r logRecord) bool { return r.Run != nil && r.Run.Healthy })
	summary := records[len(records)-1].Run
	if records[0].URL == "" || !hasStatus || summary.State != report.Stopped || summary.Ledger.Counted != 1 {
		t.Errorf("got %s", p.written())
	}

	r.check(os.RemoveAll(r.path("state")))
	r.Inject(emulate.Faults{Fail: map[string]codes.Code{"Pull": codes.PermissionDenied}})
	p = r.start("--output", "bq://p.d.rows")
	p.ends(1)
	records = p.records()
	hasWarning := slices.ContainsFunc(records, func(r logRecord) bool { return r.Severity == "WARNING" })
	if last := records[len(records)-1]; !hasWarning || last.Severity != "ERROR" || last.Failure.Error != last.Message {
		t.Errorf("got %s", p.written())
	}
}

func TestAStreamThatEndsOrIsToldToLogsText(t *testing.T) {
	r := newRig(t, streamJob+fixed10)
	ending := r.runUntilIdle()
	ending.ends(0)
	told := r.started("--log-format", "text")
	told.stop()
	for _, p := range []*process{ending, told} {
		if !strings.HasPrefix(p.written(), "mullion: ") || !strings.Contains(p.written(), "\n0 read = ") {
			t.Errorf("got %s", p.written())
		}
	}
}
