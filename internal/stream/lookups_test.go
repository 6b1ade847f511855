package stream_test

import (
	"path/filepath"
	"testing"

	"github.com/mullion/mullion/internal/oracle"
)

// The table changes after each crash, while stored messages are still coming again and their rows are unwritten.
func TestStoredEventKeepsTheValuesOfItsTable(t *testing.T) {
	g := oracle.Seed(1)
	job := minutely
	job.Table = g.Changed(t, &oracle.Table{Code: "k", Path: filepath.Join(t.TempDir(), "items.jsonl")})
	job.SecondKey = "item.kind"
	w := newWorld(t, g, as("plain", minutely), as("joined", job))
	w.pubsub.repeated = 0.5

	var all []oracle.Event
	want := job.NewStream()
	for range 8 {
		events := g.Events(job.Window, 100, 8)
		for i := range events {
			events[i].Time = w.now
			w.pubsub.publish(events[i], w.now, 0)
		}
		want.Add(events...)
		all = append(all, events...)
		w.slowSink = 0
		w.crashAt(w.now + 5*second)
		w.slowSink = 1
		w.crashAt(w.now + g.Int64N(minute))
		w.slowSink = 0
		want.Table = g.Changed(t, job.Table)
	}
	w.runUntil(w.now + 10*minute)
	w.wantNoRejects()
	w.wantRowsOf("joined", want.Rows())
	w.wantRowsOf("plain", minutely.Rows(all))
	if oracle.Diff(job.Rows(all), w.sinks["joined"].view()) == "" {
		t.Error("the changes of the table made no difference")
	}
}
