package output

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mullion/mullion/internal/stream/journal"
	"github.com/mullion/mullion/transforms/record"
)

// hasStreamsRows also knows a stream's CSV by its last two columns.
func (r BoundedRun) hasStreamsRows(path string) bool {
	if r.isOfStream(path) {
		return true
	}
	var header string
	_ = eachLine(path, func(line []byte) bool { // What cannot be read is not known to be a stream's.
		header = strings.ReplaceAll(string(line), "\t", ",")
		return false
	})
	return strings.HasSuffix(header, strings.Join(record.Names(record.VersionColumns()), ","))
}

// messageOrigin matches no file's origin, since that has a colon before its line.
var messageOrigin = regexp.MustCompile(`","origin":"message [^":,]*("|, item )`)

// hasStreamsRejects also knows them by their origins.
func (r BoundedRun) hasStreamsRejects(path string) (found bool) {
	if r.isOfStream(path) {
		return true
	}
	_ = eachLine(path, func(line []byte) bool { // What cannot be read is not known to be a stream's.
		found = bytes.Contains(line, []byte(`"origin":"message `)) && messageOrigin.Match(line)
		return !found
	})
	return found
}

// isOfStream reports whether a stream wrote a file, or is running and will.
func (r BoundedRun) isOfStream(path string) bool {
	for _, name := range namesOf(path) {
		if owner, isClaimed := readOwner(name); isClaimed && (exists(name) || journal.InUse(owner.State)) {
			return true
		}
	}
	return exists(path) && isInJournal(path, r.State)
}

// namesOf returns a path and, if it is a link, where it leads. A stream may know its file by either.
func namesOf(path string) []string {
	if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
		return []string{path, target}
	}
	return []string{path}
}

// dropClaim is for a file that has been replaced. A stream that is running goes on appending to it, and keeps it.
func dropClaim(path string) error {
	for _, name := range namesOf(path) {
		owner, isClaimed := readOwner(name)
		if !isClaimed || journal.InUse(owner.State) {
			continue
		}
		if err := os.Remove(ownerPath(name)); err != nil {
			return err
		}
	}
	return nil
}

// journalMarks is what the checkpoints and the steps of format 1 say of files. Such a stream claims none.
type journalMarks struct {
	Written struct{ Files map[string]Mark }
}

// isInJournal reports whether a file still has what a stream with a journal of format 1 wrote to it.
func isInJournal(path, state string) bool {
	checkpoint, steps, err := journal.Peek[journalMarks, journalMarks](state)
	if err != nil || checkpoint == nil {
		return false
	}
	marks := map[string]Mark{}
	for _, stored := range append([]journalMarks{*checkpoint}, steps...) {
		maps.Copy(marks, stored.Written.Files)
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	for marked, mark := range marks {
		mayHaveMoved := filepath.Base(marked) == filepath.Base(path) && !exists(marked)
		if (mayHaveMoved || sameFolder(marked, path)) && holds(file, mark) {
			return true
		}
	}
	return false
}
