package main

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// shape is a kind of input.
type shape struct {
	// file is the end of its file's name.
	file, header string
	span         time.Duration
	shuffled     bool
	// line is a format for the event's time and what draw gives.
	line string
	draw func(*rand.Rand) func() []any
}

const stamp = "2006-01-02T15:04:05.000Z"

var regions = []string{"US", "DE", "IN", "BR", "JP", "FR", "NG", "GB"}

func region(r *rand.Rand) string { return regions[r.IntN(len(regions))] }

// pageViews draws the fields of a page view, with users from a distribution.
func pageViews(users func(*rand.Rand) func() uint64) func(*rand.Rand) func() []any {
	return func(r *rand.Rand) func() []any {
		user := users(r)
		return func() []any { return []any{user(), r.IntN(5000), region(r), r.IntN(90_000), r.Float64() < 0.98} }
	}
}

func zipf(r *rand.Rand) func() uint64 { return rand.NewZipf(r, 1.2, 4, 100_000-1).Uint64 }

func uniform(n uint64) func(*rand.Rand) func() uint64 {
	return func(r *rand.Rand) func() uint64 { return func() uint64 { return r.Uint64N(n) } }
}

// crowd is 2,000 of 200,000 users, each of whom leaves after about 20 events.
func crowd(r *rand.Rand) func() uint64 {
	present := map[int]uint64{}
	return func() uint64 {
		seat := r.IntN(2000)
		if _, taken := present[seat]; !taken || r.Float64() < 0.05 {
			present[seat] = r.Uint64N(200_000)
		}
		return present[seat]
	}
}

const viewLine = `{"ts":"%s","user":"user-%d","page":"/p/%d","country":"%s","bytes":%d,"ok":%t}`

func views(file, line string, users func(*rand.Rand) func() uint64) shape {
	return shape{file: file, span: time.Hour, line: line, draw: pageViews(users)}
}

// wideLine has 30 fields, with the key and the value among the last.
func wideLine() string {
	line := `{"ts":"%[1]s"`
	for i := range 9 {
		line += fmt.Sprintf(`,"text_%[1]d":"/some/path/%%[3]d?in=%%[4]s","number_%[1]d":%%[5]d,"flag_%[1]d":%%[6]t`, i)
	}
	return line + `,"user":"user-%[2]d","bytes":%[5]d}`
}

// lines yields n events spread over the span, each with when it was sent. Its own time is up to 2 s earlier.
func (s shape) lines(n int) iter.Seq2[time.Time, []byte] {
	return func(yield func(time.Time, []byte) bool) {
		const disorder = 2 * time.Second
		r := rand.New(rand.NewPCG(1, 2))
		start, draw := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(disorder), s.draw(r)
		for i := range n {
			if s.shuffled {
				i = r.IntN(n)
			}
			sent := start.Add(time.Duration(float64(s.span) * float64(i) / float64(n)))
			at := sent.Add(-time.Duration(r.Int64N(int64(disorder))))
			if !yield(sent, fmt.Appendf(nil, s.line, append([]any{at.Format(stamp)}, draw()...)...)) {
				return
			}
		}
	}
}

// input returns a folder with n events in so many files, which it writes unless it has before.
func (s shape) input(n, parts int) (string, error) {
	folder := filepath.Join(*dir, fmt.Sprintf("%d-in-%d-%s", n, parts, s.file))
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	draft, err := os.MkdirTemp(scratch, "")
	next, stop := iter.Pull2(s.lines(n))
	defer stop()
	for part := 0; part < parts && err == nil; part++ {
		err = s.write(filepath.Join(draft, fmt.Sprint(part, "-", s.file)), (n+parts-1)/parts, next)
	}
	if err != nil {
		return "", err
	}
	return folder, os.Rename(draft, folder)
}

func (s shape) write(path string, n int, next func() (time.Time, []byte, bool)) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	to, finish := io.Writer(file), file.Sync // Or the disk would be busy during the first runs.
	if strings.HasSuffix(path, ".gz") {
		packer := gzip.NewWriter(file)
		to, finish = packer, packer.Close
	}
	w := bufio.NewWriterSize(to, 1<<20)
	_, _ = w.WriteString(s.header) // Flush returns the first error.
	for range n {
		if _, line, ok := next(); ok {
			_, _ = w.Write(append(line, '\n'))
		}
	}
	return errors.Join(w.Flush(), finish(), file.Close())
}

// workload is an input and what to compute from it.
type workload struct {
	name string
	shape
	// The window is size long and starts every so often, or is a session with a gap.
	size, every, gap time.Duration
	// key, key2 and value are field paths. label is another text field, and whole an integer one, if there is any.
	key, key2, value, label, whole string
	// filtered keeps the events that are ok and from the US, and sketches adds two measures.
	filtered, sketches bool
	// most limits the number of events, and a stock pipeline gets one in stockShare of them.
	most, stockShare int
}

