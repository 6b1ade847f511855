// Package parquet reads the columns of a Parquet file that a query uses.
//
// The structures and encodings are those of parquet-go. Its own reader is not used, because it sets no limit on
// what a damaged page makes it allocate. Here each size and count is checked before the library sees it.
package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/columnar"
)

// A file begins and ends with one of these.
const plainMagic, encryptedMagic = "PAR1", "PARE"

var (
	errEncrypted = errors.New("it is an encrypted Parquet file; write a copy that is not encrypted")
	errCutShort  = errors.New("the Parquet file is cut short, or is still being written: it has no footer")
)

// IsFile reports whether a file that begins with head is Parquet. In text, no control byte follows the same letters.
func IsFile(head []byte) bool {
	const start = len(plainMagic)
	if !bytes.HasPrefix(head, []byte(plainMagic)) && !bytes.HasPrefix(head, []byte(encryptedMagic)) {
		return false
	}
	isControl := func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }
	return bytes.ContainsFunc(head[start:min(len(head), start+4)], isControl)
}

// File is an open Parquet file. Goroutines may share it.
type File struct {
	name    string
	content io.ReaderAt
	size    int64
	groups  []format.RowGroup
	// starts holds the number of rows before each row group, and then that of all rows.
	starts []int64
	schema *schema
	// used is the columns of the query. A reject needs all.
	used, all *columnar.Selection
	// rejectFailure is what kept the row of a reject from being read whole.
	rejectFailure atomic.Pointer[error]
	// idleReaders holds those of the sources that have ended, since fresh memory for pages is slow to get.
	idleReaders sync.Pool
}

// Open reads the footer of a file, whose content has size bytes. That must stay open while a batch is in use,
// unless the query has no fields: each batch then holds its whole rows.
func Open(name string, content io.ReaderAt, size int64, q *read.Query) (*File, error) {
	f := &File{name: name, content: content, size: size}
	if err := f.readFooter(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.used = f.schema.Select(q)
	f.all = f.schema.SelectAll()
	f.idleReaders.New = func() any { return newRowReader(f, f.used) }
	return f, nil
}

func (f *File) readFooter() error {
	footer, err := f.footerBytes()
	if err != nil {
		return err
	}
	var metadata format.FileMetaData
	if _, err := decodeThrift(footer, &metadata); err != nil {
		return damaged("its footer cannot be read: %v", err)
	}
	if metadata.EncryptionAlgorithm.Value != nil {
		return errEncrypted
	}
	f.schema, err = newSchema(metadata.Schema)
	if err != nil {
		return err
	}
	f.groups = metadata.RowGroups
	f.starts = []int64{0}
	for i, group := range f.groups {
		isSound := group.NumRows >= 0 && group.NumRows <= math.MaxInt64/2-f.Rows()
		if !isSound || len(group.Columns) != len(f.schema.leaves) || len(group.Columns) == 0 && group.NumRows > 0 {
			return damaged("row group %d does not fit the schema", i+1)
		}
		f.starts = append(f.starts, f.Rows()+group.NumRows)
	}
	if f.Rows() < metadata.NumRows { // Some writers leave the total at zero.
		return damaged("its row groups have %d of its %d rows", f.Rows(), metadata.NumRows)
	}
	return nil
}

func (f *File) footerBytes() ([]byte, error) {
	var tail [8]byte
	end := f.size - int64(len(tail))
	if end < int64(len(plainMagic)) {
		return nil, errCutShort
	}
	if err := readAt(f.content, tail[:], end); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	switch magic := string(tail[4:]); {
	case magic == encryptedMagic:
		return nil, errEncrypted
	case magic != plainMagic:
		return nil, errCutShort
	case length > end:
		return nil, damaged("its footer is longer than the file")
	case length > read.MaxUnpackedBytes:
		return nil, fmt.Errorf("its footer is larger than the limit of %d MB; write fewer, larger row groups", limitMB)
	}
	footer := make([]byte, length)
	return footer, readAt(f.content, footer, end-length)
}

// Rows returns the number of rows.
func (f *File) Rows() int64 { return f.starts[len(f.starts)-1] }

// groupOf returns the number of the row group that has a row.
func (f *File) groupOf(row int64) int {
	return sort.Search(len(f.groups), func(i int) bool { return f.starts[i+1] > row })
}

// Err returns the error, if any, for which the payload of a reject has only the columns in use.
func (f *File) Err() error {
	if failure := f.rejectFailure.Load(); failure != nil {
		return *failure
	}
	return nil
}

const limitMB = read.MaxUnpackedBytes >> 20

func damaged(cause string, args ...any) error {
	return fmt.Errorf("the Parquet file is damaged: "+cause, args...)
}

func readAt(content io.ReaderAt, data []byte, offset int64) error {
	n, err := content.ReadAt(data, offset)
	switch {
	case n == len(data):
		return nil
	case errors.Is(err, io.EOF):
		return errors.New("the file became shorter while it was being read")
	}
	return err
}
