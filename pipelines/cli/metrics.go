package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/transforms/record"
)

func serveMetrics(address string, reports reporter) (stop func(), err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, usageError{fmt.Errorf("--metrics takes an address such as :9090 or 0.0.0.0:9090, not %q", address)}
	}
	listener, err := listen("metrics", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	ours := prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collect(out, reports.monitor.Status()) })
	prometheus.WrapRegistererWith(prometheus.Labels{"name": reports.job.Name}, registry).MustRegister(ours)
	routes := http.NewServeMux()
	routes.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) {
		if run := reports.now(); !run.Healthy {
			http.Error(w, term.Message(run.Wait()), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // It returns only when stopped.
	url := fmt.Sprintf("http://%s/metrics", listener.Addr())
	say(slog.LevelInfo, "metrics at "+url, slog.String("url", url))
	return func() { _ = server.Close() }, nil
}

func listen(what, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve %s: %w; choose another port, or :0 for a free one", what, err)
	}
	return listener, nil
}

func collect(out chan<- prometheus.Metric, s pipelines.Status) {
	job := series{out: out}
	job.counter("rejects_total",
		"Rejects that were stored. An event that several aggregations reject is one.", s.Rejected)
	job.gauge("stalled_seconds", "Time since Pub/Sub and the sinks last both answered.", s.Stalled.Seconds())
	job.gauge("retiring_definitions", "Earlier definitions that have windows to finish.", float64(stillRetiring(s)))
	for _, d := range s.Retiring {
		job.with("definition", d.Label).retiring(d)
	}
	for _, a := range s.Aggregations {
		if hasNames(s) {
			job.with("aggregation", a.Name).aggregation(a)
		} else {
			a.Tally, a.Open = s.Tally, s.Open // These include any aggregation that was removed, and is retiring.
			job.aggregation(a)
		}
	}
}

// series sends metrics that have some labels.
type series struct {
	out    chan<- prometheus.Metric
	labels prometheus.Labels
}

func (s series) with(label, value string) series {
	labels := prometheus.Labels{label: value}
	maps.Copy(labels, s.labels)
	return series{s.out, labels}
}

func (s series) aggregation(a pipelines.AggregationStatus) {
	for name, n := range a.All() {
		if !slices.Contains([]string{"rows", "refused", "unmatched"}, name) {
			s.with("outcome", name).counter("events_total", "Events read, by what became of them.", n)
		}
	}
	s.counter("events_unmatched_total", "Events for which a lookup had no row.", a.Unmatched)
	s.counter("rows_total", "Rows given to the sinks, revisions included.", a.Rows)
	s.counter("rows_refused_total", "Rows that a sink would not take.", a.Refused)
	s.counter("corrections_total", "Rows that stragglers added, changed or withdrew.", a.Corrections)
	s.gauge("watermark_lag_seconds", "How far the watermark is behind the clock.", lag(a.Watermark).Seconds())
	s.gauge("open_windows", "Open windows, counted for each key.", float64(a.Open))
}

// retiring has a metric of its own, since its events are in events_total already.
func (s series) retiring(d pipelines.RetiringStatus) {
	const name, help = "retiring_events_total", "Events that an earlier definition took, by what became of them."
	s.with("outcome", "counted").counter(name, help, d.Counted)
	s.with("outcome", record.Late).counter(name, help, d.Late)
	s.with("outcome", record.Malformed).counter(name, help, d.Malformed)
}

func (s series) counter(name, help string, n int64) {
	s.send(name, help, prometheus.CounterValue, float64(n))
}

func (s series) gauge(name, help string, value float64) {
	s.send(name, help, prometheus.GaugeValue, value)
}

func (s series) send(name, help string, kind prometheus.ValueType, value float64) {
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("mullion_"+name, help, nil, s.labels), kind, value)
}
