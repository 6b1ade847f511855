package console

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mullion/mullion/internal/command/look"
)

//go:embed page
var pageFiles embed.FS

const (
	sendEvery = time.Second
	// A page that takes no snapshot for so long is cut off. It connects again by itself.
	sendPatience = 10 * time.Second
	mostPages    = 16
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// LoopbackAddress returns the address to listen at for one that a user gave, which must be on this machine.
func LoopbackAddress(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("%q is not an address; write one such as :8080", address)
	}
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if !isLoopback(host) {
		return "", fmt.Errorf("the console shows payloads, so it listens on loopback only, and not on %q; write :%s, "+
			"and reach it from elsewhere with ssh -L or kubectl port-forward", host, cmp.Or(port, "8080"))
	}
	return net.JoinHostPort(host, port), nil
}

// isLoopback looks no name up, since whoever owns a name can point it at this machine.
func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Serve answers requests until stop is called. After End, that first gives open pages a moment to hear of it.
func (c *Console) Serve(listener net.Listener) (stop func()) {
	server := &http.Server{Handler: c.handler(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It returns only when stopped.
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx) // Whatever is left is closed next.
		_ = server.Close()
	}
}

func (c *Console) handler() http.Handler {
	files, _ := fs.Sub(pageFiles, "page") // The name is valid.
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(files))
	routes.HandleFunc("GET /look.css", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/css; charset=utf-8")
		_, _ = io.WriteString(w, string(look.CSS)) // Only a browser that has gone fails to take it.
	})
	pages := make(chan struct{}, mostPages)
	routes.HandleFunc("GET /snapshots", func(w http.ResponseWriter, r *http.Request) {
		select {
		case pages <- struct{}{}:
			c.sendSnapshots(w, r)
			<-pages
		default:
			http.Error(w, fmt.Sprintf("%d pages are open already", mostPages), http.StatusServiceUnavailable)
		}
	})
	return guard(routes)
}

// guard keeps the pages of other sites from reading this one. Any port will do, since a tunnel may have another.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "the console answers only at localhost or a loopback address", http.StatusForbidden)
			return
		}
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// sendSnapshots sends server-sent events until the page goes, or has the last snapshot.
func (c *Console) sendSnapshots(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	ticker := time.NewTicker(sendEvery)
	defer ticker.Stop()
	for r.Method == http.MethodGet {
		if err := send(w, c.snapshot()); err != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-c.ended:
			_ = send(w, c.last) // Nothing follows either way.
			return
		case <-ticker.C:
		}
	}
}

func send(w http.ResponseWriter, s snapshot) error {
	encoded, err := json.Marshal(s, jsontext.AllowInvalidUTF8(true)) // Unlike encoding/json, it writes nil as [].
	if err != nil {
		return err
	}
	control := http.NewResponseController(w)
	if err := control.SetWriteDeadline(time.Now().Add(sendPatience)); err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, "data: %s\n\n", encoded); err != nil {
		return err
	}
	return control.Flush()
}
