package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // Mullion supports it.
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
	"github.com/quagmt/udecimal"
	"google.golang.org/grpc/codes"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/transforms/record"
)

var localRunners = map[string]func(context.Context, *beam.Pipeline) (beam.PipelineResult, error){
	"direct": direct.Execute, "prism": prism.Execute,
}

func TestOneBadRowGoesThroughChainedSinks(t *testing.T) {
	for name, execute := range localRunners {
		t.Run(name, func(t *testing.T) {
			services := preparedServices(t, sumByKey)
			rejected := Table{Project: "my-project", Dataset: "d", Name: "rejected"}
			mustSucceed(t, rejected.PrepareRejects(t.Context()))
			mustSucceed(t, services.CreateSubscription(testSubscription, testTopic, 0))
			services.Inject(emulate.Faults{Refuse: "bad"})
			batch := batchOfRows(sumByKey, sumRow(0, 10, "a", 1, 1), sumRow(0, 10, "bad", 2, 1), sumRow(0, 10, "c", 3, 1))
			batch.Rejects = []record.Reject{{Cause: record.Malformed, Reason: "cut off", Origin: "m1", Payload: []byte(`{"k":`)}}

			p, s := beam.NewPipelineWithRoot()
			written := Topic(s, testTopic, sumByKey, BigQuery(s, testTable, sumByKey, beam.Create(s, batch)))
			TopicRejects(s, testTopic, BigQueryRejects(s, rejected, written))
			_, err := execute(t.Context(), p)
			mustSucceed(t, err)

			wantQuery(t, services, viewRows, "0 10 a 1 false", "0 10 c 3 false")
			wantQuery(t, services, `SELECT cause, origin, payload FROM "d.rejected" ORDER BY 1`, `malformed m1 {"k":`,
				`refused bq://my-project.d.t {"window_start":"1970-01-01T00:00:00Z","window_end":"1970-01-01T00:00:10Z","k":"bad","total":2,"_events":1}`)
			if got := services.Backlog(testSubscription); got != 5 {
				t.Errorf("published %d messages, want 3 rows and 2 rejects", got)
			}
		})
	}
}

func TestBigQueryKeepsEveryKind(t *testing.T) {
	schema := record.Schema{Keys: []record.Column{{Name: "id", Kind: record.Int}}}
	for _, kind := range []record.Kind{record.Int, record.Float, record.Decimal, record.Bool, record.Timestamp, record.JSON, record.String} {
		schema.Measures = append(schema.Measures, record.Column{Name: kind.String(), Kind: kind})
	}
	services := preparedServices(t, schema)
	full := []record.Value{
		record.IntValue(9007199254740993), record.IntValue(9007199254740995), record.FloatValue(-0.1),
		record.DecimalValue(udecimal.MustParse("12345678901234567890.123456789")), record.BoolValue(true),
		record.TimestampValue(-1500), record.JSONValue(`[{"a":1}]`), record.StringValue("007"),
	}
	nulls := append([]record.Value{record.IntValue(9007199254740992)}, make([]record.Value, 7)...)
	appendRows(t, testTable, schema,
		record.Row{Start: -record.Forever, End: record.Forever, Values: full, Events: 2},
		record.Row{Start: -record.Forever, End: record.Forever, Values: nulls, Events: 1})

	wantQuery(t, services, `SELECT * FROM "d.t" ORDER BY id`,
		"NULL NULL 9007199254740992 NULL NULL NULL NULL NULL NULL NULL 1 false",
		`NULL NULL 9007199254740993 9007199254740995 -0.1 12345678901234567890.123456789 true 1969-12-31T23:59:58.500Z [{"a":1}] 007 2 false`)
	_, rows, err := services.Query(`SELECT * FROM "d.t" WHERE _events = 2`)
	mustSucceed(t, err)
	for i, want := range full {
		if got := rows[0][2+i]; got != want {
			t.Errorf("read back the %v %v as the %v %v", want.Kind(), want, got.Kind(), got)
		}
	}
}

func TestBigQueryOutlastsFaults(t *testing.T) {
	for name, test := range map[string]struct {
		faults emulate.Faults
		stored int64
	}{
		"stored, then Unavailable": {emulate.Faults{FailAfter: 1}, 2},
		"Unavailable":              {emulate.Faults{FailBefore: 5}, 1},
		"a new table":              {emulate.Faults{NotFound: 3}, 1},
		"a new column":             {emulate.Faults{StaleSchema: 3}, 1},
		"a new table, denied":      {emulate.Faults{NewTable: 3}, 1},
		"a new column, as text":    {emulate.Faults{StaleSchema: 3, TextOnly: true}, 1},
		"a new table, no IAM test": {emulate.Faults{NewTable: 3, Fail: denied("tables.testIamPermissions").Fail}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			services := preparedServices(t, sumByKey)
			services.Inject(test.faults)
			appendRows(t, testTable, sumByKey, sumRow(0, 10, "a", 10, 2))
			wantQuery(t, services, viewRows, "0 10 a 10 false")
			if got := services.Appended(); got != test.stored {
				t.Errorf("stored %d rows, want %d", got, test.stored)
			}
		})
	}
}

