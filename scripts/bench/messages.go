package main

import (
	"os"
	"path/filepath"
	"time"

	"github.com/mullion/mullion/internal/schemas"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// The schemas of the events in newBacklog.
const (
	pageViewAvro = `{"type": "record", "name": "PageView", "fields": [
		{"name": "id", "type": "string"},
		{"name": "ts", "type": {"type": "long", "logicalType": "timestamp-millis"}},
		{"name": "user", "type": "string"}, {"name": "page", "type": "string"}, {"name": "country", "type": "string"},
		{"name": "bytes", "type": "long"}, {"name": "ok", "type": "boolean"}]}`
	pageViewProto = `syntax = "proto3";
		import "google/protobuf/timestamp.proto";
		message PageView {
			string id = 1; google.protobuf.Timestamp ts = 2; string user = 3; string page = 4; string country = 5;
			int64 bytes = 6; bool ok = 7;
		}`
)

// messages runs one stream's job on the same events in each format.
func messages() error {
	if !wanted("messages") {
		return nil
	}
	avroFile := filepath.Join(scratch, "view.avsc")
	protoFile := filepath.Join(scratch, "view.proto")
	for path, text := range map[string]string{avroFile: pageViewAvro, protoFile: pageViewProto} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	names := []string{"JSON", "Avro", "Protobuf"}
	asJSON := newBacklog(*events)
	var contenders []contender
	for i, format := range []spec.Format{{}, {Avro: avroFile}, {Protobuf: protoFile}} {
		backlog, err := encoded(asJSON, format)
		if err != nil {
			return err
		}
		job := newStreamJob(names[i], windows.Fixed(time.Minute))
		job.Format = format
		contenders = append(contenders, contender{name: job.name, run: func() (sample, error) {
			d, err := job.drain(backlog)
			return d.sample, err
		}})
	}
	medians, err := race(contenders...)
	if err != nil {
		return err
	}
	table("The fixed job of stream, on "+count(*events)+" messages in each format. CPU is the whole process's.",
		"Format", "CPU", "Of JSON's", "Peak RSS")
	for _, name := range names {
		s := medians[name]
		row(name, figure(s.cpu, " s"), times(s.cpu, medians["JSON"].cpu), s.memory())
	}
	return nil
}

func encoded(backlog []record.Message, format spec.Format) ([]record.Message, error) {
	if format == (spec.Format{}) {
		return backlog, nil
	}
	definition, err := schemas.Load(format)
	if err != nil {
		return nil, err
	}
	schema, err := schemas.Parse(format, definition)
	binary := make([]record.Message, len(backlog))
	for i := 0; err == nil && i < len(backlog); i++ {
		binary[i].Data, err = schema.Encode(backlog[i].Data)
	}
	return binary, err
}
