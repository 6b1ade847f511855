package output

import (
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mullion/mullion/internal/writing"
)

// Mark is a length of a file, with a checksum of the bytes before it to show that it is still the same file.
type Mark struct {
	// Path is absolute, and Relative is from the job's state, so that the two can move together.
	Path, Relative string
	Length         int64
	Sum            uint32
}

// growing is standard output, or a file that is opened for each step so that it can be rotated.
type growing struct {
	path, relative string
	aggregation    string
	holdsRejects   bool
	// columns is nil unless it is a CSV file.
	columns *columns
	// isEarly says that partial rows stay in it, as in Rows.
	isEarly bool
	// text and parting wait to be written. parted is the mark before the first of parting, once that has been.
	text, parting []byte
	parted        *Mark
}

func (g *growing) output() writing.Output {
	return writing.Output{Place: g.path, Aggregation: g.aggregation}
}

// resume claims the file, cuts it back to its mark, and reads its header.
func (g *growing) resume(owner Owner, marks []Mark) (err error) {
	g.path, err = filepath.Abs(g.path)
	if err != nil {
		return err
	}
	owner.State, err = filepath.Abs(owner.State)
	if err != nil {
		return err
	}
	g.relative, _ = filepath.Rel(owner.State, g.path) // There is none from another drive.
	wasOurs, err := claim(g.path, owner, g.holdsRejects)
	if err != nil || g.holdsRejects && !exists(g.path) {
		return err
	}
	file, err := g.open()
	if err != nil {
		return err
	}
	defer file.Close()
	at := slices.IndexFunc(marks, func(old Mark) bool { return g.isNamedBy(old) && holds(file, old) })
	if at >= 0 && wasOurs {
		if err := errors.Join(file.Truncate(marks[at].Length), file.Sync()); err != nil {
			return err
		}
	}
	if g.columns == nil {
		return nil
	}
	return g.columns.adopt(file, wasOurs && slices.ContainsFunc(marks, g.isNamedBy))
}

// begin gives a file of rows the header that they need.
func (g *growing) begin() error {
	if g.columns == nil {
		return nil
	}
	if err := g.columns.widen(g.path); err != nil {
		return err
	}
	return g.append()
}

// isNamedBy reports whether a mark is for this file, which may have been moved since.
func (g *growing) isNamedBy(m Mark) bool {
	if m.Path == g.path || m.Relative != "" && m.Relative == g.relative {
		return true
	}
	return filepath.Base(m.Path) == filepath.Base(g.path) && !exists(m.Path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (g *growing) open() (*os.File, error) {
	if err := makeFolder(g.path); err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o666)
	if g.holdsRejects { // They have events' payloads.
		mode = 0o600
	}
	return os.OpenFile(g.path, os.O_RDWR|os.O_CREATE, mode)
}

// append writes and syncs what is waiting, after a header if the file is empty.
func (g *growing) append() error {
	file, err := g.open()
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 && g.columns != nil {
		g.text = slices.Concat(g.columns.header(), g.text)
	}
	if _, err := file.WriteAt(g.text, info.Size()); err != nil {
		return err
	}
	settled := info.Size() + int64(len(g.text))
	if len(g.parting) > 0 && g.parted == nil {
		g.parted = new(g.markAt(file, settled))
	}
	if _, err := file.WriteAt(g.parting, settled); err != nil {
		return err
	}
	g.text, g.parting = nil, nil
	return file.Sync()
}

// currentMark returns the file's end, or where the partial rows of a stop begin. A missing file is empty.
func (g *growing) currentMark() Mark {
	if g.parted != nil {
		return *g.parted
	}
	file, err := os.Open(g.path)
	if errors.Is(err, fs.ErrNotExist) {
		return g.markAt(nil, 0)
	}
	if err != nil {
		return Mark{}
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Mark{}
	}
	return g.markAt(file, info.Size())
}

// markAt returns a mark that names no file if this one cannot be read.
func (g *growing) markAt(file *os.File, length int64) Mark {
	sum, err := sumBefore(file, length)
	if err != nil {
		return Mark{}
	}
	return Mark{g.path, g.relative, length, sum}
}

func holds(file *os.File, m Mark) bool {
	sum, err := sumBefore(file, m.Length)
	return err == nil && sum == m.Sum
}

func sumBefore(file *os.File, length int64) (uint32, error) {
	if length <= 0 {
		return 0, nil
	}
	tail := make([]byte, min(length, 4096))
	_, err := file.ReadAt(tail, length-int64(len(tail)))
	return crc32.ChecksumIEEE(tail), err
}
