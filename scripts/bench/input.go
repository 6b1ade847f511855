package main

import (
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// appendEvent appends an event with the given time to a line.
type appendEvent func(line []byte, at time.Time) []byte

// input is a seeded source of events.
type input struct {
	// file ends the names of its files. Inputs with the same one must be the same.
	file   string
	header string
	// span is the time that the events cover, however many they are.
	span     time.Duration
	shuffled bool
	// generator must take all of its randomness from r.
	generator func(r *rand.Rand) appendEvent
}

// lines yields n events, each with when it was sent. Its own time is up to 2 s earlier.
// A line is valid only until the next.
func (in input) lines(n int) iter.Seq2[time.Time, []byte] {
	const disorder = 2 * time.Second
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(disorder)
	return func(yield func(time.Time, []byte) bool) {
		r := rand.New(rand.NewPCG(1, 2))
		generate := in.generator(r)
		var line []byte
		for position := range n {
			if in.shuffled {
				position = r.IntN(n)
			}
			sent := start.Add(time.Duration(float64(in.span) * float64(position) / float64(n)))
			delay := time.Duration(r.Int64N(int64(disorder)))
			line = generate(line[:0], sent.Add(-delay))
			if !yield(sent, line) {
				return
			}
		}
	}
}

// path returns a file that holds n events.
func (in input) path(n int) (string, error) {
	folder, err := in.folder(n, 1)
	return in.partPath(folder, 0), err
}

func (in input) partPath(folder string, part int) string {
	return filepath.Join(folder, fmt.Sprintf("%d-%s", part, in.file))
}

// folder returns a folder with n events in so many files. It writes them unless they are there and up to date.
func (in input) folder(n, parts int) (string, error) {
	const fingerprintFile = ".fingerprint" // Flink passes over hidden files.
	folder := filepath.Join(*dir, fmt.Sprintf("%d-in-%d-%s", n, parts, in.file))
	fingerprint := in.fingerprint(n)
	stored, err := os.ReadFile(filepath.Join(folder, fingerprintFile))
	if err == nil && string(stored) == fingerprint {
		return folder, in.warm(folder, parts)
	}

	draft, err := os.MkdirTemp(scratch, "input-")
	if err != nil {
		return "", err
	}
	if err := in.writeParts(draft, n, parts); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(draft, fingerprintFile), []byte(fingerprint), 0o600); err != nil {
		return "", err
	}
	if err := os.RemoveAll(folder); err != nil {
		return "", err
	}
	return folder, os.Rename(draft, folder)
}

// converted returns the file of a name beside source. Unless it is there, write makes it under a passing name.
func converted(source, name string, write func(draft string) error) (string, error) {
	path := filepath.Join(filepath.Dir(source), name)
	if _, err := os.ReadFile(path); err == nil { // Reading it brings it into the page cache.
		return path, nil
	}
	draft := filepath.Join(scratch, name)
	if err := write(draft); err != nil {
		return "", err
	}
	return path, os.Rename(draft, path)
}

// warm brings the files into the page cache, or the first contender alone would wait for the disk.
func (in input) warm(folder string, parts int) error {
	for part := range parts {
		file, err := os.Open(in.partPath(folder, part))
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// fingerprint hashes the first events, so that a changed generator is not measured on its old files.
func (in input) fingerprint(n int) string {
	const sampleSize = 10_000
	hash := sha256.New()
	hash.Write([]byte(in.header))
	hashed := 0
	for _, line := range in.lines(n) {
		hash.Write(line)
		hashed++
		if hashed == sampleSize {
			break
		}
	}
	return fmt.Sprintf("%x\n", hash.Sum(nil))
}

func (in input) writeParts(folder string, n, parts int) error {
	next, stop := iter.Pull2(in.lines(n))
	defer stop()
	perPart := (n + parts - 1) / parts
	writeLines := func(to io.Writer) error {
		buffered := bufio.NewWriterSize(to, 1<<20)
		_, _ = buffered.WriteString(in.header) // Flush returns the first error.
		for range perPart {
			_, line, ok := next()
			if !ok {
				break
			}
			_, _ = buffered.Write(line)
			_ = buffered.WriteByte('\n')
		}
		return buffered.Flush()
	}
	for part := range parts {
		if err := writeFile(in.partPath(folder, part), writeLines); err != nil {
			return err
		}
	}
	return nil
}

// writeFile compresses a file that is named so. It syncs, or the disk would be busy during the first runs.
func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if strings.HasSuffix(path, ".gz") {
		compressor := gzip.NewWriter(file)
		err = errors.Join(write(compressor), compressor.Close())
	} else {
		err = write(file)
	}
	return errors.Join(err, file.Sync(), file.Close())
}
