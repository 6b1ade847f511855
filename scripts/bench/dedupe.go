package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// dedupe is metered usage from publishers that retry, so that some events come twice.
var dedupe = workload{
	name:    "dedupe",
	input:   input{file: "usage.jsonl", span: time.Hour, generator: usageEvents},
	percent: 60,
	job: spec.Aggregation{
		Time:    spec.Time{Field: "ts"},
		Window:  windows.Fixed(5 * time.Minute),
		Fields:  map[string]string{"units": "int"},
		Dedupe:  spec.Dedupe{Field: "event_id"},
		GroupBy: []spec.Column{{Name: "account", Expr: "account"}},
		Measures: []spec.Column{
			{Name: "calls", Expr: "count()"},
			{Name: "total_units", Expr: "sum(units)"},
		},
	},
	// A repeat is an exact copy, so DuckDB is spared the rules about which came first and how far apart they are.
	duckDB: `
		WITH events AS (
			SELECT DISTINCT event_id, epoch_ms(ts) // 300000 slot, account, units
			FROM read_ndjson($input, columns = {
				event_id: 'VARCHAR', ts: 'TIMESTAMP', account: 'VARCHAR', units: 'BIGINT'}))
		SELECT epoch_ms(slot * 300000) window_start, epoch_ms((slot + 1) * 300000) window_end, account,
			count(*) calls, sum(units) total_units
		FROM events
		GROUP BY slot, account`,
}

var usageMeters = []string{"api_calls", "storage_reads", "storage_writes", "egress_kb", "tokens"}

// usageEvents makes 3% of its events repeats of one of the last 20,000.
func usageEvents(r *rand.Rand) appendEvent {
	const (
		remembered = 20_000
		format     = `{"event_id":"%s","ts":"%s","account":"acct_%05d","meter":"%s","units":%d}`
	)
	nextAccount := zipf(10_000)(r)
	recent := make([]string, remembered)
	written := 0
	return func(line []byte, at time.Time) []byte {
		if written > 0 && chance(r, 0.03) {
			return append(line, pick(r, recent[:min(written, remembered)])...)
		}
		units := 1 + int(logNormal(r, 20))
		event := fmt.Sprintf(format, randomUUID(r), at.Format(utcMillis), nextAccount(), pick(r, usageMeters), units)
		recent[written%remembered] = event
		written++
		return append(line, event...)
	}
}
