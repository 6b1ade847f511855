package output

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mullion/mullion/internal/stream/journal"
)

// Owner is the stream that appends to a file. A restart cuts the file back, so it can have only one.
// It is kept as JSON in a hidden file beside that one.
type Owner struct {
	Run string `json:"run"`
	// State is the folder of the stream's state.
	State string `json:"state"`
}

// storedOwner is the hidden file's JSON.
type storedOwner struct {
	Owner
	// Readers holds the traces of package traces, which outlive a change of owner.
	Readers map[string]string `json:"readers,omitempty"`
}

func readOwner(path string) (stored storedOwner, isClaimed bool) {
	text, err := os.ReadFile(ownerPath(path))
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	return stored, err == nil
}

func writeOwner(path string, stored storedOwner) error {
	text, _ := json.Marshal(stored) // It holds only text.
	return os.WriteFile(ownerPath(path), text, 0o666)
}

// Readers returns the traces that streams have left on a file, and whether any has claimed it.
func Readers(path string) (readers map[string]string, isClaimed bool) {
	stored, isClaimed := readOwner(path)
	return stored.Readers, isClaimed
}

// NoteReader leaves a trace on a file that this process has claimed.
func NoteReader(path, key, run string) error {
	stored, _ := readOwner(path)
	if stored.Readers == nil {
		stored.Readers = map[string]string{}
	}
	stored.Readers[key] = run
	return writeOwner(path, stored)
}

// IsFile reports whether a path is that of a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func ownerPath(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".owner")
}

// claim makes a file a stream's own, and reports whether no other has claimed it since this one last did.
//
// It refuses while the other stream runs. It also refuses a file of rows that a stopped one may come back to.
func claim(path string, owner Owner, holdsRejects bool) (wasOurs bool, err error) {
	stored, claimed := readOwner(path)
	other := stored.Owner
	if claimed && other == owner {
		return true, nil
	}
	wasOurs = !claimed || other.Run == owner.Run || sameFolder(other.State, owner.State)
	if !wasOurs && exists(other.State) {
		info, err := os.Stat(path)
		holdsRows := err == nil && info.Size() > 0 && !holdsRejects
		if holdsRows || journal.InUse(other.State) {
			return false, fmt.Errorf("another job appends to it, whose state is in %s; give this job a file of "+
				"its own or, if that job is finished with, move the file aside or delete that state", other.State)
		}
	}
	if err := makeFolder(path); err != nil {
		return false, err
	}
	stored.Owner = owner
	return wasOurs, writeOwner(path, stored)
}

func sameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// releaseUnused removes the claim on a file that does not exist, unless it bears a trace.
func releaseUnused(path string) error {
	if readers, _ := Readers(path); exists(path) || len(readers) > 0 {
		return nil
	}
	if err := os.Remove(ownerPath(path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
