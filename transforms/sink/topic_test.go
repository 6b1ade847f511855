package sink

import (
	"encoding/json"
	"strings"
	"testing"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/transforms/record"
)

const (
	testTopic        = "projects/p/topics/rows"
	testSubscription = "projects/p/subscriptions/rows"
)

// publishAndPull runs one bundle through fn, and returns the batch that it passed on and all that it published.
func publishAndPull(t *testing.T, fn *topicFn, batch record.Batch) (passed record.Batch, messages []*pubsubpb.PubsubMessage) {
	t.Helper()
	services := startServices(t, emulate.Options{Lean: true})
	mustSucceed(t, services.CreateSubscription(testSubscription, testTopic, 0))
	mustSucceed(t, fn.Setup(t.Context()))
	out, err := runBundle(t.Context(), fn, batch)
	mustSucceed(t, err)
	mustSucceed(t, fn.Teardown())

	options, err := gcp.GRPC(gcp.PubSubHost)
	mustSucceed(t, err)
	client, err := pubsub.NewSubscriptionAdminClient(t.Context(), options...)
	mustSucceed(t, err)
	for len(messages) < services.Backlog(testSubscription) {
		response, err := client.Pull(t.Context(), &pubsubpb.PullRequest{Subscription: testSubscription, MaxMessages: 1000})
		mustSucceed(t, err)
		for _, received := range response.ReceivedMessages {
			messages = append(messages, received.Message)
		}
	}
	mustSucceed(t, client.Close())
	return out[0], messages
}

func TestTopicRows(t *testing.T) {
	rows := []record.Row{
		sumRow(0, 10, "a", 9007199254740995, 1), sumRow(0, 10, "a", 2, 2), sumRow(10, 20, "a", 2, 2),
		sumRow(0, 10, strings.Repeat("x", 11<<20), 1, 1),
	}
	for i := range int64(2500) {
		rows = append(rows, sumRow(0, 10, strings.Repeat("y", 2000), i, i))
	}
	passed, messages := publishAndPull(t, &topicFn{Topic: testTopic, Schema: sumByKey}, batchOfRows(sumByKey, rows...))

	if len(messages) != len(rows)-1 || passed.Tally.Refused != 1 || len(passed.Rejects[0].Payload) < 11<<20 {
		t.Fatalf("published %d of %d rows and refused %d, want only the large one refused", len(messages), len(rows), passed.Tally.Refused)
	}
	const want = `{"window_start":"1970-01-01T00:00:00Z","window_end":"1970-01-01T00:00:10Z","k":"a","total":9007199254740995,"_events":1}`
	if got := string(messages[0].Data); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	first, revised, next := messages[0].Attributes, messages[1].Attributes, messages[2].Attributes
	if first["row_id"] != revised["row_id"] || first["row_id"] == next["row_id"] || first["version"] != "1" || revised["version"] != "2" {
		t.Errorf("got attributes %v, then %v for its revision and %v for another window", first, revised, next)
	}
	if first["written"] >= revised["written"] {
		t.Errorf("a row was written at %q, and its revision at %q", first["written"], revised["written"])
	}
}

func TestTopicRejectsKeepEveryByte(t *testing.T) {
	payload := strings.Repeat("\x00\xff", 1<<20)
	batch := record.Batch{Rejects: []record.Reject{{Cause: record.Malformed, Payload: []byte(payload)}}}
	_, messages := publishAndPull(t, &topicFn{Topic: testTopic, Rejects: true}, batch)
	joined := ""
	for _, message := range messages {
		var part struct {
			Bytes []byte `json:"payload_base64"`
		}
		mustSucceed(t, json.Unmarshal(message.Data, &part))
		joined += string(part.Bytes)
	}
	if joined != payload || messages[1].Attributes["part"] != "2" {
		t.Errorf("the payload came back as %d other bytes in %d parts", len(joined), len(messages))
	}
}

func TestTopicPermissions(t *testing.T) {
	services := startServices(t, emulate.Options{})
	mustFail(t, CheckTopic(t.Context(), testTopic), "does not exist", "gcloud pubsub topics create "+testTopic)
	mustSucceed(t, services.CreateTopic(testTopic))
	mustSucceed(t, CheckTopic(t.Context(), testTopic))
	services.Inject(denied("GetTopic", "Publish"))
	mustSucceed(t, CheckTopic(t.Context(), testTopic))

	fn := &topicFn{Topic: testTopic, Schema: sumByKey}
	mustSucceed(t, fn.Setup(t.Context()))
	_, err := runBundle(t.Context(), fn, batchOfRows(sumByKey, sumRow(0, 10, "a", 1, 1)))
	mustFail(t, err, "permission denied", "roles/pubsub.publisher")
	mustSucceed(t, fn.Teardown())
}
