package output

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/parallel"
	"github.com/mullion/mullion/transforms/record"
)

// whole writes a bounded run's outputs at its end, sorted. Batches are sorted inside and never overlap.
type whole struct {
	Config
	// batches has a list for each aggregation.
	batches [][]sortedBatch
	rejects []record.Reject
}

type sortedBatch struct {
	start, end int64
	key, rows  []byte
}

// Whole returns the writer of a bounded run. It fails now if a file could not be written later.
func Whole(c Config) (Writer, error) {
	for _, rows := range c.Rows {
		for _, path := range rows.Paths {
			if err := tryWriting(path); err != nil {
				return nil, cannotWrite(path, err)
			}
		}
	}
	return &whole{Config: c, batches: make([][]sortedBatch, len(c.Rows))}, nil
}

func tryWriting(path string) error {
	if path == Standard {
		return nil
	}
	file, _, err := createBeside(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

func (w *whole) Write(batch record.Batch) error {
	i := w.placeOf(batch)
	if rows := &w.Rows[i]; len(rows.Paths) > 0 {
		for first := range rows.Schema.Rows(batch.Rows) {
			key := rows.Schema.AppendSortKey(nil, first)
			w.batches[i] = append(w.batches[i], sortedBatch{first.Start, first.End, key, batch.Rows})
			break
		}
	}
	if w.Rejects != "" {
		w.rejects = append(w.rejects, batch.Rejects...)
	}
	return nil
}

func (w *whole) Close(complete bool) error {
	if err := w.writeRejects(complete); err != nil || !complete {
		return err
	}
	for i, rows := range w.Rows {
		batches := w.batches[i]
		slices.SortFunc(batches, func(a, b sortedBatch) int {
			return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end), bytes.Compare(a.key, b.key))
		})
		for _, path := range rows.Paths {
			write := func(out io.Writer) error { return w.writeRows(out, rows, path, batches) }
			if err := w.replace(path, write); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *whole) writeRejects(complete bool) error {
	if len(w.rejects) == 0 && (!complete || w.Rejects == "" || w.Rejects == Standard) {
		return nil
	}
	ofOthers, err := carryOver(w.Rejects, w.LeftOut, w.rejects)
	if err != nil {
		return err
	}
	if len(w.rejects) == 0 && len(ofOthers) == 0 {
		return removeStaleRejects(w.Rejects)
	}
	slices.SortStableFunc(w.rejects, func(a, b record.Reject) int { return compareOrigins(a.Origin, b.Origin) })
	return w.replace(w.Rejects, func(out io.Writer) error {
		if _, err := out.Write(ofOthers); err != nil {
			return err
		}
		for some := range slices.Chunk(w.rejects, 1000) {
			if _, err := out.Write(renderRejects(some)); err != nil {
				return err
			}
		}
		return nil
	})
}

// compareOrigins goes by file and line. The items of one line are in order already.
func compareOrigins(a, b string) int {
	a, _, _ = strings.Cut(a, ", item ")
	b, _, _ = strings.Cut(b, ", item ")
	fileA, fileB := strings.TrimRight(a, "0123456789"), strings.TrimRight(b, "0123456789")
	return cmp.Or(strings.Compare(fileA, fileB), len(a)-len(b), strings.Compare(a, b))
}

// removeStaleRejects removes an earlier run's rejects, unless a stream wrote them: those are the only copy.
func removeStaleRejects(path string) error {
	if fromStream(path) {
		return nil
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return cannotWrite(path, err)
	}
	return nil
}

// messageOrigin matches no file's origin, since that has a colon before its line.
var messageOrigin = regexp.MustCompile(`","origin":"message [^":,]*("|, item )`)

func fromStream(path string) bool {
	old, _ := os.ReadFile(path) // What cannot be read is not known to be a stream's.
	return messageOrigin.Match(old)
}

// writeRows renders batches on all cores, and writes them in order.
func (w *whole) writeRows(out io.Writer, of Rows, path string, batches []sortedBatch) error {
	header, render := w.renderer(of, path, false)
	if path == Standard && w.Table { // One call, so that the columns fit every row.
		var rows []byte
		for _, batch := range batches {
			rows = append(rows, batch.rows...)
		}
		_, err := out.Write(render(nil, rows))
		return err
	}
	_, err := out.Write(header)
	portions := evenPortions(batches)
	var queue parallel.Queue
	turns := make([]*parallel.Turn, len(portions))
	for i := range turns {
		turns[i] = queue.Join(1)
	}
	parallel.Share(len(portions), func(share iter.Seq[int]) {
		_, render := w.renderer(of, path, false)
		var text []byte
		for i := range share {
			text = text[:0]
			for _, batch := range portions[i] {
				text = render(text, batch.rows)
			}
			turns[i].Take(func() {
				if err == nil {
					_, err = out.Write(text)
				}
			})
		}
	})
	return err
}

// evenPortions groups small batches, so that the cores seldom wait for each other's turns to write.
func evenPortions(batches []sortedBatch) (portions [][]sortedBatch) {
	const portionBytes = 192 << 10
	for len(batches) > 0 {
		n := 0
		for size := 0; n < len(batches) && size < portionBytes; n++ {
			size += len(batches[n].rows)
		}
		portions = append(portions, batches[:n])
		batches = batches[n:]
	}
	return portions
}

// replace writes a new file, and moves it over the old one only once it is complete.
func (w *whole) replace(path string, write func(io.Writer) error) error {
	if path == Standard {
		return cannotWrite(path, write(w.Stdout))
	}
	file, target, err := createBeside(path)
	if err != nil {
		return cannotWrite(path, err)
	}
	if path == w.Rejects && fromStream(path) {
		old, _ := os.ReadFile(path) // fromStream has just read it.
		_, err = file.Write(old)
	}
	if err = errors.Join(err, write(file), file.Close()); err == nil {
		err = os.Rename(file.Name(), target)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // The first error matters more.
	}
	return cannotWrite(path, err)
}

// createBeside creates a hidden file, with the old one's permissions, next to the file that path leads to.
func createBeside(path string) (file *os.File, target string, err error) {
	mode := fs.FileMode(0o666)
	if target, err = filepath.EvalSymlinks(path); err != nil {
		target, err = path, makeFolder(path)
	} else if old, _ := os.Stat(target); old != nil && old.Mode().IsRegular() {
		mode = old.Mode().Perm()
	} else {
		err = errors.New("it is not a plain file")
	}
	if err == nil {
		file, err = os.OpenFile(filepath.Join(filepath.Dir(target), "."+filepath.Base(target)+"."+rand.Text()[:8]), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	}
	return file, target, err
}
