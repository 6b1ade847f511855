package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/internal/read/avro"
	"github.com/mullion/mullion/transforms/record"
)

const (
	topicSchema = "projects/p/schemas/event"
	eventAvro   = `{"type": "record", "name": "Event", "fields": [
		{"name": "t", "type": "long"}, {"name": "k", "type": "string"},
		{"name": "x", "type": ["null", "double"], "default": null}]}`
	// laterAvro has a new field ahead of x, so the earlier schema would misread it.
	laterAvro = `{"type": "record", "name": "Event", "fields": [
		{"name": "t", "type": "long"}, {"name": "k", "type": "string"},
		{"name": "y", "type": ["null", "double"], "default": null},
		{"name": "x", "type": ["null", "double"], "default": null}]}`
	eventProto = `syntax = "proto3"; message Event { int64 t = 1; string k = 2; optional double x = 3; }`
)

var tenSeconds = oracle.Window{Type: "fixed", Size: 10_000}

// plainEvents returns events that have only t, k and x, and each as JSON.
func plainEvents(seed int) (events []oracle.Event, lines []string) {
	g := oracle.Seed(seed)
	for i := range 300 {
		e := oracle.Event{
			Time: 1_700_000_000_000 + g.Int64N(60_000),
			Key:  record.StringValue([]string{"a", "é\"", "a key that is long"}[g.IntN(3)]),
		}
		if i%7 != 0 {
			e.X = record.FloatValue(float64(g.IntN(2000)-1000) / 10)
		}
		events = append(events, e)
		lines = append(lines, fmt.Sprintf(`{"t":%d,"k":%s,"x":%s}`, e.Time, e.Key.AppendJSON(nil), e.X.AppendJSON(nil)))
	}
	return events, lines
}

func (r *rig) write(name, text string) { r.check(os.WriteFile(r.path(name), []byte(text), 0o600)) }

func (r *rig) publishLines(lines []string) {
	r.Helper()
	r.write("events.jsonl", strings.Join(lines, "\n"))
	r.command("mullion", "publish", "job.yaml", "events.jsonl").ends(0, fmt.Sprint(len(lines), " events published"))
}

func (r *rig) giveTopicASchema(kind pubsubpb.Schema_Type, definition string, encoding pubsubpb.Encoding) string {
	r.Helper()
	revision, err := r.CommitSchema(topicSchema, kind, definition)
	r.check(err)
	r.check(r.SetTopicSchema(topic, &pubsubpb.SchemaSettings{Schema: topicSchema, Encoding: encoding}))
	return revision
}

func TestMessagesOfEveryFormatGiveTheSameRows(t *testing.T) {
	t.Parallel()
	events, lines := plainEvents(1)
	withFormat := func(format, file, schema string) func(*rig) {
		return func(r *rig) {
			r.write(file, schema)
			r.writeJob(archiveJob + "format: " + format)
			r.publishLines(lines)
		}
	}
	withTopicSchema := func(kind pubsubpb.Schema_Type, schema string, encoding pubsubpb.Encoding) func(*rig) {
		return func(r *rig) {
			r.giveTopicASchema(kind, schema, encoding)
			r.publishLines(lines)
		}
	}
	for name, send := range map[string]func(*rig){
		"JSON": func(r *rig) { r.send(lines...) },
		"batched JSON": func(r *rig) {
			r.send("["+strings.Join(lines[:100], ",")+"]", strings.Join(lines[100:], "\n"))
		},
		"push bodies": func(r *rig) {
			for _, line := range lines {
				envelope, err := json.Marshal(map[string][]byte{"data": []byte(line)})
				r.check(err)
				r.send(string(envelope))
			}
		},
		"Avro":                    withFormat("{avro: e.avsc}", "e.avsc", eventAvro),
		"Protobuf":                withFormat("{protobuf: e.proto, message: Event}", "e.proto", eventProto),
		"topic of Avro as JSON":   withTopicSchema(pubsubpb.Schema_AVRO, eventAvro, pubsubpb.Encoding_JSON),
		"topic of Protobuf":       withTopicSchema(pubsubpb.Schema_PROTOCOL_BUFFER, eventProto, pubsubpb.Encoding_BINARY),
		"topic of Protobuf, JSON": withTopicSchema(pubsubpb.Schema_PROTOCOL_BUFFER, eventProto, pubsubpb.Encoding_JSON),
		"topic of Avro, in two revisions": func(r *rig) {
			r.giveTopicASchema(pubsubpb.Schema_AVRO, eventAvro, pubsubpb.Encoding_BINARY)
			r.publishLines(lines[:150])
			r.giveTopicASchema(pubsubpb.Schema_AVRO, laterAvro, pubsubpb.Encoding_BINARY)
			r.publishLines(lines[150:])
		},
	} {
		for _, runner := range []string{"prism", "direct"} {
			t.Run(name+" on "+runner, func(t *testing.T) {
				r := newRig(t, archiveJob)
				send(r)
				r.runUntilIdle("--runner", runner).ends(0, "300 read = 300 counted")
				r.wantOracle(tenSeconds, events)
			})
		}
	}
}

