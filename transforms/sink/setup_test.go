package sink

import (
	"context"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/google/go-cmp/cmp"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/transforms/record"
)

var (
	sumByKey = record.Schema{
		Keys:     []record.Column{{Name: "k", Kind: record.String}},
		Measures: []record.Column{{Name: "total", Kind: record.Int}},
	}
	sumBySession = record.Schema{Keys: sumByKey.Keys, Measures: sumByKey.Measures, Sessions: true}
	testTable    = Table{Project: "my-project", Dataset: "d", Name: "t", Run: "a"}
)

func startServices(t testing.TB, options emulate.Options) *emulate.Services {
	t.Helper()
	services, err := emulate.Start(options)
	mustSucceed(t, err)
	t.Cleanup(services.Close)
	for _, setting := range services.Env() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	return services
}

// preparedServices starts the stand-ins with testTable ready for schema.
func preparedServices(t testing.TB, schema record.Schema) *emulate.Services {
	t.Helper()
	services := startServices(t, emulate.Options{Lean: true})
	mustSucceed(t, testTable.Prepare(t.Context(), schema))
	return services
}

func mustSucceed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustFail(t testing.TB, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "\n") {
			t.Fatalf("got error %v, want one line with %q", err, phrase)
		}
	}
}

// sumRow is a row of sumByKey, with its bounds in seconds.
func sumRow(start, end int64, key string, total, events int64) record.Row {
	return record.Row{
		Start: start * 1000, End: end * 1000, Events: events, Values: []record.Value{record.StringValue(key), record.IntValue(total)},
	}
}

func batchOfRows(schema record.Schema, rows ...record.Row) (batch record.Batch) {
	for _, row := range rows {
		batch.Rows = schema.AppendRow(batch.Rows, &row)
	}
	return batch
}

type bundleFn interface {
	ProcessElement(context.Context, beam.EventTime, record.Batch, func(beam.EventTime, record.Batch)) error
	FinishBundle(context.Context, func(beam.EventTime, record.Batch)) error
}

// runBundle does what a runner does with one bundle.
func runBundle(ctx context.Context, fn bundleFn, batches ...record.Batch) (passed []record.Batch, err error) {
	emit := func(_ beam.EventTime, batch record.Batch) { passed = append(passed, batch) }
	for _, batch := range batches {
		if err := fn.ProcessElement(ctx, 0, batch, emit); err != nil {
			return passed, err
		}
	}
	err = fn.FinishBundle(ctx, emit)
	return passed, err
}

func setUpBigQuery(t testing.TB, fn *bigQueryFn) *bigQueryFn {
	fn.Setup()
	t.Cleanup(fn.Teardown)
	return fn
}

func appendRows(t testing.TB, table Table, schema record.Schema, rows ...record.Row) record.Batch {
	t.Helper()
	passed, err := runBundle(t.Context(), setUpBigQuery(t, &bigQueryFn{Table: table, Schema: schema}), batchOfRows(schema, rows...))
	mustSucceed(t, err)
	return passed[0]
}

// wantQuery compares a query's rows, each as its cells joined by spaces.
func wantQuery(t testing.TB, services *emulate.Services, query string, want ...string) {
	t.Helper()
	_, rows, err := services.Query(query)
	mustSucceed(t, err)
	var got []string
	for _, row := range rows {
		var cells []string
		for _, v := range row {
			if v.IsNull() {
				v = record.StringValue("NULL")
			}
			cells = append(cells, v.String())
		}
		got = append(got, strings.Join(cells, " "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", query, diff)
	}
}

// viewRows lists the view of sumByKey as start, end, key, total and _partial.
const viewRows = `SELECT unixepoch(window_start), unixepoch(window_end), k, total, _partial FROM "d.t" ORDER BY 1, 2, 3`
