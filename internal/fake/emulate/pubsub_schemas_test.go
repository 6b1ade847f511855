package emulate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/mullion/mullion/internal/read/protobuf"
	"github.com/mullion/mullion/transforms/record"
)

const (
	schemaName = "projects/p/schemas/readings"
	avroType   = pubsubpb.Schema_AVRO
	protoType  = pubsubpb.Schema_PROTOCOL_BUFFER
)

func avroRecord(fields string) string {
	return `{"type": "record", "name": "Reading", "fields": [{"name": "n", "type": "long"}` + fields + `]}`
}

func protoMessage(fields string) string {
	return `syntax = "proto2"; message Reading { optional int64 n = 1; ` + fields + `}`
}

func commit(t *testing.T, s *Services, kind pubsubpb.Schema_Type, definition string) string {
	t.Helper()
	id, err := s.CommitSchema(schemaName, kind, definition)
	must(t, err)
	return id
}

func wantRefusal(t *testing.T, what string, err error, want codes.Code) {
	t.Helper()
	if status.Code(err) != want {
		t.Errorf("%.80s: got %v, want %s", what, err, want)
	}
}

func publishOne(s *Services, data string) error {
	return s.Publish(topic, []record.Message{{Data: []byte(data), Attributes: map[string]string{"own": "kept"}}})
}

func pullAttributes(t *testing.T, conn *grpc.ClientConn) map[string]string {
	t.Helper()
	request := &pubsubpb.PullRequest{Subscription: subscription, MaxMessages: 9}
	response, err := pubsubpb.NewSubscriberClient(conn).Pull(t.Context(), request)
	must(t, err)
	if len(response.ReceivedMessages) != 1 {
		t.Fatalf("got %d messages, want 1", len(response.ReceivedMessages))
	}
	must(t, ack(t, conn, []string{response.ReceivedMessages[0].AckId}))
	return response.ReceivedMessages[0].Message.Attributes
}

