package cli

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mullion/mullion/pipelines"
)

// unhealthyAfter is how long a stream may wait for Pub/Sub or a sink before /healthz fails.
const unhealthyAfter = 30 * time.Second

func serveMetrics(address, job string, monitor *pipelines.Monitor) (stop func(), err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, usageError{fmt.Errorf("--metrics takes an address such as :9090 or 0.0.0.0:9090, not %q", address)}
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("cannot serve metrics: %w", err)
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	prometheus.WrapRegistererWith(prometheus.Labels{"name": job}, registry).MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		collect(out, monitor.Status())
	}))
	routes := http.NewServeMux()
	routes.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) {
		if stalled := monitor.Status().Stalled; stalled > unhealthyAfter {
			http.Error(w, fmt.Sprintf("waiting for Pub/Sub or a sink for %s", stalled.Round(time.Second)), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // It returns only when stopped.
	fmt.Fprintf(os.Stderr, "metrics at http://%s/metrics\n", listener.Addr())
	return func() { _ = server.Close() }, nil
}

func collect(out chan<- prometheus.Metric, s pipelines.Status) {
	send := func(name, help string, kind prometheus.ValueType, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("mullion_"+name, help, nil, labels), kind, value)
	}
	for name, n := range s.All() {
		if name != "rows" && name != "refused" {
			send("events_total", "Events read, by what became of them.", prometheus.CounterValue, float64(n), prometheus.Labels{"outcome": name})
		}
	}
	lag := 0.0
	if !s.Watermark.IsZero() {
		lag = time.Since(s.Watermark).Seconds()
	}
	send("rows_total", "Rows given to the sinks, revisions included.", prometheus.CounterValue, float64(s.Rows), nil)
	send("rows_refused_total", "Rows that a sink would not take.", prometheus.CounterValue, float64(s.Refused), nil)
	send("watermark_lag_seconds", "How far the watermark is behind the clock.", prometheus.GaugeValue, lag, nil)
	send("open_windows", "Open windows, counted for each key.", prometheus.GaugeValue, float64(s.Open), nil)
	send("stalled_seconds", "Time since Pub/Sub and the sinks last both answered.", prometheus.GaugeValue, s.Stalled.Seconds(), nil)
}
