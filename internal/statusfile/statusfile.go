// Package statusfile keeps a stream's latest report in its state folder, for any process to read.
//
// The writer holds a lock of its own for as long as it lives, which tells a live run from a killed one even across
// containers. A reader touches neither the store nor the folder's lock, so it cannot keep a job from starting.
package statusfile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/internal/stream/journal"
)

const (
	reportFile = "status.json"
	lockFile   = "status.lock"
)

// Writer replaces the report in a folder.
type Writer struct {
	dir  string
	lock *flock.Flock
}

// NewWriter touches nothing.
func NewWriter(dir string) *Writer { return &Writer{dir, flock.New(filepath.Join(dir, lockFile))} }

// Write stores a report. It does nothing while another run reports there, or while the folder is missing:
// a run that is refused must not make it, since an empty folder tells the next to start afresh.
func (w *Writer) Write(run report.Run) error {
	const patience, retry = 200 * time.Millisecond, 2 * time.Millisecond // A reader has the lock for an instant.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err := w.lock.TryLockContext(ctx, retry)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	if err != nil {
		return err
	}
	encoded, err := report.JSON(run)
	if err != nil {
		return err
	}
	path := filepath.Join(w.dir, reportFile)
	if err := os.WriteFile(path+".tmp", encoded, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}

// Close lets another run report.
func (w *Writer) Close() error { return w.lock.Unlock() }

// Read returns the status of the job whose state is in dir. With no report there, it says only that.
// It writes nothing.
func Read(dir string) (report.Status, error) {
	run, err := readRun(dir)
	if err != nil {
		return report.Status{}, fmt.Errorf("cannot read the status in %s: %w", dir, err)
	}
	return report.Status{Run: run, StateFolder: dir, StateBytes: stream.FolderSize(dir)}, nil
}

func readRun(dir string) (run report.Run, err error) {
	// While this lock is held no run can write, so one that is ending is not taken for killed.
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	isFree, err := lock.TryRLock()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return run, err
	}
	hasWriter := err == nil && !isFree

	stored, err := os.ReadFile(filepath.Join(dir, reportFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return run, err
	}
	if json.Unmarshal(stored, &run) != nil { // It is missing, or a power cut has emptied it.
		return report.Run{State: stateWithoutReport(dir)}, nil
	}
	if run.State.IsLive() && !hasWriter {
		run.State = report.Killed
		run.Healthy = false
	}
	if silence := time.Since(run.AsOf); run.State.IsLive() && silence > report.Patience {
		run.SetWait("the process to report", silence)
	}
	return run, nil
}

func stateWithoutReport(dir string) report.State {
	if journal.Exists(dir) {
		return report.Unknown
	}
	return report.NeverRun
}
