package output

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mullion/mullion/transforms/record"
)

// Standard is the path of standard output.
const Standard = "-"

// Config says what a run writes locally.
type Config struct {
	Schema record.Schema
	// Rows are paths for rows, and Rejects, unless empty, the path for rejected events.
	Rows    []string
	Rejects string
	Stdout  io.Writer
	// Table lays out standard output for a person, where otherwise it is JSON Lines.
	Table bool
}

// Writer takes a run's batches, one call at a time.
type Writer interface {
	Write(record.Batch) error
	// Close finishes the outputs. Unless complete, a bounded run leaves the old files of rows as they were.
	Close(complete bool) error
}

// renderer returns a function that appends encoded rows as the text for path, and the text that precedes them.
func (c Config) renderer(path string, stream bool) (header []byte, render func(dst, rows []byte) []byte) {
	if path == Standard && c.Table {
		t := &table{schema: c.Schema}
		return nil, func(dst, rows []byte) []byte { return append(dst, t.render(rows)...) }
	}
	f := formatFor(path, c.Schema, stream)
	encode := f.newEncoder()
	return f.header, func(dst, rows []byte) []byte {
		for row := range c.Schema.Rows(rows) {
			dst = append(encode(dst, row), '\n')
		}
		return dst
	}
}

func renderRejects(rejects []record.Reject) (text []byte) {
	for _, reject := range rejects {
		text = append(reject.AppendJSON(text), '\n')
	}
	return text
}

func makeFolder(path string) error { return os.MkdirAll(filepath.Dir(path), 0o777) }

func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if path == Standard {
		path = "to standard output"
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
