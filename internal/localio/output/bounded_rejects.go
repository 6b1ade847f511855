package output

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
)

// DropRejects makes Close leave the output of rejects as it was.
func (w *Bounded) DropRejects() {
	w.Rejects = ""
	w.rejects.count = 0
}

// contentsOfRejects returns what replaces the output of rejects, if anything does,
// and what is left to do for it once the other outputs are in place.
func (w *Bounded) contentsOfRejects(complete bool) (contents []content, settle func() error, err error) {
	nothing := func() error { return nil }
	isFile := w.Rejects != "" && w.Rejects != Standard
	switch {
	case w.rejects.count == 0 && (!complete || !isFile):
		return nil, nothing, nil
	case isFile && w.run.hasStreamsRejects(w.Rejects):
		return nil, func() error { return cannotWrite(w.Rejects, w.appendRejects()) }, nil
	case isFile:
		if err := carryOver(w.Rejects, w.LeftOut, &w.rejects); err != nil {
			return nil, nil, cannotWrite(w.Rejects, err)
		}
	}
	if w.rejects.count == 0 {
		return nil, w.removeStaleRejects, nil
	}
	return []content{{path: w.Rejects, write: w.writeRejects, isPrivate: true}}, nothing, nil
}

func (w *Bounded) removeStaleRejects() error {
	if err := os.Remove(w.Rejects); !errors.Is(err, fs.ErrNotExist) {
		return cannotWrite(w.Rejects, err)
	}
	return nil
}

// appendRejects is for a stream's file. That is the only copy of its events, and the stream may be adding to it.
func (w *Bounded) appendRejects() error {
	if w.rejects.count == 0 {
		return nil
	}
	file, err := os.OpenFile(w.Rejects, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(w.writeRejects(file), file.Close())
}

// writeRejects writes only whole lines at a time.
func (w *Bounded) writeRejects(out io.Writer) error {
	const portionBytes = 64 << 10
	var text []byte
	write := func(reject spooled) (err error) {
		text = append(append(text, reject.line...), '\n')
		if len(text) >= portionBytes {
			_, err = out.Write(text)
			text = text[:0]
		}
		return err
	}
	each := w.rejects.each
	if len(w.LeftOut) > 0 {
		each = w.rejects.eachOnce
	}
	if err := each(write); err != nil {
		return err
	}
	_, err := out.Write(text)
	return err
}

// eachLine visits the lines of a file, without their newlines, for as long as visit asks for more.
// A file that is missing has none.
func eachLine(path string, visit func(line []byte) (more bool)) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 64<<10), math.MaxInt)
	for lines.Scan() {
		if !visit(lines.Bytes()) {
			break
		}
	}
	return lines.Err()
}
