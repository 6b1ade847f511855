package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/transforms/record"
)

const (
	topic        = "projects/p/topics/events"
	subscription = "projects/p/subscriptions/events"
	// streamJob lacks only its window.
	streamJob = "input: " + subscription + `
time: {field: t, format: unix_ms}
group_by: [k]
measures: {m0: count(), m1: sum(x)}
output: [bq://p.d.rows, rows.jsonl]
rejected: rejected.jsonl
`
	fixed10 = "window: {type: fixed, size: 10s}\nwait: 0s\n"
)

// writingTo returns streamJob with just one output.
func writingTo(output string) string {
	return strings.Replace(streamJob, "[bq://p.d.rows, rows.jsonl]", output, 1)
}

var viewJob, fileJob = writingTo("bq://p.d.rows"), writingTo("rows.jsonl")

// rig is a job in a folder of its own, with stand-ins, run through the binary.
type rig struct {
	*testing.T
	*emulate.Services
	dir string
}

func newRig(t *testing.T, job string) *rig { return rigOn(t, job, emulate.Options{Lean: true}) }

func rigOn(t *testing.T, job string, options emulate.Options) *rig {
	t.Helper()
	t.Parallel()
	return openRig(t, job, options)
}

// openRig leaves it to the caller to say what runs at the same time.
func openRig(t *testing.T, job string, options emulate.Options) *rig {
	t.Helper()
	services, err := emulate.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(services.Close)
	r := &rig{t, services, t.TempDir()}
	deadline := 10 * time.Second
	if options.Lean {
		deadline = time.Second
	}
	r.check(services.CreateSubscription(subscription, topic, deadline))
	r.writeJob(job)
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }
func (r *rig) writeJob(text string)    { r.write("job.yaml", text) }

func (r *rig) send(payloads ...string) { r.sendTo(topic, payloads...) }

func (r *rig) sendTo(topic string, payloads ...string) {
	var messages []record.Message
	for _, payload := range payloads {
		messages = append(messages, record.Message{Data: []byte(payload)})
	}
	r.check(r.Publish(topic, messages))
}

func (r *rig) sendEvents(events []oracle.Event) {
	r.send(strings.Split(strings.TrimSpace(string(oracle.Lines(events))), "\n")...)
}

// sendAt publishes events in the notation of oracle.Parse.
func (r *rig) sendAt(script string) { r.sendEvents(oracle.Parse(script)[0].Events) }

type process struct {
	*rig
	cmd  *exec.Cmd
	lock sync.Mutex
	said bytes.Buffer
	done chan struct{}
}

func (p *process) Write(text []byte) (int, error) {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.said.Write(text)
}

// written returns what the process has written, as it is.
func (p *process) written() string {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.said.String()
}

// logRecord is a line of a JSON log.
type logRecord struct {
	Time              time.Time
	Severity, Message string
	Cause, URL        string
	Run               *report.Run
	Failure           report.Failure
}

// output is written with each record of a JSON log put as a text log has it, so that a phrase is found in either.
func (p *process) output() string {
	var text strings.Builder
	for line := range strings.Lines(p.written()) {
		var r logRecord
		switch {
		case json.Unmarshal([]byte(line), &r) != nil || r.Severity == "":
			text.WriteString(line)
		case r.Severity == "WARNING":
			fmt.Fprintln(&text, strings.TrimSuffix("warning: "+r.Message+": "+r.Cause, ": "))
		default:
			fmt.Fprintln(&text, r.Message)
		}
	}
	return text.String()
}

