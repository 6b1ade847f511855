package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// formats are the workloads whose events are not one flat line each.
var formats = []workload{batchedClicks(), baskets, parquetClicks(), parquetBaskets()}

// batchedClicks has an array of ten events on each line.
func batchedClicks() workload {
	const perLine = 10
	w := clicksVariant("batched")
	w.percent = 100 / perLine
	w.input.file = "batched.jsonl"
	w.input.generator = func(r *rand.Rand) appendEvent {
		click := clicks.input.generator(r)
		return func(line []byte, at time.Time) []byte {
			for i := range perLine {
				line = append(line, "[,"[min(i, 1)])
				line = click(line, at)
			}
			return append(line, ']')
		}
	}
	w.duckDB = fixedSummarySQL(clickWindow, `SELECT epoch_ms(e.ts) t, e."user" k, e.bytes v FROM (
		SELECT unnest(batch) e FROM read_json($input, format = 'newline_delimited', records = false,
			columns = {batch: 'STRUCT(ts TIMESTAMP, "user" VARCHAR, bytes DOUBLE)[]'}))`)
	return w
}

const basketsSQL = `
	WITH items AS (SELECT epoch_ms(ts) // 900000 slot, country, unnest(items) item FROM %s)
	SELECT epoch_ms(slot * 900000) window_start, epoch_ms((slot + 1) * 900000) window_end, country, item.sku sku,
		sum(item.qty) units, sum(item.price * item.qty) revenue
	FROM items
	GROUP BY ALL`

// baskets is orders of one to seven items, each of which is an event.
var baskets = workload{
	name:    "unnest",
	input:   input{file: "baskets.jsonl", span: time.Hour, generator: basketLines},
	percent: 30,
	job: spec.Aggregation{
		Unnest:  []spec.Column{{Name: "item", Expr: "items"}},
		Time:    spec.Time{Field: "ts"},
		Window:  windows.Fixed(15 * time.Minute),
		Fields:  map[string]string{"item.qty": "int"},
		GroupBy: []spec.Column{{Name: "country", Expr: "country"}, {Name: "sku", Expr: "item.sku"}},
		Measures: []spec.Column{
			{Name: "units", Expr: "sum(item.qty)"},
			{Name: "revenue", Expr: "sum(item.price * item.qty)"},
		},
	},
	duckDB: fmt.Sprintf(basketsSQL, `read_ndjson($input, columns = {
		ts: 'TIMESTAMP', country: 'VARCHAR', items: 'STRUCT(sku VARCHAR, qty BIGINT, price DOUBLE)[]'})`),
	floats: []string{"revenue"},
}

func basketLines(r *rand.Rand) appendEvent {
	nextProduct := zipf(3000)(r)
	return func(line []byte, at time.Time) []byte {
		line = fmt.Appendf(line, `{"ts":"%s","order":%d,"country":"%s","items":`,
			at.Format(utcMillis), r.IntN(100_000_000), pick(r, countries))
		for i := range 1 + r.IntN(7) {
			product := int(nextProduct())
			line = append(line, "[,"[min(i, 1)])
			line = fmt.Appendf(line, `{"sku":"sku-%d","name":"%s","qty":%d,"price":%d.%02d}`,
				product, productKinds[product%len(productKinds)], 1+r.IntN(4), 3+product%200, product%100)
		}
		return append(line, `],"paid":true}`...)
	}
}

func parquetClicks() workload {
	w := clicksVariant("parquet")
	w.asParquet = true
	w.duckDB = fixedSummarySQL(clickWindow, `SELECT epoch_ms(ts) t, "user" k, bytes v FROM read_parquet($input)`)
	return w
}

func parquetBaskets() workload {
	w := baskets
	w.name = "parquet-unnest"
	w.asParquet = true
	w.duckDB = fmt.Sprintf(basketsSQL, "read_parquet($input)")
	return w
}

// toParquet returns a copy of a JSON Lines file, which DuckDB writes with its own defaults.
func toParquet(source string) (string, error) {
	const script = `COPY (SELECT * REPLACE (ts::TIMESTAMPTZ AS ts) FROM read_ndjson($input)) TO $output (FORMAT parquet)`
	return converted(source, "events.parquet", func(draft string) error {
		command := duckDBCommand(withPaths(script, source, draft))
		command.Env = append(os.Environ(), "TZ=UTC")
		_, err := timed(command)
		return err
	})
}
