// Package columnartest prints what a query reads, so that a test can compare a table with the same events as JSON.
package columnartest

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

var kinds = map[string]record.Kind{
	"": record.Any, "string": record.String, "int": record.Int, "float": record.Float,
	"decimal": record.Decimal, "time": record.Timestamp, "bool": record.Bool,
}

// Query makes a query of words. PATH or PATH:KIND is a field, and NAME=PATH unnests a list within the one before.
func Query(t testing.TB, words string, zone *time.Location) *read.Query {
	t.Helper()
	clock, err := timeformat.NewClock("", zone)
	if err != nil {
		t.Fatal(err)
	}
	request := read.Request{Clock: clock}
	listOf := func(path string) *read.List {
		for _, list := range request.Lists {
			if path == list.Name || strings.HasPrefix(path, list.Name+".") {
				return list
			}
		}
		return nil
	}
	for _, word := range strings.Fields(words) {
		if name, path, isList := strings.Cut(word, "="); isList {
			request.Lists = append(request.Lists, &read.List{Name: name, Path: path, Parent: listOf(path)})
			continue
		}
		path, kind, _ := strings.Cut(word, ":")
		field := read.Field{Path: path, List: listOf(path), Kind: kinds[kind], Clock: clock}
		request.Fields = append(request.Fields, field)
	}
	return read.NewQuery(request)
}

// Read returns a line for each event of some sources, with its fields. A value that cannot be read is a "!".
func Read(q *read.Query, sources ...read.Source) (lines []string, err error) {
	reader := read.NewReader(q)
	var spare read.Batch
	for _, source := range sources {
		for {
			batch, err := source.Next(spare)
			if err == io.EOF {
				break
			} else if err != nil {
				return lines, err
			}
			lines = append(lines, describe(q, reader, batch)...)
			spare = batch
		}
	}
	return lines, nil
}

// ReadJSON is Read for events that are JSON.
func ReadJSON(q *read.Query, events []string) []string {
	var messages read.Messages
	for _, event := range events {
		messages.Add(read.Message{Data: []byte(event)})
	}
	return describe(q, read.NewReader(q), &messages)
}

func describe(q *read.Query, reader *read.Reader, records read.Records) []string {
	events := reader.WellFormed(reader.Scan(records))
	for _, list := range q.Lists {
		var items read.Items
		reader.Items(list, events, &items)
		events = items.Events
	}
	lines := make([]string, len(events))
	for field := range q.Fields {
		values, faults := reader.Column(field, events)
		isFaulty := map[int32]bool{}
		for _, fault := range faults {
			isFaulty[fault.Event] = true
		}
		for i, event := range events {
			text := string(values.Value(i).AppendJSON(nil))
			if isFaulty[event] {
				text = "!"
			}
			lines[i] = strings.TrimPrefix(lines[i]+" "+text, " ")
		}
	}
	return lines
}