func (r *rig) command(name string, args ...string) *process {
	p := &process{rig: r, cmd: exec.Command(name, args...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = r.dir, append(os.Environ(), r.Env()...), p, p
	r.check(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // ProcessState tells.
		close(p.done)
	}()
	r.Cleanup(p.kill)
	return p
}

func (r *rig) start(flags ...string) *process {
	return r.command("mullion", append([]string{"run", "job.yaml", "--state", "state"}, flags...)...)
}

func (r *rig) runUntilIdle(flags ...string) *process {
	return r.start(append(flags, "--until-idle", "300ms")...)
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have ended.
	<-p.done
}

func (p *process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// ends waits for the process, and checks its exit code and that it said each phrase.
func (p *process) ends(code int, phrases ...string) {
	p.Helper()
	p.until("the process ends", p.ended)
	missing := slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(p.output(), phrase) })
	if p.cmd.ProcessState.ExitCode() != code || missing || strings.Contains(p.output(), "goroutine") {
		p.Fatalf("want exit %d and %q; got %s and:\n%s", code, phrases, p.cmd.ProcessState, p.output())
	}
}

func (p *process) stop(phrases ...string) {
	p.Helper()
	p.check(p.cmd.Process.Signal(syscall.SIGTERM))
	p.ends(0, phrases...)
}

// untilSaid waits until the process, which must go on running, has said a phrase.
func (p *process) untilSaid(phrase string) {
	p.Helper()
	p.runsUntil("it says "+phrase, func() bool { return strings.Contains(p.output(), phrase) })
}

// runsUntil is until, but fails at once if the process ends.
func (p *process) runsUntil(what string, holds func() bool) {
	p.Helper()
	p.until(what, func() bool { return p.ended() || holds() })
	if p.ended() {
		p.Fatalf("the job ended while waiting until %s:\n%s", what, p.output())
	}
}

// catchUp waits until the process has acked every message.
func (p *process) catchUp() {
	p.Helper()
	p.runsUntil("all is acked", func() bool { return p.Backlog(subscription) == 0 })
}

func (p *process) wantUnsaid(phrase string) {
	p.Helper()
	if strings.Contains(p.output(), phrase) {
		p.Errorf("want no %q in:\n%s", phrase, p.output())
	}
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	poll, timeout := time.NewTicker(5*time.Millisecond), time.After(time.Minute)
	defer poll.Stop()
	for !holds() {
		select {
		case <-poll.C:
		case <-timeout:
			r.Fatalf("gave up waiting until %s; the view has %v", what, r.brief())
		}
	}
}

func (r *rig) untilAcked() {
	r.until("all is acked", func() bool { return r.Backlog(subscription) == 0 })
}

// untilView waits until the view holds just these rows, in the notation of brief.
func (r *rig) untilView(want ...string) {
	r.Helper()
	r.until(fmt.Sprint("the view has ", want), func() bool { return slices.Equal(r.brief(), want) })
}

// brief gives the view's rows as "[start,end) count", in seconds, with a ? after partial ones.
func (r *rig) brief() (lines []string) {
	for _, row := range r.view() {
		lines = append(lines, fmt.Sprintf("[%d,%d) %s%s", row.Start/1000, row.End/1000, row.Values[1], map[bool]string{true: "?"}[row.Partial]))
	}
	return lines
}

func (r *rig) view() (rows []record.Row) {
	_, found, err := r.Query(`SELECT window_start, window_end, k, m0, m1, _events, _partial FROM "d.rows" ORDER BY 1, 2, 3`)
	if err != nil && !strings.Contains(err.Error(), "no such table") {
		r.Fatal(err)
	}
	for _, v := range found {
		rows = append(rows, record.Row{Start: r.millis(v[0].String()), End: r.millis(v[1].String()), Values: v[2:5], Events: v[5].Int(), Partial: v[6].Int() == 1})
	}
	return rows
}

func (r *rig) millis(text string) int64 {
	at, err := time.Parse(time.RFC3339, text)
	r.check(err)
	return at.UnixMilli()
}

func (r *rig) read(name string) string {
	text, _ := os.ReadFile(r.path(name)) // A file that is not there yet is empty.
	return string(text)
}

// file returns every row in rows.jsonl, sorted but with no repeat taken out.
func (r *rig) file() []record.Row {
	rows := r.rowsIn("rows.jsonl")
	view := oracle.View(rows)
	if len(view) != len(rows) {
		r.Fatal("the file has a window and key twice")
	}
	return view
}

// rowsIn returns the rows of a file in the order written.
func (r *rig) rowsIn(name string) (rows []record.Row) {
	for line := range strings.Lines(r.read(name)) {
		var row struct {
			Start  time.Time `json:"window_start"`
			End    time.Time `json:"window_end"`
			K      string
			M0     int64
			M1     float64
			Events int64 `json:"_events"`
		}
		r.check(json.Unmarshal([]byte(line), &row))
		values := []record.Value{record.StringValue(row.K), record.IntValue(row.M0), record.FloatValue(row.M1)}
		rows = append(rows, record.Row{Start: row.Start.UnixMilli(), End: row.End.UnixMilli(), Values: values, Events: row.Events})
	}
	return rows
}

// oracleRows returns the rows that streamJob must give.
func oracleRows(window oracle.Window, events []oracle.Event) []oracle.Row {
	return oracle.Job{Window: window, Measures: []string{"count()", "sum(x)"}}.Rows(events)
}

func (r *rig) wantRows(want []oracle.Row, got []record.Row) {
	r.Helper()
	if diff := oracle.Diff(want, got); diff != "" {
		r.Error(diff)
	}
}

// wantOracle checks the view and the file against the oracle.
func (r *rig) wantOracle(window oracle.Window, events []oracle.Event) {
	r.Helper()
	want := oracleRows(window, events)
	if diff := oracle.Diff(want, r.view()); diff != "" {
		r.Errorf("view: %s", diff)
	}
	if diff := oracle.Diff(want, r.file()); diff != "" {
		r.Errorf("file: %s", diff)
	}
	if rejected := r.read("rejected.jsonl"); rejected != "" {
		r.Errorf("rejected: %.500s", rejected)
	}
}