func TestBigQueryExplainsLastingFailures(t *testing.T) {
	for phrase, faults := range map[string]emulate.Faults{
		"still not found":          {NotFound: 1 << 30},
		"column was still missing": {StaleSchema: 1 << 30},
		"you have the permission":  {NewTable: 1 << 30},
		"otherwise grant roles/":   denied("AppendRows", "tables.testIamPermissions"),
		"denied, so grant roles/":  {Fail: map[string]codes.Code{"AppendRows": codes.PermissionDenied}},
		"InvalidArgument on":       {Fail: map[string]codes.Code{"GetWriteStream": codes.InvalidArgument}},
	} {
		t.Run(phrase, func(t *testing.T) {
			preparedServices(t, sumByKey).Inject(faults)
			table := testTable
			table.Patience = 20 * time.Millisecond
			fn := setUpBigQuery(t, &bigQueryFn{Table: table, Schema: sumByKey})
			passed, err := runBundle(t.Context(), fn, batchOfRows(sumByKey, sumRow(0, 10, "a", 1, 1)))
			mustFail(t, err, "cannot write to my-project.d.t_log", phrase)
			if len(passed) > 0 {
				t.Error("passed on a batch that was not written")
			}
		})
	}
}

func TestBigQueryDoesNotWaitForARoleThatIsLacking(t *testing.T) {
	services := preparedServices(t, sumByKey)
	services.Inject(denied("AppendRows"))
	fn := setUpBigQuery(t, &bigQueryFn{Table: testTable, Schema: sumByKey})
	_, err := runBundle(t.Context(), fn, batchOfRows(sumByKey, sumRow(0, 10, "a", 1, 1)))
	mustFail(t, err, "permission was denied, so grant roles/bigquery.dataEditor")
	if got := services.Calls("AppendRows"); got != 1 {
		t.Errorf("tried %d times, want once", got)
	}
}

func TestBigQuerySaysThatATableMayBeGone(t *testing.T) {
	startServices(t, emulate.Options{Lean: true})
	table := testTable
	table.Patience = 20 * time.Millisecond
	fn := setUpBigQuery(t, &bigQueryFn{Table: table, Schema: sumByKey})
	_, err := runBundle(t.Context(), fn, batchOfRows(sumByKey, sumRow(0, 10, "a", 1, 1)))
	mustFail(t, err, "if the table is gone, start the job again")
}

func TestBigQueryWaitsWhileDownUntilCancelled(t *testing.T) {
	for name, stop := range map[string]func(*emulate.Services){
		"unavailable": func(s *emulate.Services) { s.Inject(emulate.Faults{Down: true}) },
		"unreachable": (*emulate.Services).Close,
	} {
		t.Run(name, func(t *testing.T) {
			services := preparedServices(t, sumByKey)
			table := testTable
			table.Patience = time.Nanosecond
			fn, batch := setUpBigQuery(t, &bigQueryFn{Table: table, Schema: sumByKey}), batchOfRows(sumByKey, sumRow(0, 10, "a", 1, 1))
			_, err := runBundle(t.Context(), fn, batch)
			mustSucceed(t, err)

			stop(services)
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer cancel()
			if passed, err := runBundle(ctx, fn, batch); !errors.Is(err, context.DeadlineExceeded) || len(passed) > 0 {
				t.Errorf("passed on %d batches with error %v, want none and the context's error", len(passed), err)
			}
		})
	}
}

func TestBigQueryKeepsItsConnectionBetweenBundles(t *testing.T) {
	services := preparedServices(t, sumByKey)
	fn := setUpBigQuery(t, &bigQueryFn{Table: testTable, Schema: sumByKey})
	for events := range int64(3) {
		ctx, cancel := context.WithCancel(t.Context())
		_, err := runBundle(ctx, fn, batchOfRows(sumByKey, sumRow(0, 10, "a", events, events)))
		cancel()
		mustSucceed(t, err)
		services.Inject(emulate.Faults{Fail: map[string]codes.Code{"GetWriteStream": codes.PermissionDenied}})
	}
	wantQuery(t, services, viewRows, "0 10 a 2 false")
}

