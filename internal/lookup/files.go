package lookup

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"
)

// Cloud Storage and BigQuery show only whole versions. A local file may be caught half written, and if it is cut
// between two rows, or inside the last cell, nothing in it is malformed. So its size and its time have to tell.

const (
	// settle is how long a file must have been left alone before a refresh reads it.
	settle = time.Second
	// cutLineSettle is that for a file that used to end in a newline, and now ends within a line.
	cutLineSettle = time.Minute
)

// fileState is how a local file was at some moment.
type fileState struct {
	name          string
	info          fs.FileInfo
	endsInNewline bool
}

// statesOf leaves out pipes.
func statesOf(names []string) (states []fileState, err error) {
	for _, name := range names {
		info, err := os.Stat(name)
		if err != nil {
			return nil, err
		}
		if info.Mode().IsRegular() {
			states = append(states, fileState{name, info, endsInNewline(name, info.Size())})
		}
	}
	return states, nil
}

func endsInNewline(name string, size int64) bool {
	file, err := os.Open(name)
	if err != nil {
		return false // Reading the table will say why.
	}
	defer file.Close()
	var last [1]byte
	_, err = file.ReadAt(last[:], size-1)
	return err == nil && last[0] == '\n'
}

// checkUnchanged refuses a file that has been written to since its state was noted.
func checkUnchanged(states []fileState) error {
	for _, then := range states {
		now, err := os.Stat(then.name)
		if err != nil {
			return err
		}
		if now.Size() != then.info.Size() || !now.ModTime().Equal(then.info.ModTime()) {
			return fmt.Errorf("%s is being written; write a table under another name, and then rename it", then.name)
		}
	}
	return nil
}

// timeToSettle returns how much longer the files must be left alone.
func timeToSettle(states []fileState) (wait time.Duration) {
	for _, state := range states {
		wait = max(wait, settle-time.Since(state.info.ModTime()))
	}
	return min(wait, settle) // A file's clock may be ahead.
}

// checkLastLines refuses a file whose writer seems to have stalled in the middle of a line.
func checkLastLines(earlier, states []fileState) error {
	for _, state := range states {
		endedInNewline := func(then fileState) bool { return then.name == state.name && then.endsInNewline }
		isRecent := time.Since(state.info.ModTime()).Abs() < cutLineSettle
		if !state.endsInNewline && isRecent && slices.ContainsFunc(earlier, endedInNewline) {
			return fmt.Errorf("%s no longer ends in a newline, so it may be half written; "+
				"it will be read once it does, or has been left alone for a minute", state.name)
		}
	}
	return nil
}
