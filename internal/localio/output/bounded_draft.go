package output

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// draft is a hidden file that takes the place of another once it is whole.
type draft struct {
	*os.File
	target string
}

// newDraft makes one next to the file that path leads to. It keeps the old one's permissions,
// except that a private file is its owner's alone when new, and never everyone's.
func newDraft(path string, isPrivate bool) (*draft, error) {
	target, mode, err := findTarget(path, isPrivate)
	if err != nil {
		return nil, err
	}
	name := filepath.Join(filepath.Dir(target), "."+filepath.Base(target)+"."+rand.Text()[:8])
	file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	return &draft{file, target}, err
}

func findTarget(path string, isPrivate bool) (target string, mode fs.FileMode, err error) {
	target, err = filepath.EvalSymlinks(path)
	switch {
	case err != nil && isPrivate:
		return path, 0o600, makeFolder(path)
	case err != nil:
		return path, 0o666, makeFolder(path)
	}
	old, err := os.Stat(target)
	switch {
	case err != nil:
		return "", 0, err
	case !old.Mode().IsRegular():
		return "", 0, errors.New("it is not a plain file")
	case isPrivate:
		return target, old.Mode().Perm() &^ 0o007, nil
	}
	return target, old.Mode().Perm(), nil
}

func (d *draft) replace() error { return os.Rename(d.Name(), d.target) }

// discard does nothing to a draft that has been closed and has taken its place.
func (d *draft) discard() {
	_ = d.Close()
	_ = os.Remove(d.Name())
}

func tryWriting(path string) error {
	d, err := newDraft(path, true)
	if err != nil {
		return err
	}
	d.discard()
	return nil
}
