package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/mullion/mullion/transforms/windows"
)

// mainWorkload is one of the four that most commands measure, with what those other than files need of it.
type mainWorkload struct {
	workload
	// Features use these fields: the measured one, a text, and an integer if there is one.
	valueField, textField, intField string
	// step is how often a window starts. It is zero for sessions.
	step time.Duration
	// A stock Beam pipeline uses stockWindow, and is so slow that it reads only stockPercent of -events.
	stockWindow  *window.Fn
	stockPercent int
}

var mainWorkloads = []mainWorkload{clicks, sensors, ticks, visits}

func (w mainWorkload) hasSessions() bool { return w.job.Window.Type == windows.TypeSession }

const clickWindow = 5 * time.Minute

var clicks = mainWorkload{
	workload: workload{
		name:    "clicks",
		input:   input{file: "clicks.jsonl", span: time.Hour, generator: pageViews(pageViewLine, clickUsers)},
		percent: 100,
		job:     summaryJob(windows.Fixed(clickWindow), "user", "bytes"),
		duckDB:  fixedSummarySQL(clickWindow, summaryEventsSQL("user", "bytes")),
		flink:   flinkSummarySQL("TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '5' MINUTE)", "user", "bytes"),
		floats:  []string{"mean"},
	},
	valueField:   "bytes",
	textField:    "page",
	intField:     "bytes",
	step:         clickWindow,
	stockWindow:  window.NewFixedWindows(clickWindow),
	stockPercent: 20,
}

var sensors = mainWorkload{
	workload: workload{
		name:    "sensors",
		input:   input{file: "sensors.jsonl", span: 20 * time.Minute, generator: sensorReadings},
		percent: 100,
		job:     summaryJob(windows.Sliding(30*time.Second, 10*time.Second), "sensor", "temp"),
		duckDB:  slidingSummarySQL(30*time.Second, 10*time.Second, summaryEventsSQL("sensor", "temp")),
		flink: flinkSummarySQL(
			"HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '30' SECOND)", "sensor", "temp"),
		floats: []string{"mean"},
	},
	valueField:   "temp",
	textField:    "site",
	step:         10 * time.Second,
	stockWindow:  window.NewSlidingWindows(10*time.Second, 30*time.Second),
	stockPercent: 20,
}

var ticks = mainWorkload{
	workload: workload{
		name:    "ticks",
		input:   input{file: "ticks.jsonl", span: time.Hour, generator: trades},
		percent: 100,
		job:     summaryJob(windows.Sliding(5*time.Minute, 10*time.Second), "symbol", "price"),
		duckDB:  slidingSummarySQL(5*time.Minute, 10*time.Second, summaryEventsSQL("symbol", "price")),
		flink: flinkSummarySQL(
			"HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '5' MINUTE)", "symbol", "price"),
		floats: []string{"mean"},
	},
	valueField:   "price",
	textField:    "venue",
	intField:     "size",
	step:         10 * time.Second,
	stockWindow:  window.NewSlidingWindows(10*time.Second, 5*time.Minute),
	stockPercent: 1,
}

var visits = mainWorkload{
	workload: workload{
		name:    "visits",
		input:   input{file: "visits.jsonl", span: 24 * time.Hour, generator: pageViews(pageViewLine, crowd)},
		percent: 100,
		job:     summaryJob(windows.Sessions(30*time.Minute), "user", "bytes"),
		duckDB:  sessionSummarySQL(30*time.Minute, summaryEventsSQL("user", "bytes")),
		flink: flinkSummarySQL(
			"SESSION(TABLE events PARTITION BY `user`, DESCRIPTOR(ts), INTERVAL '30' MINUTE)", "user", "bytes"),
		floats: []string{"mean"},
	},
	valueField:   "bytes",
	textField:    "page",
	intField:     "bytes",
	stockWindow:  window.NewSessions(30 * time.Minute),
	stockPercent: 1,
}

const (
	utcMillis    = "2006-01-02T15:04:05.000Z"
	pageViewLine = `{"ts":"%s","user":"user-%d","page":"/p/%d","country":"%s","bytes":%d,"ok":%t}`
)

var clickUsers = zipf(100_000)

// pageViews takes a format with the verbs of pageViewLine.
func pageViews(format string, users distribution) func(*rand.Rand) appendEvent {
	return func(r *rand.Rand) appendEvent {
		nextUser := users(r)
		return func(line []byte, at time.Time) []byte {
			user := nextUser()
			page := r.IntN(5000)
			country := pick(r, countries)
			size := r.IntN(90_000)
			ok := chance(r, 0.98)
			return fmt.Appendf(line, format, at.Format(utcMillis), user, page, country, size, ok)
		}
	}
}

func sensorReadings(r *rand.Rand) appendEvent {
	const format = `{"ts":"%s","sensor":"sensor-%d","temp":%.2f,"humidity":%.1f,"site":"%s"}`
	return func(line []byte, at time.Time) []byte {
		sensor := r.IntN(1000)
		temperature := r.NormFloat64()*4 + 22
		humidity := r.Float64() * 100
		site := pick(r, countries)
		return fmt.Appendf(line, format, at.Format(utcMillis), sensor, temperature, humidity, site)
	}
}

func trades(r *rand.Rand) appendEvent {
	const format = `{"ts":"%s","symbol":"SYM%d","price":%.2f,"size":%d,"venue":"%s"}`
	return func(line []byte, at time.Time) []byte {
		symbol := r.IntN(500)
		price := r.NormFloat64()*10 + 100
		size := r.IntN(1000) + 1
		venue := pick(r, countries)
		return fmt.Appendf(line, format, at.Format(utcMillis), symbol, price, size, venue)
	}
}
