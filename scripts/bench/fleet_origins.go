package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

// carriers says what can bring a trial its events.
type carriers int

const (
	fileOrMessages carriers = iota
	onlyFile
	onlyMessages
	// onlyTable is a BigQuery table, which takes the place of the file.
	onlyTable
)

// origin is where the events of a trial come from.
type origin struct {
	input    input
	carriers carriers
	// perLine is how many events a line has, if that is more than one.
	perLine int
	// convert, if set, makes the file that is read from the one that input writes.
	convert func(path string) (string, error)
	// hasStragglers holds some messages back for a second run, in which they correct the rows of the first.
	hasStragglers bool
}

func (o origin) has(route route) bool {
	if route.isStream {
		return o.carriers == fileOrMessages || o.carriers == onlyMessages
	}
	return o.carriers != onlyMessages
}

// supply is some events of an origin, ready to be read.
type supply struct {
	// bounded is a file or a table.
	bounded string
	// backlogs has the messages of each run of a stream.
	backlogs [][]record.Message
}

// supply takes the stand-in that is to hold a table, and the format of messages.
func (o origin) supply(events int, tables *emulate.Services, format spec.Format) (supply, error) {
	path, err := o.input.path(max(events/cmp.Or(o.perLine, 1), 1))
	if err != nil {
		return supply{}, err
	}
	if o.carriers == onlyTable {
		return supply{bounded: "bq://bench.fleet.scans"}, loadTable(tables, "fleet.scans", path)
	}
	ready := supply{bounded: path}
	if o.convert != nil {
		ready.bounded, err = o.convert(path)
	}
	if err != nil || o.carriers == onlyFile {
		return ready, err
	}
	messages, err := messagesOf(path, format)
	ready.backlogs = [][]record.Message{messages}
	if o.hasStragglers {
		ready.backlogs = holdBack(messages)
	}
	return ready, err
}

func holdBack(messages []record.Message) [][]record.Message {
	const oneIn = 20
	var punctual, stragglers []record.Message
	for i, message := range messages {
		if i%oneIn == 0 {
			stragglers = append(stragglers, message)
		} else {
			punctual = append(punctual, message)
		}
	}
	return [][]record.Message{punctual, stragglers}
}

// messagesOf returns a message for each line of JSON.
func messagesOf(path string, format spec.Format) ([]record.Message, error) {
	lines, err := readLines(path)
	if err != nil {
		return nil, err
	}
	messages := make([]record.Message, len(lines))
	for i, line := range lines {
		messages[i], err = messageOf(bytes.TrimSpace(line))
		if err != nil {
			return nil, err
		}
	}
	return encoded(messages, format)
}

// messageOf moves a line's attributes, if it has any, to the message.
func messageOf(line []byte) (record.Message, error) {
	rest, hasAttributes := bytes.CutPrefix(line, []byte(attributesMember))
	if !hasAttributes {
		return record.Message{Data: line}, nil
	}
	end := bytes.IndexByte(rest, '}') + 1
	message := record.Message{Data: append([]byte("{"), rest[end+len(","):]...)}
	err := json.Unmarshal(rest[:end], &message.Attributes)
	return message, err
}

func loadTable(tables *emulate.Services, name, path string) error {
	lines, err := readLines(path)
	if err != nil {
		return err
	}
	events := make([]string, len(lines))
	for i, line := range lines {
		events[i] = string(line)
	}
	return tables.Load(name, scanColumns, events...)
}

func toAvro(source string) (string, error) {
	return converted(source, "scans.avro", func(draft string) error {
		messages, err := messagesOf(source, spec.Format{Avro: fleetFile("scan.avsc")})
		if err != nil {
			return err
		}
		return writeFile(draft, func(to io.Writer) error { return writeContainer(to, messages) })
	})
}

func writeContainer(to io.Writer, messages []record.Message) error {
	schema, err := avro.Parse(scanAvro)
	if err != nil {
		return err
	}
	container, err := ocf.NewWriter(to, schema, ocf.WithCodec(ocf.SnappyCodec()))
	if err != nil {
		return err
	}
	for _, message := range messages {
		if _, err := container.Write(message.Data); err != nil {
			return errors.Join(err, container.Close())
		}
	}
	return container.Close()
}

func scansToParquet(source string) (string, error) {
	return converted(source, "scans.parquet", func(draft string) error {
		lines, err := readLines(source)
		if err != nil {
			return err
		}
		all := make([]scan, len(lines))
		for i, line := range lines {
			if err := json.Unmarshal(line, &all[i]); err != nil {
				return err
			}
		}
		return parquet.WriteFile(draft, all, parquet.Compression(&parquet.Snappy))
	})
}
