package protobuf

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

const benchSchema = `syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Event {
	message Item { string sku = 1; double price = 2; int32 qty = 3; }
	google.protobuf.Timestamp ts = 1;
	string device = 2;
	string site = 3;
	double temperature = 4;
	int32 battery = 5;
	bool ok = 6;
	repeated Item items = 7;
}`

func benchEvents(items int) (events []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 1000 {
		at := time.UnixMilli(1772445600000 + int64(i)*37).UTC().Format("2006-01-02T15:04:05.000Z")
		event := fmt.Sprintf(`{"ts":%q,"device":"sensor-%d","site":"site-%d","temperature":%.2f,"battery":%d,"ok":%t`,
			at, random.IntN(5000), random.IntN(20), random.Float64()*40, random.IntN(100), random.IntN(9) > 0)
		if items > 0 {
			list := make([]string, 1+random.IntN(2*items-1))
			for j := range list {
				list[j] = fmt.Sprintf(`{"sku":"sku-%d","price":%.2f,"qty":%d}`,
					random.IntN(900), random.Float64()*200, 1+random.IntN(5))
			}
			event += `,"items":[` + strings.Join(list, ",") + "]"
		}
		events = append(events, event+"}")
	}
	return events
}

// benchFormats measures the way from messages to columns, for the same events in each format.
func benchFormats(b *testing.B, events []string, list *read.List, fields ...read.Field) {
	schema := compiled(b, benchSchema)
	clock, err := timeformat.NewClock("", time.UTC)
	must(b, err)
	query := read.NewQuery(read.Request{
		Fields: append(fields, read.Field{Path: "ts", Kind: record.Timestamp, Clock: clock}),
	})
	for _, format := range []struct {
		name    string
		decoder read.Decoder
		encode  func([]byte) ([]byte, error)
	}{
		{"json", nil, func(event []byte) ([]byte, error) { return event, nil }},
		{"wire", schema.NewDecoder(), schema.Encode},
		{"protojson", schema.NewJSONDecoder(), schema.EncodeJSON},
	} {
		b.Run(format.name, func(b *testing.B) {
			var messages []read.Message
			for _, event := range events {
				data, err := format.encode([]byte(event))
				must(b, err)
				messages = append(messages, read.Message{Data: data, Decoder: format.decoder})
			}
			benchMessages(b, read.NewReader(query), messages, list, len(query.Fields))
		})
	}
}

func benchMessages(b *testing.B, reader *read.Reader, messages []read.Message, list *read.List, fields int) {
	var batch read.Messages
	var items read.Items
	all := column.All(nil, len(messages))
	for b.Loop() {
		batch.Reset()
		for _, message := range messages {
			batch.Add(message)
		}
		if faults := reader.Scan(&batch); len(faults) > 0 {
			b.Fatal(faults[0].Err)
		}
		events := all
		if list != nil {
			reader.Items(list, all, &items)
			events = items.Events
		}
		for field := range fields {
			if _, faults := reader.Column(field, events); len(faults) > 0 {
				b.Fatal(faults[0].Err)
			}
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(messages)), "ns/message")
}

func BenchmarkFlat(b *testing.B) {
	benchFormats(b, benchEvents(0), nil,
		read.Field{Path: "device", Kind: record.String},
		read.Field{Path: "temperature", Kind: record.Float},
		read.Field{Path: "battery", Kind: record.Int},
	)
}

func BenchmarkItems(b *testing.B) {
	list := &read.List{Name: "item", Path: "items"}
	benchFormats(b, benchEvents(4), list,
		read.Field{Path: "item.sku", List: list, Kind: record.String},
		read.Field{Path: "item.price", List: list, Kind: record.Float},
		read.Field{Path: "item.qty", List: list, Kind: record.Int},
	)
}
