package files

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/mullion/mullion/internal/parallel"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/columnar/columnartest"
)

type event struct {
	ID   int64  `parquet:"id,delta"`
	Note string `parquet:"note,plain"`
}

const note = "a note of some length, which no query reads"

func parquetOf(t *testing.T, first, count int) []byte {
	t.Helper()
	events := make([]event, count)
	for i := range events {
		events[i] = event{int64(first + i), note}
	}
	var file bytes.Buffer
	must(t, parquet.Write(&file, events, parquet.MaxRowsPerRowGroup(20_000)))
	return file.Bytes()
}

func linesOf(first, count int) (data []byte) {
	for i := range count {
		data = fmt.Appendf(data, "{\"id\":%d,\"note\":%q}\n", first+i, note)
	}
	return data
}

func gzipped(t *testing.T, data []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(data)
	must(t, err)
	must(t, w.Close())
	return packed.Bytes()
}

func readEach(t *testing.T, words string, patterns ...string) (lines []string, err error) {
	t.Helper()
	q := columnartest.Query(t, words, time.UTC)
	err = Each(t.Context(), patterns, q, func(source read.Source) error {
		more, err := columnartest.Read(q, source)
		lines = append(lines, more...)
		return err
	})
	return lines, err
}

// readIDs reads with several cursors. It asks each batch for a payload, which needs the file to be open still.
func readIDs(t *testing.T, r *Reader) (ids []int64, err error) {
	t.Helper()
	r.Query = columnartest.Query(t, "id:int", time.UTC)
	var lock sync.Mutex
	parallel.Run(3, func() {
		reader := read.NewReader(r.Query)
		for cursor := r.Cursor(t.Context()); cursor.Next(); {
			values, _ := reader.Column(0, reader.WellFormed(reader.Scan(cursor.Batch)))
			cursor.Turn.Take(func() {
				lock.Lock()
				defer lock.Unlock()
				ids = append(ids, values.Ints...)
			})
			payload := cursor.Batch.Payload(0)
			if !bytes.HasPrefix(payload, fmt.Appendf(nil, `{"id":%d`, values.Ints[0])) {
				t.Errorf("event %d has the payload %s", values.Ints[0], payload)
			}
		}
	})
	return ids, r.Close()
}

func wantIDs(t *testing.T, ids []int64, count int) {
	t.Helper()
	for i, id := range ids {
		if id != int64(i) {
			t.Fatalf("event %d has the id %d", i, id)
		}
	}
	if len(ids) != count {
		t.Errorf("got %d events, want %d", len(ids), count)
	}
}

func TestCursorsShareEveryEventOnce(t *testing.T) {
	const large, small = 300_000, 70_000
	folder := t.TempDir()
	var names []string
	size := 0
	for i, data := range [][]byte{
		linesOf(0, large), nil, parquetOf(t, large, small), gzipped(t, linesOf(large+small, small)),
	} {
		names = append(names, writeFile(t, filepath.Join(folder, fmt.Sprint(i)), data))
		size += len(data)
	}
	for _, inOrder := range []bool{false, true} {
		r := &Reader{Names: names, Count: new(atomic.Int64)}
		if inOrder {
			r.Rounds = 1
		}
		ids, err := readIDs(t, r)
		must(t, err)
		if !inOrder {
			slices.Sort(ids)
		}
		wantIDs(t, ids, large+2*small)
		if count := int(r.Count.Load()); count > size || count < size-100 {
			t.Errorf("counted %d of %d bytes", count, size)
		}
	}
}

func TestFailureEndsEveryCursorAndClosesFiles(t *testing.T) {
	good := writeFile(t, filepath.Join(t.TempDir(), "good"), linesOf(0, 10_000))
	r := &Reader{Names: []string{good, good + ".missing"}, Query: read.NewQuery(read.Request{})}
	first, second := r.Cursor(t.Context()), r.Cursor(t.Context())
	if !first.Next() || second.Next() || first.Next() {
		t.Error("the cursors did not give just one batch")
	}
	source := first.piece.source
	wantError(t, r.Close(), "cannot read "+good+".missing")
	_, err := source.Next(nil)
	wantError(t, err, os.ErrClosed.Error())
}

func TestFormatGoesByContent(t *testing.T) {
	folder := t.TempDir()
	const schema, marker = `{"type":"record","name":"e","fields":[{"name":"id","type":"int"}]}`, "sixteen-of-sync!"
	avro := binary.AppendVarint([]byte("Obj\x01\x02\x16avro.schema"), int64(len(schema)))
	avro = append(avro, schema+"\x00"+marker+"\x02\x02\x0e"+marker...)
	for name, data := range map[string][]byte{
		"text.parquet": []byte("PAR1,id\nx,7\n"),
		"columns.csv":  parquetOf(t, 7, 1),
		"records.csv":  avro,
	} {
		got, err := readEach(t, "id:int", writeFile(t, filepath.Join(folder, name), data))
		if err != nil || !slices.Equal(got, []string{"7"}) {
			t.Errorf("%s gave %v, %v", name, got, err)
		}
	}
	_, err := readEach(t, "id", writeFile(t, filepath.Join(folder, "packed"), gzipped(t, parquetOf(t, 7, 1))))
	wantError(t, err, "Parquet")
}

func TestParquetOnStandardInput(t *testing.T) {
	original := os.Stdin
	defer func() { os.Stdin = original }()
	data := parquetOf(t, 7, 1)
	file, err := os.Open(writeFile(t, filepath.Join(t.TempDir(), "f"), data))
	must(t, err)
	defer file.Close()
	os.Stdin = file
	if got, err := readEach(t, "id", "-"); err != nil || !slices.Equal(got, []string{"7"}) {
		t.Errorf("got %v, %v", got, err)
	}

	pipe, writer, err := os.Pipe()
	must(t, err)
	defer pipe.Close()
	_, err = writer.Write(data)
	must(t, err)
	must(t, writer.Close())
	os.Stdin = pipe
	_, err = readEach(t, "id", "-")
	wantError(t, err, "stdin: a Parquet file is read from its end, so it cannot come through a pipe")
}

func TestParquetObjectIsReadInRanges(t *testing.T) {
	const name, count = "gs://b/at=10%3A00/f.parquet", 50_000
	bucket := startStorage(t)
	data := parquetOf(t, 0, count)
	bucket.Put(name, data)
	lines, err := readEach(t, "id", name)
	if err != nil || len(lines) != count || bucket.RangeBytes() > int64(len(data)/10) {
		t.Errorf("read %d events from %d of %d bytes: %v", len(lines), bucket.RangeBytes(), len(data), err)
	}
	ids, err := readIDs(t, &Reader{Names: []string{name}})
	must(t, err)
	slices.Sort(ids)
	wantIDs(t, ids, count)

	err = Each(t.Context(), []string{name}, columnartest.Query(t, "id", time.UTC), func(source read.Source) error {
		bucket.Put(name, data)
		_, err := source.Next(nil)
		return err
	})
	wantError(t, err, "replaced or deleted while it was being read")
}
