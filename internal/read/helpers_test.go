package read_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// fields reads a list such as "user,amount:float". A field with no kind is a string.
func fields(list string) (all []read.Field, paths []string) {
	clock, _ := read.NewClock("", time.UTC)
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

func readFile(name, content, list string) (events []event, err error) {
	all, paths := fields(list)
	file, err := read.Open(name, strings.NewReader(content), paths)
	decoder, chunk := read.NewDecoder(all, 0), &read.Chunk{}
	for err == nil {
		if err = file.Next(chunk); errors.Is(err, io.EOF) {
			return events, nil
		}
		for line, data := range chunk.Events() {
			e := event{origin: chunk.Origin(line), err: decoder.Record(chunk, data)}
			if e.err == nil {
				e.err = decoder.Convert(0, len(all))
			}
			for _, v := range decoder.Values {
				e.values = append(e.values, v.Clone())
			}
			events = append(events, e)
		}
	}
	return events, err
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
