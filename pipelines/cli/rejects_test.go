package cli_test

import (
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/parquet-go/parquet-go"

	"github.com/mullion/mullion/transforms/record"
)

func TestRejectsAreReadAgainByTheSchemaThatTheirMessagesNamed(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"rejected.jsonl", "bq://p.d.rejects"} {
		for _, encoding := range []pubsubpb.Encoding{pubsubpb.Encoding_BINARY, pubsubpb.Encoding_JSON} {
			t.Run(place+" "+encoding.String(), func(t *testing.T) {
				job := streamJob + fixed10
				r := newRig(t, strings.NewReplacer("unix_ms", "unix_s", "rejected.jsonl", place).Replace(job))
				r.giveTopicASchema(pubsubpb.Schema_AVRO, eventAvro, encoding)
				events, lines := plainEvents(6)
				r.publishLines(lines)
				r.runUntilIdle().ends(1, "300 malformed")
				r.writeJob(strings.Replace(job, "rejected.jsonl", "again.jsonl", 1))
				r.backfill("--input", place, "--payload", "payload").ends(0, "300 read = 300 counted")
				r.wantRows(oracleRows(tenSeconds, events), r.rowsIn("backfill.jsonl"))
			})
		}
	}
}

func TestATableOfRejectsGainsItsNewColumns(t *testing.T) {
	const job = "input: " + subscription + `
window: {type: fixed, size: 10s}
group_by: {k: _attributes.device}
measures: {m0: count(), m1: sum(x)}
output: rows.jsonl
rejected: bq://p.d.rejects
`
	r := newRig(t, job)
	r.check(r.Load("d.rejects", "cause STRING, reason STRING, origin STRING, payload STRING, payload_bytes BYTES, "+
		"part INT64, parts INT64, time TIMESTAMP"))
	message := record.Message{Data: []byte(`{"x":"1,500"}`), Attributes: map[string]string{"device": "d1"}}
	r.check(r.Publish(topic, []record.Message{message}))
	r.runUntilIdle().ends(1, "1 malformed")

	r.writeJob(strings.Replace(job, "bq://p.d.rejects", "again.jsonl", 1) + "decimal_mark: comma\n")
	r.backfill("--input", "bq://p.d.rejects", "--payload", "payload").ends(0, "1 read = 1 counted")
	if rows := r.read("backfill.jsonl"); !strings.Contains(rows, `"k":"d1","m0":1,"m1":1.5,`) {
		t.Errorf("got %s", rows)
	}
}

func TestAPlainTableIsReadWholeThoughItHasAColumnOfAnEnvelope(t *testing.T) {
	type flight struct {
		plainEvent
		Origin string `parquet:"origin"`
	}
	r := newRig(t, archiveJob)
	events, lines := plainEvents(7)
	var flights []flight
	for _, event := range parseEvents(r, lines) {
		flights = append(flights, flight{event, "JFK"})
	}
	r.check(parquet.WriteFile(r.path("flights.parquet"), flights))
	r.backfill("--input", "flights.parquet").ends(0, "300 read = 300 counted")
	r.wantRows(oracleRows(tenSeconds, events), r.rowsIn("backfill.jsonl"))
}
