package stream_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/localio/output"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/internal/stream/pages"
	"github.com/mullion/mullion/internal/stream/state"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

const (
	second = 1000
	minute = 60 * second
	hour   = 60 * minute
	// epoch is when every simulation begins: an hour before the clocks change in Europe.
	epoch = 1_792_886_400_000
)

var errCrash = errors.New("the process died")

// world is a clock, a subscription, a disk and a sink, all in one goroutine. Time passes only when the stream waits.
type world struct {
	*testing.T
	random oracle.Generator
	plan   *engine.Plan
	limits state.Limits
	now    int64
	// longestJump is the most time that passes in one wait.
	longestJump int64

	pubsub pubsub
	disk   disk
	// log holds every row written, in order.
	log     []record.Row
	rejects []record.Reject
	tally   record.Tally
	// slowSink is the share of steps that the sinks take long over.
	slowSink float64

	process process
}

// process is one run of the job, and how it is to end.
type process struct {
	stream *stream.Stream
	until  int64
	// stop is nil if the run ends in a crash.
	stop    chan struct{}
	stopped bool
	crash   context.CancelCauseFunc
	// confirmAt is when the sinks will have a step, or zero.
	confirmAt int64
}

func newWorld(t *testing.T, random oracle.Generator, a spec.Aggregation, setting engine.Setting) *world {
	t.Helper()
	w := &world{T: t, random: random, limits: state.DefaultLimits, now: epoch, longestJump: 200}
	w.compile(a, setting)
	w.limits.FilterWords = 64
	w.pubsub.world = w
	w.disk = disk{Memory: pages.Memory{}, committed: map[string][]byte{}}
	return w
}

// compile sets the job of the next run.
func (w *world) compile(a spec.Aggregation, setting engine.Setting) {
	w.Helper()
	plan, err := engine.Compile(a, setting)
	if err != nil {
		w.Fatal(err)
	}
	w.plan = plan
}

func (w *world) Now() time.Time { return time.UnixMilli(w.now) }

// After lets time pass and makes at most one thing happen, so that the stream's select has no choice.
func (w *world) After(d time.Duration) <-chan time.Time {
	p := &w.process
	w.now += d.Milliseconds() + w.random.Int64N(w.longestJump)
	switch {
	case w.now >= p.until && p.stop == nil:
		p.crash(errCrash)
	case p.confirmAt != 0 && w.now >= p.confirmAt:
		p.confirmAt = 0
		p.stream.Confirm()
	case w.now >= p.until && p.confirmAt == 0:
		p.stopped = true
		close(p.stop)
	case w.pubsub.answer():
	default:
		tick := make(chan time.Time, 1)
		tick <- w.Now()
		return tick
	}
	return nil
}

func (w *world) Marks() []output.Mark { return nil }
func (w *world) BeginStop()           {}

// runUntil runs the job, and stops it cleanly at a time.
func (w *world) runUntil(until int64) {
	w.Helper()
	if err := w.run(process{until: until, stop: make(chan struct{})}, stream.End{}); err != nil {
		w.Fatal(err)
	}
}

func (w *world) run(p process, end stream.End) error {
	ctx, crash := context.WithCancelCause(w.Context())
	defer crash(nil)
	defer w.disk.dropUncommitted()
	s, err := stream.Open(stream.Config{
		Plan: w.plan, Source: &w.pubsub, Store: &w.disk, Clock: w, Limits: w.limits, End: end, Stop: p.stop,
	})
	if err != nil {
		return err
	}
	p.stream, p.crash = s, crash
	w.process = p
	if err := s.Start(ctx, w); err != nil {
		return err
	}
	for {
		batches, more, err := s.Next(ctx)
		if err != nil || !more {
			return err
		}
		w.write(batches)
	}
}

// write is the sinks. A slow one has stored some of the rows, perhaps twice, if the process dies meanwhile.
func (w *world) write(batches []record.Batch) {
	rows, tally := oracle.Log(w.plan.Schema, batches)
	for _, batch := range batches {
		w.rejects = append(w.rejects, batch.Rejects...)
	}
	w.tally.Add(tally)
	p := &w.process
	if p.stopped || w.random.Float64() >= w.slowSink {
		w.log = append(w.log, rows...)
		p.stream.Confirm()
		return
	}
	p.confirmAt = w.now + 1 + w.random.Int64N(2*minute)
	w.log = append(w.log, rows[:w.random.IntN(len(rows)+1)]...)
	if p.confirmAt < p.until-2*w.longestJump || p.stop != nil {
		w.log = append(w.log, rows...)
	} else {
		p.confirmAt = engine.Never
	}
}

// view is what BigQuery's view would show of the log: the row with most events, then a final one, then the latest.
func (w *world) view() []record.Row {
	isFinal := map[bool]int{false: 1}
	byVersion := slices.Clone(w.log)
	slices.SortStableFunc(byVersion, func(a, b record.Row) int {
		return cmp.Or(cmp.Compare(a.Events, b.Events), isFinal[a.Partial]-isFinal[b.Partial])
	})
	return oracle.View(byVersion)
}

func (w *world) wantRows(want []oracle.Row) {
	w.Helper()
	if diff := oracle.Diff(want, w.view()); diff != "" {
		w.Errorf("view: %s", diff)
	}
}

func (w *world) wantNoRejects() {
	w.Helper()
	if len(w.rejects) > 0 {
		w.Errorf("%d rejected, the first because %s", len(w.rejects), w.rejects[0].Reason)
	}
}

// disk is a store that a crash takes back to its last commit.
type disk struct {
	pages.Memory
	// committed holds the old content of each page that has changed.
	committed map[string][]byte
	// The process dies at the commit that brings commitsLeft to zero: before it is durable, or after.
	commitsLeft int
	diesAfter   bool
}

func (d *disk) save(name string) {
	if _, saved := d.committed[name]; !saved {
		d.committed[name] = d.Get(name)
	}
}

func (d *disk) Put(name string, page []byte) {
	d.save(name)
	d.Memory.Put(name, page)
}

func (d *disk) Append(name string, more []byte) {
	d.save(name)
	d.Memory.Append(name, more)
}

func (d *disk) Delete(name string) {
	d.save(name)
	d.Memory.Delete(name)
}

func (d *disk) Err() error { return nil }

func (d *disk) Commit() error {
	d.commitsLeft--
	dies := d.commitsLeft == 0
	if !dies || d.diesAfter {
		clear(d.committed)
	}
	if dies {
		return errCrash
	}
	return nil
}

func (d *disk) dropUncommitted() {
	maps.Copy(d.Memory, d.committed)
	maps.DeleteFunc(d.Memory, func(_ string, page []byte) bool { return page == nil })
	clear(d.committed)
}

// windowBytes returns the size of the pages that hold partial results.
func (d *disk) windowBytes() (size int) {
	for name, page := range d.Memory {
		var id int
		if n, _ := fmt.Sscanf(name, "entries/%d", &id); n == 1 {
			size += len(page)
		}
	}
	return size
}
