//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const (
	filesJob = "input: events.jsonl\ntime: {field: t, format: unix_ms}\ngroup_by: [k]\nmeasures: {n: count()}\n"
	oldRows  = "the old rows\n"
)

// startPiped runs the job with its standard input and output on pipes, of which it returns the other ends.
func (r *rig) startPiped(flags ...string) (p *process, in, out *os.File) {
	stdin, in, err := os.Pipe()
	r.check(err)
	out, stdout, err := os.Pipe()
	r.check(err)
	p = &process{rig: r, cmd: exec.Command("mullion", append([]string{"run", "job.yaml"}, flags...)...)}
	p.done = make(chan struct{})
	p.cmd.Dir = r.dir
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = stdin, stdout, p
	r.check(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // ProcessState tells.
		close(p.done)
	}()
	r.Cleanup(func() {
		p.kill()
		for _, end := range []*os.File{stdin, in, out, stdout} {
			_ = end.Close() // Nothing is left to write.
		}
	})
	return p, in, out
}

func (r *rig) drafts() []string {
	names, err := filepath.Glob(r.path(".*.jsonl.*"))
	r.check(err)
	return names
}

func (p *process) wantInterrupted() {
	p.Helper()
	p.ends(1, "interrupted; output files are as they were")
	p.wantFile("rows.jsonl", oldRows)
	p.wantFile("rejected.jsonl", oldRows)
	if drafts := p.drafts(); len(drafts) > 0 {
		p.Errorf("it left %s", drafts)
	}
}

func TestCtrlCLeavesTheOldFiles(t *testing.T) {
	t.Parallel()
	// Each event is in 3,600 windows.
	setUp := func(t *testing.T, keys int) (r *rig, events string) {
		const sliding = "window: {type: sliding, size: 1h, every: 1s}\n"
		r = newRig(t, filesJob+sliding+"rejected: rejected.jsonl\noutput: rows.jsonl\n")
		for key := range keys {
			events += fmt.Sprintf(`{"t":1772445600000,"k":%d}`+"\n", key)
		}
		r.write("events.jsonl", events+"{\n")
		r.write("rows.jsonl", oldRows)
		r.write("rejected.jsonl", oldRows)
		return r, events
	}
	t.Run("waiting for input", func(t *testing.T) {
		r, events := setUp(t, 1)
		p, in, _ := r.startPiped("--input", "-")
		_, err := in.WriteString(strings.Repeat(events+"{\n", 20_000)) // More than a pipe holds.
		r.check(err)
		r.check(p.cmd.Process.Signal(os.Interrupt))
		p.wantInterrupted()
	})
	t.Run("waiting for a lookup's table", func(t *testing.T) {
		r, _ := setUp(t, 1)
		const lookup = "where: names.name != 'a'\nlookups: {names: {from: names.csv, match: {k: k}}}"
		r.writeJob(r.read("job.yaml") + lookup)
		r.check(syscall.Mkfifo(r.path("names.csv"), 0o600))
		p, _, _ := r.startPiped()
		var table *os.File
		p.runsUntil("it opens the table", func() bool {
			table, _ = os.OpenFile(r.path("names.csv"), os.O_WRONLY|syscall.O_NONBLOCK, 0) // It fails with no reader.
			return table != nil
		})
		defer table.Close()
		r.check(p.cmd.Process.Signal(os.Interrupt))
		p.wantInterrupted()
	})
	t.Run("waiting for a reader", func(t *testing.T) {
		r, _ := setUp(t, 5)
		p, _, out := r.startPiped("--output", "rows.jsonl", "--output", "-")
		_, err := out.Read(make([]byte, 1))
		r.check(err)
		r.check(p.cmd.Process.Signal(os.Interrupt))
		p.wantInterrupted()
	})
	t.Run("writing", func(t *testing.T) {
		r, _ := setUp(t, 500)
		p, _, _ := r.startPiped()
		p.runsUntil("it is writing", func() bool { return len(r.drafts()) == 2 })
		r.check(p.cmd.Process.Signal(syscall.SIGTERM))
		p.wantInterrupted()
	})
}

// A run fails when its live heap passes 70% of the limit, and these rejects would pass it.
func TestRejectsDoNotPileUpInMemory(t *testing.T) {
	t.Parallel()
	t.Run("file", func(t *testing.T) {
		const lines = 300_000
		r := newRig(t, filesJob+hourly+"output: rows.jsonl")
		r.write("events.jsonl", sampleEvent+strings.Repeat(`{"t":1772445600000,"k":"a line cut sho`+"\n", lines))
		r.command("env", "GOMEMLIMIT=64MiB", "mullion", "run", "job.yaml").ends(0, fmt.Sprint(lines, " rejected"))
		number := 1
		for line := range strings.Lines(r.read("rows.rejected.jsonl")) {
			number++
			if !strings.Contains(line, fmt.Sprintf(`"events.jsonl:%d"`, number)) {
				t.Fatalf("want line %d, got %s", number, line)
			}
		}
		if number != 1+lines || len(r.drafts()) > 0 {
			t.Errorf("got the lines up to %d, and the drafts %s", number, r.drafts())
		}
	})
	t.Run("table", func(t *testing.T) {
		const long = 3000
		r := newRig(t, filesJob+hourly+"output: rows.jsonl\nrejected: bq://p.d.rejects")
		r.write("events.jsonl", sampleEvent+strings.Repeat(`{"k":"`+strings.Repeat("x", 30_000)+"\n", long))
		r.command("env", "GOMEMLIMIT=128MiB", "mullion", "run", "job.yaml").ends(0, fmt.Sprint(long, " rejected"))
		_, rows, err := r.Query(`SELECT COUNT(DISTINCT origin) FROM "d.rejects"`)
		if err != nil || rows[0][0].Int() != long {
			t.Errorf("the table has %v rejects: %v", rows, err)
		}
	})
}
