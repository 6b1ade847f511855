package output

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

// columns is the layout of a stream's CSV file, which must go on as one table when the job is edited.
// A column that the job no longer has stays, empty. One that the file lacks is added to it.
type columns struct {
	separator byte
	// names are those between the window's columns and the version's.
	names []string
	// lacking is how many of the last ones the file does not have yet.
	lacking int
}

func (c *columns) include(names []string) {
	for _, name := range names {
		if !slices.Contains(c.names, name) {
			c.names = append(c.names, name)
		}
	}
}

func (c *columns) join(names []string) string { return strings.Join(names, string(c.separator)) }

func (c *columns) header() []byte {
	all := slices.Concat(record.Names(record.WindowColumns()), c.names, record.Names(record.VersionColumns()))
	return []byte(c.join(all) + "\n")
}

// adopt reads a file's header. Unless the job has been writing to that file, it must have just the job's columns.
func (c *columns) adopt(file io.Reader, isInUse bool) error {
	const longest = 1 << 22
	line, err := bufio.NewReader(io.LimitReader(file, longest)).ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if line == "" || line == string(c.header()) {
		return nil
	}
	separator := string(c.separator)
	middle, hasStart := strings.CutPrefix(line, c.join(record.Names(record.WindowColumns()))+separator)
	middle, hasEnd := strings.CutSuffix(middle, separator+c.join(record.Names(record.VersionColumns()))+"\n")
	if !isInUse || !hasStart || !hasEnd {
		return fmt.Errorf("it has other columns than this job's (%s); move it aside", bytes.TrimSpace(c.header()))
	}
	wanted, found := c.names, strings.Split(middle, separator)
	c.names = found
	c.include(wanted)
	c.lacking = len(c.names) - len(found)
	return nil
}

// renderer returns a function that appends encoded rows, with each value under its own column.
func (c *columns) renderer(schema record.Schema) func(dst, rows []byte) []byte {
	var places []int
	for _, column := range schema.Columns() {
		places = append(places, slices.Index(c.names, column.Name))
	}
	encoder := &csvEncoder{separator: c.separator, stream: true}
	cells := make([]record.Value, len(c.names))
	return func(dst, rows []byte) []byte {
		for row := range schema.Rows(rows) {
			for i, place := range places {
				cells[place] = row.Values[i]
			}
			laidOut := *row
			laidOut.Values = cells
			dst = append(encoder.append(dst, &laidOut), '\n')
		}
		return dst
	}
}

// widen replaces a file, all at once, by one that has the columns which it lacks.
//
// The file has been cut back to its mark, and gets no row until its new mark is stored.
// So after a crash in between, there is nothing to cut, and it does no harm that the old mark no longer fits.
func (c *columns) widen(path string) error {
	if c.lacking == 0 {
		return nil
	}
	old, err := os.Open(path)
	if err != nil {
		return err
	}
	defer old.Close()
	wider, err := newDraft(path, false)
	if err != nil {
		return err
	}
	defer wider.discard()
	if err := c.copyWider(wider, old); err != nil {
		return err
	}
	if err := errors.Join(wider.Sync(), wider.Close(), old.Close()); err != nil {
		return err
	}
	if err := wider.replace(); err != nil {
		return err
	}
	syncFolder(filepath.Dir(wider.target))
	return nil
}

// syncFolder makes a rename durable, on the systems that can.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

// copyWider keeps every cell as it is spelt, since NULL and the empty string differ only by their quotes.
func (c *columns) copyWider(to io.Writer, from io.Reader) error {
	in, out := bufio.NewReader(from), bufio.NewWriter(to)
	if _, err := in.ReadBytes('\n'); err != nil {
		return err
	}
	_, _ = out.Write(c.header()) // Flush reports any failure.
	emptyCells := bytes.Repeat([]byte{c.separator}, c.lacking)
	isQuoted := false
	for number := 2; ; number++ {
		line, err := in.ReadBytes('\n')
		if len(line) == 0 && errors.Is(err, io.EOF) {
			return out.Flush()
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		isQuoted = isQuoted != (bytes.Count(line, []byte{'"'})%2 == 1)
		if !isQuoted {
			at := c.beforeVersion(line)
			if at < 0 {
				return fmt.Errorf("it needs more columns, and its line %d is no row; mend that, or move it aside",
					number)
			}
			line = slices.Insert(line, at, emptyCells...)
		}
		_, _ = out.Write(line)
	}
}

// beforeVersion returns the place of the separator before a row's last cells, which are never quoted, or -1.
func (c *columns) beforeVersion(line []byte) int {
	at := len(line)
	for range record.VersionColumns() {
		at = bytes.LastIndexByte(line[:max(at, 0)], c.separator)
	}
	return at
}
