package read

import (
	"bufio"
	"bytes"
	"io"
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// Divide returns nil unless a file that has just been opened is JSON Lines or CSV in its own bytes, with no date
// at its start that takes the whole file to read. It uses the file up.
func (f *File) Divide(q *Query) Divisible {
	if !f.canSplit && !f.hasPlainRows {
		return nil
	}
	d := &textFile{
		name: f.name, dialect: f.dialect, otherHeaders: f.otherHeaders,
		body: Span{Start: f.body, End: f.body, Before: int64(f.line - 1)},
	}
	first, err := f.Next(nil)
	if err != nil || needsLookahead(first, q) {
		return nil
	}
	return d
}

// needsLookahead reports whether a batch has a time for which a Lookahead would search the file.
func needsLookahead(batch Batch, q *Query) bool {
	r := NewReader(q)
	rows := r.WellFormed(r.Scan(batch))
	return slices.ContainsFunc(q.Fields, func(field Field) bool {
		if field.Kind != record.Timestamp {
			return false
		}
		for text := range r.dateTexts(&field, rows) {
			if field.Clock.NeedsEvidence(text) {
				return true
			}
		}
		return false
	})
}

// textFile is a Divisible.
type textFile struct {
	name         string
	dialect      *dialect
	otherHeaders headerSearch
	body         Span
}

func (t *textFile) Body() Span { return t.body }

// Guess begins well before the offset. If that is inside a quoted cell, it will mostly have found its way by then.
func (t *textFile) Guess(from OpenAt, offset int64) (int64, error) {
	const runUp = 64 << 10
	span, err := t.Measure(from, max(t.body.Start, offset-runUp), offset)
	return span.End, err
}

func (t *textFile) Measure(from OpenAt, start, until int64) (Span, error) {
	span := Span{Start: start, End: start}
	in, err := from(start)
	if err != nil {
		return span, err
	}
	defer in.Close()
	var data []byte
	for span.End < until && err == nil {
		data, err = appendRead(data, in, max(chunkBytes, len(data)))
		if err != nil && err != io.EOF {
			return span, err
		}
		length := t.wholeRecords(data, until-span.End, err != nil)
		if length == 0 && len(data) > MaxEventBytes {
			return span, ErrIndivisible
		}
		span.End += int64(length)
		span.Count += int64(bytes.Count(data[:length], []byte("\n")))
		data = append(data[:0], data[length:]...)
	}
	return span, nil
}

// wholeRecords returns the length of those that are whole in data, and begin before a limit.
func (t *textFile) wholeRecords(data []byte, limit int64, atEOF bool) (length int) {
	last := int(min(limit, int64(len(data)))) - 1
	if t.dialect == nil || bytes.IndexByte(data, '"') < 0 {
		last = max(last, 0)
		if rest := bytes.IndexByte(data[last:], '\n'); rest >= 0 {
			return last + rest + 1
		}
		return wholeLines(data, atEOF)
	}
	cutter := rowCutter{dialect: t.dialect, data: data, atEOF: atEOF}
	for length <= last {
		end := cutter.rowEnd(length)
		if end == unfinished {
			break
		}
		length = min(end+1, len(data))
	}
	return length
}

func (t *textFile) Part(in io.Reader, s Span) Source {
	return &File{
		name: t.name, in: bufio.NewReader(in), dialect: t.dialect, otherHeaders: t.otherHeaders,
		line: int(s.Before) + 1, hasBegun: s.Start > t.body.Start,
	}
}
