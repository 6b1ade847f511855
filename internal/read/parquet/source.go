package parquet

import (
	"io"

	"github.com/mullion/mullion/internal/read"
)

// Rows with long values make a batch stop early. Whole rows get more room, so that those of a batch are read together.
const batchBytes, wholeRowsBytes = 1 << 20, 16 << 20

// source hands out some of a file's rows.
type source struct {
	file *File
	// reader is nil before the first batch and after the last, since it holds a page of each column.
	reader    *rowReader
	next, end int64
}

func (f *File) newSource(start, end int64) *source { return &source{file: f, next: start, end: end} }

// Next implements read.Source.
func (s *source) Next(spare read.Batch) (read.Batch, error) {
	if err := s.file.Err(); err != nil {
		return nil, err
	}
	if s.next == s.end {
		s.releaseReader()
		return nil, io.EOF
	}
	if s.reader == nil {
		s.reader = s.file.idleReaders.Get().(*rowReader)
	}
	b, isOurs := spare.(*batch)
	if !isOurs {
		b = &batch{}
	}
	if b.file != s.file {
		b.file = s.file
		b.wholeReader = nil
		b.whole.Rows = 0
	}
	if err := s.reader.read(&b.rows, s.next, s.end, batchBytes); err != nil {
		return nil, err
	}
	s.next += int64(b.Rows)
	return b, nil
}

func (s *source) releaseReader() {
	if s.reader != nil {
		s.file.idleReaders.Put(s.reader)
		s.reader = nil
	}
}

// batch has the columns in use of some rows. It reads the others if it is asked for a payload.
type batch struct {
	rows
	file *File
	// wholeReader stays with the batch's memory, which one core uses again and again for later rows.
	wholeReader *rowReader
	whole       rows
}

// Payload returns a whole row as JSON.
func (b *batch) Payload(record int) []byte {
	if b.file.used.IsAll() || b.file.Err() != nil {
		return b.rows.Payload(record)
	}
	row := b.First + int64(record)
	if err := b.readWhole(row); err != nil {
		b.file.rejectFailure.CompareAndSwap(nil, &err)
		return b.rows.Payload(record)
	}
	return b.whole.Payload(int(row - b.whole.First))
}

// readWhole reads all columns of a row. It begins with the batch's first, since rejects come in no order.
func (b *batch) readWhole(row int64) error {
	if b.wholeReader == nil {
		b.wholeReader = newRowReader(b.file, b.file.all)
	}
	for row < b.whole.First || row >= b.whole.First+int64(b.whole.Rows) {
		start := max(b.First, b.whole.First+int64(b.whole.Rows))
		if start > row {
			start = b.First
		}
		if err := b.wholeReader.read(&b.whole, start, b.First+int64(b.Rows), wholeRowsBytes); err != nil {
			return err
		}
	}
	return nil
}
