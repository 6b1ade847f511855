package read

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// chunkBytes keeps a chunk in a core's own cache between reading and decoding.
const chunkBytes = 256 << 10

// Chunk is a run of whole events from one file. Its memory is reused by File.Next.
type Chunk struct {
	file  string
	unit  string
	first int
	data  []byte
	table *table
}

// Origin names the place of the event that Events yielded with this number.
func (c *Chunk) Origin(number int) string { return fmt.Sprintf("%s:%s%d", c.file, c.unit, number) }

// Events yields each event with its line number.
func (c *Chunk) Events() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		quoted := c.table != nil && bytes.IndexByte(c.data, '"') >= 0
		for line, data := c.first, c.data; len(data) > 0; line++ {
			end := bytes.IndexByte(data, '\n')
			if quoted || end < 0 {
				end = c.recordEnd(data)
			}
			event := data[:end]
			if data = data[min(end+1, len(data)):]; end > 0 && event[end-1] == '\r' {
				event = event[:end-1]
			}
			if len(event) > 0 && event[0] == 0xef { // Joined files each bring a byte-order mark.
				event = bytes.TrimPrefix(event, []byte("\ufeff"))
			}
			if skipSpace(event, 0) < len(event) && (c.table == nil || c.table.isEvent(event)) && !yield(line, event) {
				return
			}
			if quoted {
				line += bytes.Count(event, []byte("\n"))
			}
		}
	}
}

func (c *Chunk) recordEnd(data []byte) int {
	if c.table == nil {
		return len(data)
	}
	return c.table.recordEnd(data, true)
}

// File cuts JSON Lines, a JSON array, CSV or TSV into chunks. Calls to Next must not overlap.
type File struct {
	name  string
	in    *bufio.Reader
	table *table
	// values is set for JSON that is not one event a line.
	values  *json.Decoder
	inArray bool
	limit   valueLimit
	// oldMac says that lines end in a carriage return alone.
	oldMac bool
	line   int
	carry  []byte
}

var (
	spreadOverLines = regexp.MustCompile(`^\{\s*\n\s*"`)
	arrayOfObjects  = regexp.MustCompile(`^\[\s*[{\]]`)
)

// Open works out the format of a file, which may be gzip or zstd. wanted helps to find a header.
func Open(name string, raw io.Reader, wanted []string) (*File, error) {
	in, err := asText(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	head, err := in.Peek(in.Size())
	if err == io.EOF {
		err = nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f := &File{name: name, in: in, limit: valueLimit{in: in}, line: 1, oldMac: !bytes.Contains(head, []byte("\n")) && bytes.Contains(head, []byte("\r"))}
	f.mendLineEnds(head)
	start := bytes.TrimSpace(head)
	format := path.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".zst"))
	switch isJSON := bytes.HasPrefix(start, []byte("{")); {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PAR1")) || bytes.HasPrefix(head, []byte("\xd0\xcf\x11\xe0")):
		return nil, fmt.Errorf("%s is a workbook, zip archive or Parquet file; export it as CSV or JSON Lines", name)
	case (arrayOfObjects.Match(start) || format == ".json" && bytes.HasPrefix(start, []byte("["))) && !bytes.Contains(start, []byte("]\n{")):
		f.values, f.inArray = json.NewDecoder(&f.limit), true
		_, err = f.values.Token()
	case spreadOverLines.Match(start):
		f.values = json.NewDecoder(&f.limit)
	case !isJSON && (format == ".csv" || format == ".tsv"), !isJSON && !bytes.Contains(start, []byte("\n{\"")) && !slices.Contains([]string{".json", ".jsonl", ".ndjson"}, format):
		var body int
		if f.table, body, f.line, err = findTable(head, wanted); err == nil {
			_, err = in.Discard(body)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

// Columns returns the header of a delimited file, or nil for JSON.
func (f *File) Columns() []string {
	if f.table == nil {
		return nil
	}
	return f.table.names
}

func asText(raw io.Reader) (*bufio.Reader, error) {
	const headBytes = 64 << 10
	in := bufio.NewReaderSize(raw, headBytes)
	switch magic, _ := in.Peek(4); { // A short or failed read shows again later.
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return nil, err
		}
		in = bufio.NewReaderSize(unpacked, headBytes)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		unpacked, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		in = bufio.NewReaderSize(unpacked, headBytes)
	}
	if first, _ := in.Peek(1); len(first) == 1 && first[0] >= 0xef { // Text with no byte-order mark is spared a copy.
		in = bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), headBytes)
	}
	return in, nil
}

