package read_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// fields reads a list such as "user,amount:float". A field with no kind is a string.
func fields(list string) (all []read.Field, paths []string) {
	clock, _ := timeformat.NewClock("", time.UTC)
	for item := range strings.SplitSeq(list, ",") {
		path, kindName, _ := strings.Cut(item, ":")
		kind := record.String
		for kindName != "" && kind.String() != kindName {
			kind++
		}
		all, paths = append(all, read.Field{Path: path, Kind: kind, Clock: clock}), append(paths, path)
	}
	return all, paths
}

// event is what became of one event of a file.
type event struct {
	origin string
	values []record.Value
	err    error
}

func (e event) String() string {
	if e.err != nil {
		return fmt.Sprint(e.origin, " ", e.err)
	}
	texts := make([]string, len(e.values))
	for i, v := range e.values {
		texts[i] = string(v.AppendJSON(nil))
	}
	return strings.Join(texts, " ")
}

// readBatch returns what became of each event of a batch.
func readBatch(reader *read.Reader, batch read.Records, fields int) []event {
	faults := reader.Scan(batch)
	events := make([]event, reader.Len())
	noteFaults := func(faults []read.Fault) {
		for _, fault := range faults {
			events[fault.Event].err = cmp.Or(events[fault.Event].err, fault.Err)
		}
	}
	noteFaults(faults)
	wellFormed := reader.WellFormed(faults)
	var columns []*column.Column
	for field := range fields {
		values, faults := reader.Column(field, wellFormed)
		noteFaults(faults)
		columns = append(columns, values)
	}
	for i, number := range wellFormed { // Only now, since a later column must not spoil an earlier one.
		for _, values := range columns {
			events[number].values = append(events[number].values, values.Value(i).Clone())
		}
	}
	return events
}

func messages(payloads ...string) *read.Messages {
	var batch read.Messages
	for _, payload := range payloads {
		batch.Add(read.Message{Data: []byte(payload)})
	}
	return &batch
}

func newReader(fields []read.Field) *read.Reader {
	return read.NewReader(read.NewQuery(read.Request{Fields: fields}))
}

var noFields = read.NewQuery(read.Request{})

// batchesOf yields a file's batches, up to its end or an error.
func batchesOf(file read.Source) iter.Seq[read.Batch] {
	return func(yield func(read.Batch) bool) {
		batch, err := file.Next(nil)
		for err == nil && yield(batch) {
			batch, err = file.Next(batch)
		}
	}
}

func readFile(name, content, list string) (events []event, err error) {
	all, _ := fields(list)
	query := read.NewQuery(read.Request{Fields: all})
	file, err := read.Open(name, strings.NewReader(content), query)
	if err != nil {
		return nil, err
	}
	reader := read.NewReader(query)
	var chunk read.Batch
	for {
		chunk, err = file.Next(chunk)
		if errors.Is(err, io.EOF) {
			return events, nil
		} else if err != nil {
			return events, err
		}
		for number, e := range readBatch(reader, chunk, len(all)) {
			e.origin = chunk.Origin(reader.Record(int32(number))) + reader.Position(int32(number))
			events = append(events, e)
		}
	}
}

// describe joins what a file gave with " | ".
func describe(events []event, err error) string {
	var texts []string
	for _, e := range events {
		texts = append(texts, e.String())
	}
	if err != nil {
		texts = append(texts, "error: "+err.Error())
	}
	return strings.Join(texts, " | ")
}

// fits reports whether got is want, in which … stands for any text.
func fits(got, want string) bool {
	start, rest, wild := strings.Cut(want, "…")
	got, ok := strings.CutPrefix(got, start)
	for i := 0; ok && wild && i <= len(got); i++ {
		if fits(got[i:], rest) {
			return true
		}
	}
	return ok && !wild && got == ""
}
