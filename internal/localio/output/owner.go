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

func ownerPath(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".owner")
}

// claim makes a file a stream's own, and reports whether no other has claimed it since this one last did.
//
// It refuses while the other stream runs. It also refuses a file of rows that a stopped one may come back to.
func claim(path string, owner Owner, holdsRejects bool) (wasOurs bool, err error) {
	var other Owner
	stored, err := os.ReadFile(ownerPath(path))
	claimed := err == nil && json.Unmarshal(stored, &other) == nil
	if claimed && other == owner {
		return true, nil
	}
	wasOurs = !claimed || other.Run == owner.Run || sameFolder(other.State, owner.State)
	if !wasOurs && exists(other.State) {
		info, err := os.Stat(path)
		holdsRows := err == nil && info.Size() > 0 && !holdsRejects
		if holdsRows || journal.InUse(other.State) {
			return false, fmt.Errorf("another job appends to it, whose state is in %s; give this job a file of its own or, "+
				"if that job is finished with, move the file aside or delete that state", other.State)
		}
	}
	if err := makeFolder(path); err != nil {
		return false, err
	}
	stored, _ = json.Marshal(owner) // It holds only text.
	return wasOurs, os.WriteFile(ownerPath(path), stored, 0o666)
}

func sameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// releaseUnused removes the claim on a file that does not exist.
func releaseUnused(path string) error {
	if exists(path) {
		return nil
	}
	if err := os.Remove(ownerPath(path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
