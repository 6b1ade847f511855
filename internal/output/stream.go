package output

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mullion/mullion/transforms/record"
)

// Marks holds, by absolute path, how much of each file is written for good.
type Marks map[string]Mark

// Mark is a length of a file, with a checksum of the bytes before it to show that it is still the same file.
type Mark struct {
	Length int64
	Sum    uint32
}

// Stream appends a stream's rows to files, each exactly once: a restart cuts off what the journal will write again.
type Stream struct {
	Config
	rows    []*growing
	rejects *growing
	// early says that partial rows are revisions, which stay in a file. Otherwise they
	// come only at a stop, and are put after the mark, where the next run cuts them off.
	early   bool
	parting []byte
	// between says that the last batch ended a step.
	between bool
}

// growing is standard output, or a file that is opened for each step so that it can be rotated.
type growing struct {
	path   string
	header []byte
	render func(dst, rows []byte) []byte
	text   []byte
	mark   Mark
}

// OpenStream cuts each file back to its mark, if it has one.
func OpenStream(c Config, marks Marks, early bool) (*Stream, error) {
	s := &Stream{Config: c, early: early}
	for _, path := range c.Rows {
		g := &growing{path: path}
		g.header, g.render = c.renderer(path, true)
		s.rows = append(s.rows, g)
	}
	if c.Rejects != "" {
		s.rejects = &growing{path: c.Rejects}
	}
	for _, g := range s.all() {
		if err := g.resume(marks, g != s.rejects); err != nil {
			return nil, cannotWrite(g.path, err)
		}
	}
	return s, nil
}

func (s *Stream) all() []*growing {
	if s.rejects == nil {
		return s.rows
	}
	return append([]*growing{s.rejects}, s.rows...)
}

func (g *growing) resume(marks Marks, create bool) (err error) {
	if g.path == Standard {
		return nil
	}
	if g.path, err = filepath.Abs(g.path); err != nil {
		return err
	}
	if _, err := os.Stat(g.path); errors.Is(err, fs.ErrNotExist) && !create {
		return nil
	}
	return g.edit(func(file *os.File) error {
		if old, ok := marks[g.path]; ok && markAt(file, old.Length) == old {
			if err := file.Truncate(old.Length); err != nil {
				return err
			}
		}
		start := make([]byte, len(g.header))
		if n, _ := file.ReadAt(start, 0); n > 0 && !bytes.Equal(start, g.header) {
			return fmt.Errorf("it has other columns than this job's (%s); move it aside", bytes.TrimSpace(g.header))
		}
		return nil
	})
}

// edit changes the file, gives it a header if it is empty, appends the waiting text, syncs it, and moves the mark to its end.
func (g *growing) edit(change func(*os.File) error) error {
	if err := makeFolder(g.path); err != nil {
		return err
	}
	file, err := os.OpenFile(g.path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := change(file); err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return err
	} else if info.Size() == 0 {
		g.text = append(bytes.Clone(g.header), g.text...)
	}
	if _, err := file.WriteAt(g.text, info.Size()); err != nil {
		return err
	}
	g.mark, g.text = markAt(file, info.Size()+int64(len(g.text))), nil
	return file.Sync()
}

func markAt(file *os.File, length int64) Mark {
	tail := make([]byte, min(length, 4096))
	if _, err := file.ReadAt(tail, length-int64(len(tail))); err != nil {
		return Mark{Length: -1}
	}
	return Mark{length, crc32.ChecksumIEEE(tail)}
}

// Write takes a batch. The files have it once a batch with a receipt has been written.
func (s *Stream) Write(batch record.Batch) error {
	const mostWaiting = 8 << 20
	if s.between {
		s.parting = nil // The stop was replayed, and the job has gone on.
	}
	settled := batch.Rows
	if s.between = batch.Receipt != nil; !s.early && len(s.rows) > 0 {
		settled = nil
		for row := range s.Schema.Rows(batch.Rows) {
			if !row.Partial {
				settled = s.Schema.AppendRow(settled, row)
			} else if !row.Deleted {
				s.parting = s.Schema.AppendRow(s.parting, row)
			}
		}
	}
	for _, g := range s.all() {
		switch {
		case g == s.rejects:
			g.text = append(g.text, renderRejects(batch.Rejects)...)
		case g.path == Standard:
			g.text = g.render(g.text, batch.Rows)
		default:
			g.text = g.render(g.text, settled)
		}
		if s.between || len(g.text) > mostWaiting {
			if err := s.flush(g); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Stream) flush(g *growing) (err error) {
	switch {
	case len(g.text) == 0:
	case g.path == Standard:
		_, err = s.Stdout.Write(g.text)
		g.text = nil
	default:
		err = g.edit(func(*os.File) error { return nil })
	}
	return cannotWrite(g.path, err)
}

// Marks returns the files' present lengths.
func (s *Stream) Marks() Marks {
	marks := Marks{}
	for _, g := range s.all() {
		marks[g.path] = g.mark
	}
	return marks
}

// Close writes the partial rows of a clean stop.
func (s *Stream) Close(complete bool) (err error) {
	for _, g := range s.rows {
		if complete && g.path != Standard {
			g.text = g.render(nil, s.parting)
			err = errors.Join(err, s.flush(g))
		}
	}
	return err
}