func (f *File) mendLineEnds(data []byte) {
	for i := 0; f.oldMac && i < len(data); i++ {
		if data[i] == '\r' {
			data[i] = '\n'
		}
	}
}

// Next fills c with the next events, or returns io.EOF.
func (f *File) Next(c *Chunk) error {
	*c = Chunk{file: f.name, first: f.line, table: f.table, data: c.data[:0]}
	var err error
	if f.values != nil {
		c.unit, err = "event ", f.readValues(c)
	} else {
		err = f.readLines(c)
	}
	f.line += bytes.Count(c.data, []byte("\n"))
	switch {
	case err != nil && err != io.EOF:
		return fmt.Errorf("%s: %w", c.Origin(f.line), err)
	case len(c.data) == 0:
		return io.EOF
	}
	return nil
}

func (f *File) readLines(c *Chunk) error {
	c.data, f.carry = append(c.data, f.carry...), f.carry[:0]
	for {
		have := len(c.data)
		c.data = slices.Grow(c.data, max(chunkBytes, have))[:have+max(chunkBytes, have)]
		n, err := f.fill(c.data[have:])
		if c.data = c.data[:have+n]; err != nil {
			return err
		}
		if end := f.wholeRecords(c.data); end > 0 {
			c.data, f.carry = c.data[:end], append(f.carry, c.data[end:]...)
			return nil
		}
		if len(c.data) > MaxEventBytes { // Record refuses it by its length; the rest of the line is passed over.
			for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
				_, err = f.in.ReadSlice('\n')
			}
			c.data = append(c.data, '\n')
			return err
		}
	}
}

// fill is io.ReadFull, except that it tells the end of a file from a cut-off archive.
func (f *File) fill(buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = f.in.Read(buffer[n:])
		n += more
	}
	f.mendLineEnds(buffer[:n])
	return n, err
}

// wholeRecords returns the length of the complete records that data starts with.
func (f *File) wholeRecords(data []byte) (length int) {
	if f.table == nil || bytes.IndexByte(data, '"') < 0 {
		return bytes.LastIndexByte(data, '\n') + 1
	}
	for {
		end := f.table.recordEnd(data[length:], false)
		if end < 0 {
			return length
		}
		if length += end + 1; length >= len(data) {
			return len(data)
		}
	}
}

// readValues rewrites the next JSON values as lines.
func (f *File) readValues(c *Chunk) error {
	lines := bytes.NewBuffer(c.data)
	defer func() { c.data = lines.Bytes() }()
	for value := (json.RawMessage{}); lines.Len() < chunkBytes; {
		if !f.values.More() {
			if err := f.endArray(); err != nil {
				return err
			}
			continue
		}
		if err := f.values.Decode(&value); err != nil {
			return fmt.Errorf("not valid JSON, so the events after it cannot be told apart: %w", err)
		}
		f.limit.read = 0
		if err := json.Compact(lines, value); err != nil {
			return err
		}
		lines.WriteByte('\n')
	}
	return nil
}

// endArray reads past the end of an array and the start of the next. It returns io.EOF at the end of the file.
func (f *File) endArray() error {
	if f.inArray {
		if _, err := f.values.Token(); err != nil {
			return fmt.Errorf("the array is cut off: %v", err) //nolint:errorlint // This io.EOF is not the end.
		}
	}
	next, err := f.values.Token()
	if f.inArray = next == json.Delim('['); err == nil && !f.inArray {
		return fmt.Errorf("found %v after the events", next)
	}
	return err
}

// valueLimit stops the JSON decoder from holding more than the largest event.
type valueLimit struct {
	in   io.Reader
	read int
}

func (l *valueLimit) Read(buffer []byte) (int, error) {
	if l.read > 2*MaxEventBytes {
		return 0, fmt.Errorf("a value is larger than the limit of %d MB", MaxEventBytes>>20)
	}
	n, err := l.in.Read(buffer)
	l.read += n
	return n, err
}
