package read

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

// valueStream rewrites JSON that is not one event a line as JSON that is.
type valueStream struct {
	decoder *json.Decoder
	limit   valueLimit
	inArray bool
}

func newValueStream(in io.Reader) *valueStream {
	s := &valueStream{limit: valueLimit{in: in}}
	s.decoder = json.NewDecoder(&s.limit)
	return s
}

// appendLines appends a chunk's worth of events. It returns io.EOF with the last of them.
func (s *valueStream) appendLines(dst []byte) ([]byte, error) {
	lines := bytes.NewBuffer(dst)
	var value json.RawMessage
	for lines.Len() < chunkBytes {
		if !s.decoder.More() {
			if err := s.nextArray(); err != nil {
				return lines.Bytes(), err
			}
			continue
		}
		if err := s.decoder.Decode(&value); err != nil {
			return lines.Bytes(), fmt.Errorf("not valid JSON, so the events after it cannot be told apart: %w", err)
		}
		s.limit.read = 0
		if err := json.Compact(lines, value); err != nil {
			return lines.Bytes(), err
		}
		lines.WriteByte('\n')
	}
	return lines.Bytes(), nil
}

// nextArray reads past the end of any array and the start of the next. It returns io.EOF at the end of the file.
func (s *valueStream) nextArray() error {
	if s.inArray {
		if _, err := s.decoder.Token(); err != nil {
			return fmt.Errorf("the array is cut off: %v", err) //nolint:errorlint // This io.EOF is not the end.
		}
	}
	next, err := s.decoder.Token()
	s.inArray = next == json.Delim('[')
	if err == nil && !s.inArray {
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