func TestBigQueryWritesALargeBatchThroughFaults(t *testing.T) {
	services := preparedServices(t, sumByKey)
	services.Inject(emulate.Faults{Flaky: 0.1, Seed: 1})
	rows := []record.Row{sumRow(0, 10, strings.Repeat("x", 21<<20), -1, 1)}
	for i := range int64(600) {
		rows = append(rows, sumRow(0, 10, fmt.Sprint(i, strings.Repeat("x", 50_000)), i, 1))
	}
	rows = append(rows, sumRow(0, 10, "not UTF-8: \xff", -2, 1))

	passed := appendRows(t, testTable, sumByKey, rows...)
	wantQuery(t, services, `SELECT count(DISTINCT total), min(total) FROM "d.t_log"`, "600 0")
	if len(passed.Rejects) != 2 || passed.Tally.Refused != 2 ||
		!bytes.Contains(passed.Rejects[0].Payload, []byte(`"total":-1`)) || !bytes.Contains(passed.Rejects[1].Payload, []byte(`"total":-2`)) {
		t.Errorf("got %d rejects and a tally of %d, want the first row and the last", len(passed.Rejects), passed.Tally.Refused)
	}
}

func TestBigQueryPassesBatchesOnInOrderBeforeTheBundleEnds(t *testing.T) {
	services := preparedServices(t, sumByKey)
	fn, passed := setUpBigQuery(t, &bigQueryFn{Table: testTable, Schema: sumByKey}), 0
	emit := func(at beam.EventTime, batch record.Batch) {
		if int(at) != passed || int(batch.Receipt[0]) != passed || services.Appended() <= int64(passed) {
			t.Errorf("batch %d came as %d at %d, with %d rows stored", passed, batch.Receipt[0], at, services.Appended())
		}
		passed++
	}
	for i := range 4 {
		batch := batchOfRows(sumByKey, sumRow(0, 10, strings.Repeat("x", heldBytes/4), 1, 1))
		batch.Receipt = []byte{byte(i)}
		mustSucceed(t, fn.ProcessElement(t.Context(), beam.EventTime(i), batch, emit))
	}
	if passed != 4 {
		t.Errorf("passed on %d batches, want 4", passed)
	}
}

func TestBigQueryRejectsKeepEveryByte(t *testing.T) {
	services := startServices(t, emulate.Options{Lean: true})
	mustSucceed(t, testTable.PrepareRejects(t.Context()))
	payloads := map[string]string{"empty": "", "binary": "a\xff\x00b", "large": strings.Repeat("€", 7<<20) + "\xfe"}
	var batch record.Batch
	for origin, payload := range payloads {
		batch.Rejects = append(batch.Rejects, record.Reject{Cause: record.Malformed, Reason: payload, Origin: origin, Payload: []byte(payload)})
	}
	_, err := runBundle(t.Context(), setUpBigQuery(t, &bigQueryFn{Table: testTable, Rejects: true}), batch)
	mustSucceed(t, err)

	_, rows, err := services.Query(`SELECT origin, coalesce(payload_bytes, payload) FROM "d.t" ORDER BY origin, part`)
	mustSucceed(t, err)
	joined := map[string]string{}
	for _, row := range rows {
		joined[row[0].Text()] += row[1].Text()
	}
	for origin, want := range payloads {
		if got, ok := joined[origin]; !ok || got != want {
			t.Errorf("the %s payload came back as %d other bytes", origin, len(got))
		}
	}
	wantQuery(t, services, `SELECT origin FROM "d.t" WHERE payload_bytes IS NOT NULL ORDER BY 1`, "binary", "large")
}

func BenchmarkBigQuery(b *testing.B) {
	schema := record.Schema{Keys: sumByKey.Keys, Measures: []record.Column{{Name: "n", Kind: record.Int}, {Name: "mean", Kind: record.Float}}}
	services := startServices(b, emulate.Options{Lean: true, Discard: true})
	mustSucceed(b, testTable.Prepare(b.Context(), schema))
	for _, size := range []int64{1, 100_000} {
		b.Run(fmt.Sprint(size, " rows a bundle"), func(b *testing.B) {
			var batch record.Batch
			for i := range size {
				row := sumRow(1_750_000_000, 1_750_000_060, fmt.Sprint("sensor-", i), i, i)
				row.Values = append(row.Values, record.FloatValue(float64(i)/7))
				batch.Rows = schema.AppendRow(batch.Rows, &row)
			}
			fn, before := setUpBigQuery(b, &bigQueryFn{Table: testTable, Schema: schema}), services.Appended()
			for b.Loop() {
				_, err := runBundle(b.Context(), fn, batch)
				mustSucceed(b, err)
			}
			b.ReportMetric(float64(services.Appended()-before)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