var (
	clicks = workload{name: "clicks", shape: views("clicks.jsonl", viewLine, zipf), stockShare: 5,
		size: 5 * time.Minute, every: 5 * time.Minute, key: "user", value: "bytes", label: "page", whole: "bytes"}
	sensors = workload{name: "sensors", size: 30 * time.Second, every: 10 * time.Second, key: "sensor", value: "temp", label: "site", stockShare: 5,
		shape: shape{file: "sensors.jsonl", span: 20 * time.Minute, line: `{"ts":"%s","sensor":"sensor-%d","temp":%.2f,"humidity":%.1f,"site":"%s"}`,
			draw: func(r *rand.Rand) func() []any {
				return func() []any { return []any{r.IntN(1000), r.NormFloat64()*4 + 22, r.Float64() * 100, region(r)} }
			}}}
	ticks = workload{name: "ticks", size: 5 * time.Minute, every: 10 * time.Second, key: "symbol", value: "price", label: "venue", whole: "size", stockShare: 100,
		shape: shape{file: "ticks.jsonl", span: time.Hour, line: `{"ts":"%s","symbol":"SYM%d","price":%.2f,"size":%d,"venue":"%s"}`,
			draw: func(r *rand.Rand) func() []any {
				return func() []any { return []any{r.IntN(500), r.NormFloat64()*10 + 100, r.IntN(1000) + 1, region(r)} }
			}}}
	visits = workload{name: "visits", gap: 30 * time.Minute, key: "user", value: "bytes", label: "page", whole: "bytes", stockShare: 100,
		shape: shape{file: "visits.jsonl", span: 24 * time.Hour, line: viewLine, draw: pageViews(crowd)}}

	// four are the workloads on which the targets are set.
	four = []workload{clicks, sensors, ticks, visits}

	variants = []workload{
		clicks.with("csv", func(w *workload) {
			w.file, w.header, w.line = "clicks.csv", "ts,user,page,country,bytes,ok\n", "%s,user-%d,/p/%d,%s,%d,%t"
		}),
		clicks.with("gzip", func(w *workload) { w.file += ".gz" }),
		clicks.with("wide", func(w *workload) { w.file, w.line, w.most = "wide.jsonl", wideLine(), fullSize/5 }),
		clicks.with("nested", func(w *workload) {
			w.file, w.key, w.value = "nested.jsonl", "request.client.user", "response.bytes"
			w.line = `{"ts":"%s","request":{"client":{"user":"user-%d"},"page":"/p/%d","tags":["web","%s"]},"response":{"bytes":%d,"ok":%t}}`
		}),
		clicks.with("shuffled", func(w *workload) { w.file, w.shuffled = "shuffled.jsonl", true }),
		clicks.with("million-keys", func(w *workload) {
			w.shape, w.size, w.every = views("million.jsonl", viewLine, uniform(1_000_000)), time.Hour, time.Hour
		}),
		clicks.with("hot-key", func(w *workload) { w.shape = views("hot.jsonl", viewLine, uniform(1)) }),
		clicks.with("compound-key", func(w *workload) { w.key, w.key2 = "page", "country" }),
		clicks.with("filter", func(w *workload) { w.filtered = true }),
		clicks.with("sketches", func(w *workload) { w.key, w.sketches = "country", true }),
		clicks.with("small", func(w *workload) { w.most = 1000 }),
	}
)

func (w workload) with(name string, change func(*workload)) workload {
	w.name = name
	change(&w)
	return w
}

// path returns the file that holds n of the workload's events.
func (w workload) path(n int) (string, error) {
	folder, err := w.input(n, 1)
	return filepath.Join(folder, "0-"+w.file), err
}

func (w workload) aggregation() spec.Aggregation {
	a := spec.Aggregation{Time: spec.Time{Field: "ts"}, Window: windows.Sliding(w.size, w.every), GroupBy: []spec.Column{{Name: "k", Expr: w.key}}}
	if w.gap > 0 {
		a.Window = windows.Sessions(w.gap)
	} else if w.size == w.every {
		a.Window = windows.Fixed(w.size)
	}
	a.Measures = []spec.Column{
		{Name: "n", Expr: "count()"}, {Name: "mean", Expr: "mean(" + w.value + ")"},
		{Name: "lo", Expr: "min(" + w.value + ")"}, {Name: "hi", Expr: "max(" + w.value + ")"},
	}
	if w.key2 != "" {
		a.GroupBy = append(a.GroupBy, spec.Column{Name: "k2", Expr: w.key2})
	}
	if w.filtered {
		a.Where = `ok && country == "US"`
	}
	if w.sketches {
		a.Measures = append(a.Measures, spec.Column{Name: "users", Expr: "approx_distinct(user)"}, spec.Column{Name: "p95", Expr: "quantile(bytes, 0.95)"})
	}
	return a
}

// writeJob writes a job file, as JSON, and returns its path.
func writeJob(name string, a spec.Aggregation, input, output string) (string, error) {
	byName := func(columns []spec.Column) map[string]string {
		named := map[string]string{}
		for _, column := range columns {
			named[column.Name] = column.Expr
		}
		return named
	}
	path := filepath.Join(scratch, name+".yaml")
	text, err := json.Marshal(struct {
		spec.Aggregation
		GroupBy  map[string]string `json:"group_by"`
		Measures map[string]string `json:"measures"`
		Input    string            `json:"input"`
		Output   string            `json:"output"`
		Rejected string            `json:"rejected"`
	}{a, byName(a.GroupBy), byName(a.Measures), input, output, rejectsFile(name)})
	return path, errors.Join(err, os.WriteFile(path, text, 0o600))
}

func rejectsFile(job string) string { return filepath.Join(scratch, job+".rejected.jsonl") }
