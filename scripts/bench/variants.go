package main

import (
	"fmt"
	"time"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// clicksVariant returns a copy of clicks, in which the functions below each change one thing.
func clicksVariant(name string) workload {
	w := clicks.workload
	w.name = name
	w.flink = nil
	return w
}

func csvClicks() workload {
	w := clicksVariant("csv")
	w.input.file = "clicks.csv"
	w.input.header = "ts,user,page,country,bytes,ok\n"
	w.input.generator = pageViews("%s,user-%d,/p/%d,%s,%d,%t", clickUsers)
	w.duckDB = fixedSummarySQL(clickWindow, `SELECT epoch_ms(ts) t, "user" k, bytes v
		FROM read_csv($input, header = true, types = {ts: 'TIMESTAMP', "user": 'VARCHAR', bytes: 'DOUBLE'})`)
	return w
}

func gzipClicks() workload {
	w := clicksVariant("gzip")
	w.input.file = "clicks.jsonl.gz"
	return w
}

// wideClicks has 30 fields, with the key and the value last.
func wideClicks() workload {
	const filler = `,"text_%[1]d":"/some/path/%%[3]d?in=%%[4]s","number_%[1]d":%%[5]d,"flag_%[1]d":%%[6]t`
	format := `{"ts":"%[1]s"`
	for i := range 9 {
		format += fmt.Sprintf(filler, i)
	}
	format += `,"user":"user-%[2]d","bytes":%[5]d}`

	w := clicksVariant("wide")
	w.input.file = "wide.jsonl"
	w.input.generator = pageViews(format, clickUsers)
	w.percent = 20
	return w
}

func nestedClicks() workload {
	const format = `{"ts":"%s","request":{"client":{"user":"user-%d"},"page":"/p/%d","tags":["web","%s"]},` +
		`"response":{"bytes":%d,"ok":%t}}`
	w := clicksVariant("nested")
	w.input.file = "nested.jsonl"
	w.input.generator = pageViews(format, clickUsers)
	w.job = summaryJob(windows.Fixed(clickWindow), "request.client.user", "response.bytes")
	w.duckDB = fixedSummarySQL(clickWindow, `SELECT epoch_ms(ts) t, request.client."user" k, response.bytes v
		FROM read_ndjson($input, columns = {
			ts: 'TIMESTAMP', request: 'STRUCT(client STRUCT("user" VARCHAR))', response: 'STRUCT(bytes DOUBLE)'})`)
	return w
}

func shuffledClicks() workload {
	w := clicksVariant("shuffled")
	w.input.file = "shuffled.jsonl"
	w.input.shuffled = true
	return w
}

func millionKeys() workload {
	w := clicksVariant("million-keys")
	w.input.file = "million.jsonl"
	w.input.generator = pageViews(pageViewLine, uniform(1_000_000))
	w.job.Window = windows.Fixed(time.Hour)
	w.duckDB = fixedSummarySQL(time.Hour, summaryEventsSQL("user", "bytes"))
	return w
}

func hotKey() workload {
	w := clicksVariant("hot-key")
	w.input.file = "hot.jsonl"
	w.input.generator = pageViews(pageViewLine, uniform(1))
	return w
}

func compoundKey() workload {
	const events = `SELECT epoch_ms(ts) t, page k, country k2, bytes v
		FROM read_ndjson($input, columns = {ts: 'TIMESTAMP', page: 'VARCHAR', country: 'VARCHAR', bytes: 'DOUBLE'})`
	w := clicksVariant("compound-key")
	w.job.GroupBy = []spec.Column{{Name: "k", Expr: "page"}, {Name: "k2", Expr: "country"}}
	w.duckDB = fixedSummarySQL(clickWindow, events, "k2")
	return w
}

func filteredClicks() workload {
	w := clicksVariant("filter")
	w.job.Where = `ok && country == "US"`
	w.duckDB = fixedSummarySQL(clickWindow, `SELECT epoch_ms(ts) t, "user" k, bytes v
		FROM read_ndjson($input, columns = {
			ts: 'TIMESTAMP', "user": 'VARCHAR', bytes: 'DOUBLE', ok: 'BOOLEAN', country: 'VARCHAR'})
		WHERE ok AND country = 'US'`)
	return w
}

func sketchedClicks() workload {
	const events = `SELECT epoch_ms(ts) t, country k, bytes v, "user" u
		FROM read_ndjson($input, columns = {ts: 'TIMESTAMP', country: 'VARCHAR', bytes: 'DOUBLE', "user": 'VARCHAR'})`
	w := clicksVariant("sketches")
	w.job = summaryJob(windows.Fixed(clickWindow), "country", "bytes")
	w.job.Measures = append(w.job.Measures,
		spec.Column{Name: "users", Expr: "approx_distinct(user)"},
		spec.Column{Name: "p95", Expr: "quantile(bytes, 0.95)"},
	)
	w.duckDB = fixedSummarySQL(clickWindow, events, "approx_count_distinct(u) users", "approx_quantile(v, 0.95) p95")
	w.sketches = []string{"users", "p95"}
	w.exactDuckDB = fixedSummarySQL(clickWindow, events, "count(DISTINCT u) users", "quantile_cont(v, 0.95) p95")
	return w
}

// smallClicks measures start-up.
func smallClicks() workload {
	w := clicksVariant("small")
	w.maxEvents = 1000
	return w
}