func TestTopicsCheckAndStampMessages(t *testing.T) {
	const binary, json = pubsubpb.Encoding_BINARY, pubsubpb.Encoding_JSON
	withUnion := avroRecord(`, {"name": "u", "type": ["null", "int"]}`)
	for _, c := range []struct {
		kind       pubsubpb.Schema_Type
		definition string
		encoding   pubsubpb.Encoding
		good       string
		bad        []string
	}{
		{avroType, avroRecord(""), binary, "\x02", []string{"\x80", "\x02\x02"}},
		{avroType, withUnion, json, `{"n": 1, "u": {"int": 2}}`, []string{`{"n": "a", "u": null}`, `{"n": 1, "u": 2}`}},
		{protoType, protoMessage(""), binary, "\x08\x01\x10\x01", []string{"\x08", "\x0a\x00", `{"n": 1}`}},
		{protoType, protoMessage(""), json, `{"n": "1"}`, []string{`{"m": 1}`, "\x08\x01"}},
	} {
		eachBroker(t, 0, func(t *testing.T, s *Services, conn *grpc.ClientConn) {
			id := commit(t, s, c.kind, c.definition)
			must(t, s.SetTopicSchema(topic, &pubsubpb.SchemaSettings{Schema: schemaName, Encoding: c.encoding}))
			for _, bad := range c.bad {
				err := s.Publish(topic, []record.Message{{Data: []byte(c.good)}, {Data: []byte(bad)}})
				wantRefusal(t, bad, err, codes.InvalidArgument)
			}
			must(t, publishOne(s, c.good))
			want := map[string]string{
				"own": "kept", nameAttribute: schemaName, encodingAttribute: c.encoding.String(), revisionAttribute: id,
			}
			if got := pullAttributes(t, conn); !maps.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestRangesAndDeletionsOfRevisions(t *testing.T) {
	eachBroker(t, 0, func(t *testing.T, s *Services, conn *grpc.ClientConn) {
		first := commit(t, s, protoType, protoMessage("optional int32 a = 2;"))
		second := commit(t, s, protoType, protoMessage("optional int32 b = 3;"))
		commit(t, s, protoType, protoMessage("optional int32 c = 4;"))
		client := pubsubpb.NewPublisherClient(conn)
		settings := &pubsubpb.SchemaSettings{
			Schema: schemaName, Encoding: pubsubpb.Encoding_JSON, LastRevisionId: second,
		}
		_, err := client.UpdateTopic(t.Context(), &pubsubpb.UpdateTopicRequest{
			Topic:      &pubsubpb.Topic{Name: topic, SchemaSettings: settings},
			UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"schema_settings"}},
		})
		must(t, err)
		expect := func(attribute, want string) {
			t.Helper()
			if got := pullAttributes(t, conn)[attribute]; got != want {
				t.Errorf("%s is %q, want %q", attribute, got, want)
			}
		}

		must(t, publishOne(s, `{"n": 1}`))
		expect(revisionAttribute, second)
		must(t, publishOne(s, `{"a": 1}`))
		expect(revisionAttribute, first)
		wantRefusal(t, "a revision past the last", publishOne(s, `{"c": 1}`), codes.InvalidArgument)

		must(t, publishOne(s, `{"n": 1}`))
		must(t, s.DeleteSchema(schemaName+"@"+second))
		expect(revisionAttribute, deletedRevision)
		must(t, publishOne(s, `{"n": 1}`))
		expect(revisionAttribute, first)

		must(t, publishOne(s, `{"n": 1}`))
		must(t, s.DeleteSchema(schemaName))
		expect(nameAttribute, deletedSchema)
		commit(t, s, protoType, protoMessage("")) // A new schema of the same name is not the topic's.
		wantRefusal(t, "a deleted schema", publishOne(s, `{"n": 1}`), codes.NotFound)
		got, err := client.GetTopic(t.Context(), &pubsubpb.GetTopicRequest{Topic: topic})
		if err != nil || got.SchemaSettings.Schema != deletedSchema {
			t.Errorf("got the topic %v and %v", got, err)
		}
	})
}

func TestTopicsAreMadeWithValidSettings(t *testing.T) {
	eachBroker(t, 0, func(t *testing.T, s *Services, conn *grpc.ClientConn) {
		const binary = pubsubpb.Encoding_BINARY
		first := commit(t, s, avroType, avroRecord(""))
		second := commit(t, s, avroType, avroRecord(`, {"name": "m", "type": "long", "default": 0}`))
		client := pubsubpb.NewPublisherClient(conn)
		create := func(settings *pubsubpb.SchemaSettings) error {
			_, err := client.CreateTopic(t.Context(), &pubsubpb.Topic{Name: topic + "2", SchemaSettings: settings})
			return err
		}
		backwards := &pubsubpb.SchemaSettings{
			Schema: schemaName, Encoding: binary, FirstRevisionId: second, LastRevisionId: first,
		}
		for settings, want := range map[*pubsubpb.SchemaSettings]codes.Code{
			{Schema: schemaName + "2", Encoding: binary}:                    codes.NotFound,
			{Schema: schemaName}:                                            codes.InvalidArgument,
			{Schema: schemaName, Encoding: binary, FirstRevisionId: "none"}: codes.NotFound,
			backwards: codes.InvalidArgument,
		} {
			wantRefusal(t, settings.String(), create(settings), want)
		}
		must(t, create(&pubsubpb.SchemaSettings{Schema: schemaName, Encoding: binary, FirstRevisionId: second}))
		must(t, s.CreateTopic(topic+"2")) // It keeps its schema.
		err := s.Publish(topic+"2", []record.Message{{Data: []byte{2}}})
		wantRefusal(t, "a revision before the first", err, codes.InvalidArgument)
		got, err := client.GetTopic(t.Context(), &pubsubpb.GetTopicRequest{Topic: topic + "2"})
		if err != nil || got.SchemaSettings.GetFirstRevisionId() != second {
			t.Errorf("got the topic %v and %v", got, err)
		}
	})
}

func TestRefusedDefinitions(t *testing.T) {
	s, _ := start(t, Options{Lean: true})
	refuse := func(kind pubsubpb.Schema_Type, definitions ...string) {
		t.Helper()
		for _, definition := range definitions {
			_, err := s.CommitSchema(schemaName, kind, definition)
			wantRefusal(t, definition, err, codes.InvalidArgument)
		}
	}
	imports := protoMessage("") + `import "google/protobuf/any.proto";`
	refuse(avroType, `{"type": "record"}`, avroRecord("")+strings.Repeat(" ", maxDefinitionBytes))
	refuse(protoType, "message {", protoMessage("")+"message Other {}", imports)

	id := commit(t, s, avroType, avroRecord(""))
	refuse(avroType, avroRecord(`, {"name": "m", "type": "long"}`))
	refuse(protoType, protoMessage(""))
	wantRefusal(t, "the only revision", s.DeleteSchema(schemaName+"@"+id), codes.FailedPrecondition)
	must(t, s.DeleteSchema(schemaName))

	for range maxRevisions - 1 {
		commit(t, s, protoType, protoMessage("optional int32 a = 2;"))
	}
	refuse(protoType, protoMessage("optional string a = 2;"), protoMessage("required int32 b = 3;"))
	commit(t, s, protoType, protoMessage(""))
	_, err := s.CommitSchema(schemaName, protoType, protoMessage(""))
	wantRefusal(t, "too many revisions", err, codes.ResourceExhausted)
}

func TestCompiledSchemas(t *testing.T) {
	s, _ := start(t, Options{Lean: true})
	descriptors, err := protobuf.Compile(protoMessage("") + "message Other { optional string a = 1; }")
	must(t, err)
	_, err = s.pubsub.schemas.CreateSchema(t.Context(), &pubsubpb.CreateSchemaRequest{
		Parent: "projects/p", SchemaId: "readings",
		Schema: &pubsubpb.Schema{Type: protoType, Configuration: &pubsubpb.Schema_CompiledProtoSchema{
			CompiledProtoSchema: &pubsubpb.CompiledProtoSchema{RootMessage: "Other", CompiledBytes: descriptors},
		}},
	})
	must(t, err)
	must(t, s.SetTopicSchema(topic, &pubsubpb.SchemaSettings{Schema: schemaName, Encoding: pubsubpb.Encoding_JSON}))
	must(t, publishOne(s, `{"a": "x"}`))
	wantRefusal(t, "another message", publishOne(s, `{"n": 1}`), codes.InvalidArgument)
}

func TestGetAndListRevisions(t *testing.T) {
	s, conn := start(t, Options{Lean: true})
	client := pubsubpb.NewSchemaServiceClient(conn)
	var ids, definitions []string
	for i := range 3 {
		definitions = append(definitions, protoMessage(fmt.Sprintf("/* %d */", i)))
		ids = append(ids, commit(t, s, protoType, definitions[i]))
	}
	for request, want := range map[*pubsubpb.GetSchemaRequest]string{
		{Name: schemaName}:                                  definitions[2],
		{Name: schemaName + "@" + ids[0]}:                   definitions[0],
		{Name: schemaName, View: pubsubpb.SchemaView_BASIC}: "",
	} {
		got, err := client.GetSchema(t.Context(), request)
		if err != nil || got.Definition != want {
			t.Errorf("%v: got %v and %v", request, got, err)
		}
	}
	_, err := client.GetSchema(t.Context(), &pubsubpb.GetSchemaRequest{Name: schemaName + "@none"})
	wantRefusal(t, "an unknown revision", err, codes.NotFound)

	var listed []string
	request := &pubsubpb.ListSchemaRevisionsRequest{Name: schemaName, PageSize: 2}
	for range 2 {
		page, err := client.ListSchemaRevisions(t.Context(), request)
		must(t, err)
		for _, schema := range page.Schemas {
			listed = append(listed, schema.RevisionId+schema.Definition)
		}
		request.PageToken = page.NextPageToken
	}
	slices.Reverse(ids)
	if !slices.Equal(listed, ids) || request.PageToken != "" {
		t.Errorf("listed %q and then the token %q, want %q", listed, request.PageToken, ids)
	}
}
