package traces

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// labelled is a place whose traces a process on another machine can change.
type labelled interface {
	Place
	labels(context.Context) (map[string]string, error)
}

// Labels are free to read. A query is billed, so the pauses between those grow much longer.
const (
	firstLabelPause, lastLabelPause = 500 * time.Millisecond, 8 * time.Second // Under the default wait.
	firstQueryPause, lastQueryPause = 2 * time.Second, time.Hour
	// A stream gives way to another only while it is a newcomer, so one that keeps restarting cannot unseat the first.
	newcomerAge = time.Minute
	// lastLookTimeout keeps a stop quick.
	lastLookTimeout = 1500 * time.Millisecond
)

// Reader is a stream that has started.
type Reader struct {
	Run string
	// OwnsRows reports whether a _run is one of this job's.
	OwnsRows func(run string) bool
	// ExpectMissed is told the time before which another reader may have taken events, which may be yet to come.
	ExpectMissed func(before time.Time)
	// GiveWay must end the stream at once.
	GiveWay func(cause error)
}

// watcher looks for another stream that reads the subscription at the same time.
type watcher struct {
	*Trail
	Reader
	started time.Time
	// rivals are the runs whose traces have replaced this one's.
	rivals    []string
	hasWarned atomic.Bool
}

// Watch looks for any other stream that reads the subscription, until stop is called. Call it after Leave.
// A look that fails is tried again later, in silence.
func (t *Trail) Watch(ctx context.Context, reader Reader) (stop func()) {
	w := &watcher{Trail: t, Reader: reader, started: time.Now()}
	watching, cancel := context.WithCancel(ctx)
	lookAtLabels := func(ctx context.Context) { w.lookAtLabels(ctx, w.Run) }
	var group sync.WaitGroup
	group.Go(func() { repeat(watching, firstLabelPause, lastLabelPause, 1.1, lookAtLabels) })
	group.Go(func() { repeat(watching, firstQueryPause, lastQueryPause, 2, w.lookAtRows) })
	return func() {
		cancel()
		group.Wait()
		last, cancel := context.WithTimeout(ctx, lastLookTimeout)
		defer cancel()
		// It is too late to mark rows, so the next run must find a trace that is not its own.
		w.lookAtLabels(last, w.Run+"-ended")
		w.lookAtRows(last)
	}
}

func repeat(ctx context.Context, pause, longest time.Duration, growth float64, look func(context.Context)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		limited, cancel := context.WithTimeout(ctx, callTimeout)
		look(limited)
		cancel()
		pause = min(time.Duration(float64(pause)*growth), longest)
	}
}

// lookAtLabels finds a stream that has replaced this run's trace, and answers with a trace, so that the other finds
// this one too. A newcomer that gets such an answer gives way. One place is enough, and a subscription comes first.
func (w *watcher) lookAtLabels(ctx context.Context, answer string) {
	at := slices.IndexFunc(w.places, func(v *visit) bool {
		_, isLabelled := v.Place.(labelled)
		return isLabelled && v.isClaimed
	})
	if at < 0 {
		return
	}
	place := w.places[at].Place.(labelled)
	labels, _ := place.labels(ctx)
	other := labels[w.key]
	if other == "" || other == w.Run {
		return
	}
	isKnown := slices.Contains(w.rivals, other)
	if !isKnown {
		w.rivals = append(w.rivals, other)
		w.warn("another process (run %q) is reading the subscription %s too: %s", other, w.subscription, rivalHarm)
	}
	if strings.HasSuffix(other, dataflowMark) {
		w.giveWayTo("a job on Dataflow")
		return
	}
	isAnswer := isKnown || other == w.places[at].found[w.key]
	if isAnswer && time.Since(w.started) < newcomerAge {
		w.giveWayTo("another process")
		return
	}
	w.ExpectMissed(time.Now().Add(2 * lastLabelPause)) // By then the other has had its answer.
	_ = place.write(ctx, w.key, answer)                // The next look finds the same, and tries again.
}

func (w *watcher) giveWayTo(rival string) {
	w.GiveWay(fmt.Errorf("%s is reading the subscription %s, so this one has stopped; stop that first, "+
		"or give this one a subscription of its own", rival, w.subscription))
}

// lookAtRows finds, in the job's first log, a stream that leaves the labels alone: one on Dataflow, or of release 1.
// Rows do not name their subscription. So in a log that a job with another shares, only the last reader's count.
func (w *watcher) lookAtRows(ctx context.Context) {
	at := slices.IndexFunc(w.places, func(v *visit) bool {
		table, isTable := v.Place.(Table)
		return isTable && table.IsLog
	})
	if at < 0 || w.hasWarned.Load() {
		return
	}
	log := w.places[at].Place.(Table)
	runs, _ := log.streamsSince(ctx, w.started)
	runs = slices.DeleteFunc(runs, w.OwnsRows)
	if len(runs) == 0 {
		return
	}
	labels, err := log.labels(ctx)
	if err != nil {
		return
	}
	others := readersIn(labels)
	delete(others, w.key)
	lastReader, wasOnDataflow := strings.CutSuffix(w.places[at].found[w.key], dataflowMark)
	if len(others) > 0 {
		runs = slices.DeleteFunc(runs, func(run string) bool { return run != lastReader })
	}
	if len(runs) == 0 {
		return
	}
	w.warn("another process (run %q) is writing a stream's rows to %s. "+
		"If it is reading the subscription %s too, %s", runs[0], log, w.subscription, rivalHarm)
	if wasOnDataflow {
		w.restoreTraces(ctx)
		w.giveWayTo("a job on Dataflow")
	}
}

// restoreTraces puts back those of a job on Dataflow, so that the next run gives way too.
func (w *watcher) restoreTraces(ctx context.Context) {
	for _, place := range w.places {
		if trace := place.found[w.key]; strings.HasSuffix(trace, dataflowMark) {
			_ = place.write(ctx, w.key, trace) // The next run would still warn.
		}
	}
}

const rivalHarm = "each has only a part of every window, so rows lack events; " +
	"stop one, or give it a subscription of its own, and backfill the time for which both ran"

func (w *watcher) warn(format string, args ...any) {
	w.hasWarned.Store(true)
	slog.Warn(fmt.Sprintf(format, args...))
}