// archiveJob reads a stream, and its archives.
var archiveJob = streamJob + fixed10 + "payload: data\n"

// Even JSON needs its schema, for its defaults and to take a union's value out of its wrapper.
func inEachEncoding(t *testing.T, test func(*testing.T, pubsubpb.Encoding)) {
	t.Parallel()
	for _, encoding := range []pubsubpb.Encoding{pubsubpb.Encoding_BINARY, pubsubpb.Encoding_JSON} {
		t.Run(encoding.String(), func(t *testing.T) { test(t, encoding) })
	}
}

func TestASchemaThatMayNotBeReadStopsTheJobAndLosesNothing(t *testing.T) {
	inEachEncoding(t, func(t *testing.T, encoding pubsubpb.Encoding) {
		r := newRig(t, streamJob+fixed10)
		events, lines := plainEvents(2)
		r.giveTopicASchema(pubsubpb.Schema_AVRO, eventAvro, encoding)
		r.publishLines(lines)
		r.Inject(emulate.Faults{Fail: map[string]codes.Code{"GetSchema": codes.PermissionDenied}})
		r.runUntilIdle().ends(1, topicSchema, "roles/pubsub.viewer")
		outage := emulate.Failure{Code: codes.Unavailable, Calls: 2}
		r.Inject(emulate.Faults{FailNext: map[string]emulate.Failure{"GetSchema": outage}})
		r.runUntilIdle().ends(0, "300 counted")
		r.wantOracle(tenSeconds, events)
	})
}

func TestMessagesOfADeletedSchemaAreRejectedWithTheirBytes(t *testing.T) {
	inEachEncoding(t, func(t *testing.T, encoding pubsubpb.Encoding) {
		r := newRig(t, streamJob+fixed10)
		events, lines := plainEvents(3)
		r.giveTopicASchema(pubsubpb.Schema_AVRO, eventAvro, encoding)
		r.publishLines(lines)
		r.check(r.DeleteSchema(topicSchema))
		r.runUntilIdle().ends(1, "300 malformed", "give that as format")

		r.write("e.avsc", eventAvro)
		r.writeJob(streamJob + fixed10 + "format: {avro: e.avsc}")
		r.backfill("--input", "rejected.jsonl", "--payload", "payload").ends(0, "300 read = 300 counted")
		r.wantRows(oracleRows(tenSeconds, events), r.rowsIn("backfill.jsonl"))
	})
}

func (r *rig) backfill(flags ...string) *process {
	return r.start(append(flags, "--output", "backfill.jsonl", "--rejected", "backfill.rejected.jsonl")...)
}

func TestABinaryPayloadThatIsCutShortIsRejectedWhole(t *testing.T) {
	r := newRig(t, streamJob+fixed10+"format: {avro: e.avsc}")
	r.write("e.avsc", eventAvro)
	schema, err := avro.Parse([]byte(eventAvro))
	r.check(err)
	whole, err := schema.Encode([]byte(`{"t":1700000000000,"k":"a","x":0.1}`))
	r.check(err)
	cut := whole[:len(whole)-1]
	r.send(string(whole), string(cut))
	r.runUntilIdle().ends(0, "2 read = 1 counted", "1 malformed")
	var reject struct {
		Bytes []byte `json:"payload_base64"`
	}
	r.check(json.Unmarshal([]byte(r.read("rejected.jsonl")), &reject))
	if !slices.Equal(reject.Bytes, cut) {
		t.Errorf("the reject has %x, want %x", reject.Bytes, cut)
	}
}

func TestAttributesAndItemsOnAStream(t *testing.T) {
	job := strings.Replace(viewJob, "[k]", "{k: _attributes.device}", 1)
	r := newRig(t, job+fixed10+"dedupe: {attribute: id}\n")
	const batch = `[{"t":1000,"x":1},{"t":2000,"x":2},{"t":3000,"x":"?"}]`
	message := record.Message{Data: []byte(batch), Attributes: map[string]string{"device": "d1", "id": "7"}}
	r.check(r.Publish(topic, []record.Message{message, message}))
	r.runUntilIdle().ends(0, "6 read = 2 counted + 0 filtered + 2 duplicate + 0 late + 2 malformed", ", item 3: ")
	want := oracle.Parse("d1@1:1 d1@2:2")[0].Events
	r.wantRows(oracleRows(tenSeconds, want), r.view())
}
