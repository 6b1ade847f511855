package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// A summary is the count, mean, min and max of one value for each key and window. Here it is in each language.

func summaryJob(window windows.Window, key, value string) spec.Aggregation {
	return spec.Aggregation{
		Time:    spec.Time{Field: "ts"},
		Window:  window,
		GroupBy: []spec.Column{{Name: "k", Expr: key}},
		Measures: []spec.Column{
			{Name: "n", Expr: "count()"},
			{Name: "mean", Expr: "mean(" + value + ")"},
			{Name: "lo", Expr: "min(" + value + ")"},
			{Name: "hi", Expr: "max(" + value + ")"},
		},
	}
}

// summaryEventsSQL reads what the queries below take: milliseconds t, a key k and a value v.
// Naming only those fields, with their types, is DuckDB's fastest way.
func summaryEventsSQL(key, value string) string {
	const query = `SELECT epoch_ms(ts) t, "%[1]s" k, "%[2]s" v
		FROM read_ndjson($input, columns = {ts: 'TIMESTAMP', "%[1]s": 'VARCHAR', "%[2]s": 'DOUBLE'})`
	return fmt.Sprintf(query, key, value)
}

// fixedSummarySQL also gives any extra keys and measures.
func fixedSummarySQL(size time.Duration, events string, extra ...string) string {
	const query = `
		SELECT epoch_ms(t - t %% %[1]d) window_start, epoch_ms(t - t %% %[1]d + %[1]d) window_end,
			%[2]s
		FROM (%[3]s)
		GROUP BY ALL`
	columns := append([]string{"k, count(*) n, avg(v) mean, min(v) lo, max(v) hi"}, extra...)
	return fmt.Sprintf(query, size.Milliseconds(), strings.Join(columns, ", "), events)
}

// slidingSummarySQL adds each event once, to a slice, and then the slices to their windows.
func slidingSummarySQL(size, every time.Duration, events string) string {
	const query = `
		WITH slices AS (
			SELECT t - t %% %[2]d slice, k, count(*) n, sum(v) total, min(v) lo, max(v) hi
			FROM (%[3]s)
			GROUP BY ALL)
		SELECT epoch_ms(slice - back) window_start, epoch_ms(slice - back + %[1]d) window_end,
			k, sum(n) n, sum(total) / sum(n) mean, min(lo) lo, max(hi) hi
		FROM slices CROSS JOIN range(0, %[1]d, %[2]d) steps(back)
		GROUP BY ALL`
	return fmt.Sprintf(query, size.Milliseconds(), every.Milliseconds(), events)
}

func sessionSummarySQL(gap time.Duration, events string) string {
	const query = `
		WITH paired AS (
			SELECT k, t, v, lag(t) OVER (PARTITION BY k ORDER BY t) previous
			FROM (%[2]s)),
		numbered AS (
			SELECT k, t, v, count(*) FILTER (t - previous >= %[1]d) OVER (PARTITION BY k ORDER BY t) visit
			FROM paired)
		SELECT epoch_ms(min(t)) window_start, epoch_ms(max(t) + %[1]d) window_end,
			k, count(*) n, avg(v) mean, min(v) lo, max(v) hi
		FROM numbered
		GROUP BY k, visit`
	return fmt.Sprintf(query, gap.Milliseconds(), events)
}

// flinkSummarySQL takes a call of a window function on the table events.
func flinkSummarySQL(window, key, value string) []string {
	const (
		format = "'connector' = 'filesystem', 'format' = 'json', 'json.timestamp-format.standard' = 'ISO-8601'"
		source = `CREATE TABLE events (
			ts TIMESTAMP_LTZ(3), %s STRING, %s DOUBLE, WATERMARK FOR ts AS ts - INTERVAL '3' SECOND
		) WITH (%s, 'path' = $input)`
		sink = `CREATE TABLE results (
			window_start TIMESTAMP(3), window_end TIMESTAMP(3), k STRING, n BIGINT, mean DOUBLE, lo DOUBLE, hi DOUBLE
		) WITH (%s, 'path' = $output)`
		insert = `INSERT INTO results
			SELECT window_start, window_end, %[1]s, COUNT(*), AVG(%[2]s), MIN(%[2]s), MAX(%[2]s)
			FROM TABLE(%[3]s)
			GROUP BY %[1]s, window_start, window_end`
	)
	key = "`" + key + "`"
	value = "`" + value + "`"
	return []string{
		fmt.Sprintf(source, key, value, format),
		fmt.Sprintf(sink, format),
		fmt.Sprintf(insert, key, value, window),
	}
}
