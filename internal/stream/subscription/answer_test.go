package subscription

import (
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/mullion/mullion/transforms/record"
)

// FuzzAnswer holds the decoder to the generated one, on any response that a service could send.
func FuzzAnswer(f *testing.F) {
	whole, err := proto.Marshal(&pubsubpb.PullResponse{ReceivedMessages: []*pubsubpb.ReceivedMessage{
		{AckId: "first", DeliveryAttempt: 2, Message: &pubsubpb.PubsubMessage{
			Data: []byte(`{"a":1}`), MessageId: "17", OrderingKey: "key", Attributes: map[string]string{"a": "b", "c": ""},
			PublishTime: timestamppb.New(time.UnixMicro(1_767_225_600_123_456)),
		}},
		{AckId: "second", Message: &pubsubpb.PubsubMessage{MessageId: "18"}},
	}})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(whole)
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = newAnswer().decode(data) // It must not panic.
		var response pubsubpb.PullResponse
		if proto.Unmarshal(data, &response) != nil {
			return
		}
		sent, err := proto.Marshal(&response)
		if err != nil {
			t.Fatal(err)
		}
		var messages []record.Message
		var ackIDs []string
		for _, received := range response.ReceivedMessages {
			messages = append(messages, Message(received.Message))
			ackIDs = append(ackIDs, received.AckId)
		}
		a := newAnswer()
		err = a.decode(sent)
		diff := cmp.Diff(messages, a.messages, cmpopts.EquateEmpty()) + cmp.Diff(ackIDs, a.ackIDs, cmpopts.EquateEmpty())
		if err != nil || diff != "" {
			t.Fatalf("%v\n%s", err, diff)
		}
		if len(sent) > 0 && newAnswer().decode(sent[:len(sent)-1]) == nil {
			t.Fatal("a response that was cut short passed")
		}
	})
}
