package cli_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const sampleEvent = `{"t":1000,"k":"z","x":1}` + "\n"

func (r *rig) wantFile(name, want string) {
	r.Helper()
	if got := r.read(name); got != want {
		r.Errorf("%s holds %.300q, want %.300q", name, got, want)
	}
}

func TestARunOverFilesKeepsAStreamsFiles(t *testing.T) {
	t.Parallel()
	for _, stream := range []string{"running", "stopped"} {
		t.Run(stream, func(t *testing.T) {
			r := newRig(t, fileJob+hourly)
			r.send("not JSON")
			p := r.writeFirstHours()
			p.runsUntil("it has a reject", func() bool { return r.read("rejected.jsonl") != "" })
			if stream == "stopped" {
				p.stop()
			}
			rows, rejects := r.read("rows.jsonl"), r.read("rejected.jsonl")
			r.write("sample.jsonl", sampleEvent)
			r.check(os.Symlink("rows.jsonl", r.path("link.jsonl")))
			r.start("--input", "sample.jsonl").ends(1, "rows.jsonl holds the rows of a stream", "--replace")
			r.start("--input", "sample.jsonl", "--output", "link.jsonl").ends(1, "holds the rows of a stream")
			r.start("--input", "sample.jsonl", "--output", "other.jsonl").ends(0)
			r.wantFile("rows.jsonl", rows)
			r.wantFile("rejected.jsonl", rejects)

			r.write("sample.jsonl", sampleEvent+"{\n")
			r.start("--input", "sample.jsonl", "--replace").ends(0, "1 row")
			r.wantFile("rows.jsonl", r.read("other.jsonl"))
			got := r.read("rejected.jsonl")
			if !strings.HasPrefix(got, rejects) || !strings.Contains(got, "sample.jsonl:2") {
				t.Errorf("want the stream's rejects and then the file's, got %s", got)
			}
			r.start("--input", "sample.jsonl").ends(map[string]int{"running": 1, "stopped": 0}[stream])
		})
	}
}

func TestARunOverFilesKeepsTheFileOfAReleasedStream(t *testing.T) {
	t.Parallel()
	for _, f := range allFixtures() {
		if f.outputs.file == "" || !strings.HasPrefix(f.name, "late-") && !strings.HasSuffix(f.outputs.file, ".csv") {
			continue
		}
		t.Run(f.name, func(t *testing.T) {
			r := newRig(t, "")
			r.dir = t.TempDir()
			r.check(os.CopyFS(r.dir, os.DirFS(filepath.Join(fixtures, f.name))))
			r.check(os.Mkdir(r.path(".mullion"), 0o700))
			r.check(os.Rename(r.path("state"), r.path(".mullion/job")))
			rows := r.read(f.outputs.file)
			run := []string{"run", "job.yaml", "--input", eventsAfter, "--output", f.outputs.file}
			r.command("mullion", run...).ends(1, "holds the rows of a stream")
			r.wantFile(f.outputs.file, rows)
			r.command("mullion", append(run, "--replace")...).ends(0)
			r.command("mullion", run...).ends(0)
		})
	}
}

func TestAStreamsPayloadsAreItsOwnersAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no modes")
	}
	r := newRig(t, fileJob+hourly)
	r.check(os.Mkdir(r.path("state"), 0o755)) // As a volume is made.
	r.send("not JSON")
	r.sendAt(firstHours)
	r.runUntilIdle().ends(0, "1 malformed")
	for _, name := range []string{"rejected.jsonl", "state"} {
		r.check(filepath.WalkDir(r.path(name), func(path string, entry fs.DirEntry, err error) error {
			r.check(err)
			info, err := entry.Info()
			r.check(err)
			isClosed := info.Mode().Perm()&0o077 == 0
			if !isClosed && !entry.IsDir() {
				t.Errorf("%s has the mode %s", path, info.Mode())
			}
			if isClosed && entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}))
	}
}
