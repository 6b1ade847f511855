package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// ragged is structured logs written from hash maps: most fields are optional, and their order is arbitrary.
var ragged = workload{
	name:    "ragged",
	input:   input{file: "ragged.jsonl", span: time.Hour, generator: logRecords},
	percent: 60,
	job: spec.Aggregation{
		Time:    spec.Time{Field: "time"},
		Window:  windows.Fixed(time.Minute),
		GroupBy: []spec.Column{{Name: "service", Expr: "service"}, {Name: "region", Expr: "region"}},
		Measures: []spec.Column{
			{Name: "records", Expr: "count()"},
			{Name: "errors", Expr: "count_if(status >= 500)"},
			{Name: "mean_duration", Expr: "mean(duration_ms)"},
			{Name: "max_duration", Expr: "max(duration_ms)"},
		},
	},
	duckDB: `
		WITH events AS (
			SELECT epoch_ms("time") // 60000 slot, *
			FROM read_ndjson($input, columns = {
				"time": 'TIMESTAMP', service: 'VARCHAR', region: 'VARCHAR', status: 'INTEGER', duration_ms: 'DOUBLE'}))
		SELECT epoch_ms(slot * 60000) window_start, epoch_ms((slot + 1) * 60000) window_end, service, region,
			count(*) records, count(*) FILTER (status >= 500) errors,
			avg(duration_ms) mean_duration, max(duration_ms) max_duration
		FROM events
		GROUP BY slot, service, region`,
	floats: []string{"mean_duration"},
}

var (
	logTeams    = []string{"auth", "billing", "catalogue", "search", "notifications"}
	logLevels   = []string{"info", "info", "info", "info", "debug", "warn", "error"}
	logRegions  = []string{"us-east1", "us-west2", "europe-west1", "europe-north1", "asia-south1"}
	logMethods  = []string{"GET", "GET", "GET", "POST", "PUT", "DELETE"}
	logStatuses = []string{"200", "200", "200", "200", "200", "200", "201", "204", "304", "404", "500", "503"}
	logMessages = []string{"request completed", "cache miss", "retrying upstream call", "token refreshed", "done"}
)

// logField is in the given share of records. Its value is JSON.
type logField struct {
	name  string
	share float64
	value func(at time.Time) string
}

func logFields(r *rand.Rand) []logField {
	nextService := zipf(200)(r)
	service := func(time.Time) string {
		id := int(nextService())
		return fmt.Sprintf(`"%s-%d"`, logTeams[id%len(logTeams)], id)
	}
	duration := func(time.Time) string {
		if chance(r, 0.05) {
			return "null"
		}
		return strconv.FormatFloat(logNormal(r, 40), 'f', 2, 64)
	}
	oneOf := func(texts []string) func(time.Time) string {
		return func(time.Time) string { return `"` + pick(r, texts) + `"` }
	}
	below := func(n int) func(time.Time) string {
		return func(time.Time) string { return strconv.Itoa(r.IntN(n)) }
	}
	return []logField{
		{"time", 1, func(at time.Time) string { return `"` + at.Format(utcMillis) + `"` }},
		{"service", 1, service},
		{"level", 0.95, oneOf(logLevels)},
		{"region", 0.85, oneOf(logRegions)},
		{"duration_ms", 0.75, duration},
		{"status", 0.7, func(time.Time) string { return pick(r, logStatuses) }},
		{"message", 0.6, oneOf(logMessages)},
		{"method", 0.5, oneOf(logMethods)},
		{"trace_id", 0.4, func(time.Time) string { return fmt.Sprintf(`"%016x"`, r.Uint64()) }},
		{"user_id", 0.35, below(1_000_000)},
		{"cached", 0.2, func(time.Time) string { return strconv.FormatBool(chance(r, 0.8)) }},
		{"tags", 0.15, func(time.Time) string { return `["canary","` + pick(r, logTeams) + `"]` }},
		{"attempt", 0.1, below(5)},
		{"error", 0.05, func(time.Time) string { return `{"kind":"timeout","status":504,"retry":true}` }},
	}
}

func logRecords(r *rand.Rand) appendEvent {
	fields := logFields(r)
	swap := func(i, j int) { fields[i], fields[j] = fields[j], fields[i] }
	return func(line []byte, at time.Time) []byte {
		r.Shuffle(len(fields), swap)
		separator := byte('{')
		for _, field := range fields {
			if !chance(r, field.share) {
				continue
			}
			line = append(line, separator, '"')
			line = append(line, field.name...)
			line = append(line, '"', ':')
			line = append(line, field.value(at)...)
			separator = ','
		}
		return append(line, '}')
	}
}
