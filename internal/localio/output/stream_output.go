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

// streamOutput is standard output, or a file that is opened for each step so that it can be rotated.
type streamOutput struct {
	path, relative string
	aggregation    string
	holdsRejects   bool
	// columns is nil unless it is a CSV file.
	columns *columns
	// isEarly says that partial rows stay in it, as in Rows.
	isEarly bool
	// text waits to be written, and so does stopText, which is the partial rows of a stop.
	text, stopText []byte
	// stopMark is where those begin in the file, once any are written.
	stopMark *Mark
}

func (o *streamOutput) output() writing.Output {
	return writing.Output{Place: o.path, Aggregation: o.aggregation}
}

// resume claims the file, cuts it back to its mark, and reads its header.
func (o *streamOutput) resume(owner Owner, marks []Mark) (err error) {
	o.path, err = filepath.Abs(o.path)
	if err != nil {
		return err
	}
	owner.State, err = filepath.Abs(owner.State)
	if err != nil {
		return err
	}
	o.relative, _ = filepath.Rel(owner.State, o.path) // There is none from another drive.
	wasOurs, err := claim(o.path, owner, o.holdsRejects)
	if err != nil || o.holdsRejects && !exists(o.path) {
		return err
	}
	file, err := o.open()
	if err != nil {
		return err
	}
	defer file.Close()
	at := slices.IndexFunc(marks, func(old Mark) bool { return o.isNamedBy(old) && holds(file, old) })
	if at >= 0 && wasOurs {
		if err := errors.Join(file.Truncate(marks[at].Length), file.Sync()); err != nil {
			return err
		}
	}
	if o.columns == nil {
		return nil
	}
	return o.columns.adopt(file, wasOurs && slices.ContainsFunc(marks, o.isNamedBy))
}

// begin gives a file of rows the header that they need.
func (o *streamOutput) begin() error {
	if o.columns == nil {
		return nil
	}
	if err := o.columns.widen(o.path); err != nil {
		return err
	}
	return o.append()
}

// isNamedBy reports whether a mark is for this file, which may have been moved since.
func (o *streamOutput) isNamedBy(m Mark) bool {
	if m.Path == o.path || m.Relative != "" && m.Relative == o.relative {
		return true
	}
	return filepath.Base(m.Path) == filepath.Base(o.path) && !exists(m.Path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func (o *streamOutput) open() (*os.File, error) {
	if err := makeFolder(o.path); err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o666)
	if o.holdsRejects { // They have events' payloads.
		mode = 0o600
	}
	return os.OpenFile(o.path, os.O_RDWR|os.O_CREATE, mode)
}

// append writes and syncs what is waiting, after a header if the file is empty.
func (o *streamOutput) append() error {
	file, err := o.open()
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 && o.columns != nil {
		o.text = slices.Concat(o.columns.header(), o.text)
	}
	if _, err := file.WriteAt(o.text, info.Size()); err != nil {
		return err
	}
	settled := info.Size() + int64(len(o.text))
	if len(o.stopText) > 0 && o.stopMark == nil {
		o.stopMark = new(o.markAt(file, settled))
	}
	if _, err := file.WriteAt(o.stopText, settled); err != nil {
		return err
	}
	o.text, o.stopText = nil, nil
	return file.Sync()
}

// currentMark returns the file's end, or where the partial rows of a stop begin. A missing file is empty.
func (o *streamOutput) currentMark() Mark {
	if o.stopMark != nil {
		return *o.stopMark
	}
	file, err := os.Open(o.path)
	if errors.Is(err, fs.ErrNotExist) {
		return o.markAt(nil, 0)
	}
	if err != nil {
		return Mark{}
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Mark{}
	}
	return o.markAt(file, info.Size())
}

// markAt returns a mark that names no file if this one cannot be read.
func (o *streamOutput) markAt(file *os.File, length int64) Mark {
	sum, err := sumBefore(file, length)
	if err != nil {
		return Mark{}
	}
	return Mark{o.path, o.relative, length, sum}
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
