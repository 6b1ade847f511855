// Package console is the live page of a local run. It keeps a bounded record of what the run does, and serves that
// on loopback.
package console

import (
	"sync"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/jobplans"
	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
)

// Console follows one run. Any goroutine may call its methods.
type Console struct {
	job      *job.Job
	monitor  *pipelines.Monitor
	warnings func() []report.Warning
	stateDir string
	started  time.Time
	// ended is closed once last is set.
	ended chan struct{}
	last  snapshot

	lock         sync.Mutex
	aggregations []*aggregation
	rejects      rejectGroups
	disk         diskUse
}

// aggregation is what the console keeps of one.
type aggregation struct {
	plan        *engine.Plan
	outputs     []string
	history     history
	rows        latestRows
	corrections corrections
}

// Follow sets the options of a run, which must have a Monitor, so that a new console hears of it. Call End after it.
// warnings returns those that the run has logged, the newest first.
func Follow(j *job.Job, o *pipelines.Options, warnings func() []report.Warning) (*Console, error) {
	plans, err := jobplans.Compile(j)
	if err != nil {
		return nil, err
	}
	c := &Console{
		job: j, monitor: o.Monitor, warnings: warnings, stateDir: o.State,
		started: time.Now(), ended: make(chan struct{}),
	}
	for i, one := range j.Each() {
		a := &aggregation{plan: plans[i], rows: latestRows{schema: plans[i].Schema}}
		for _, sink := range one.Sinks() {
			a.outputs = append(a.outputs, report.PlaceName(sink, "standard output"))
		}
		c.aggregations = append(c.aggregations, a)
	}
	o.Written = c.noteWritten
	o.Corrected = c.noteCorrected
	if j.Source().IsPubSub() {
		go c.keepHistory()
	}
	return c, nil
}

// End freezes the page as the run left it. failure is the run's error, if any.
func (c *Console) End(failure error) {
	c.last = c.snapshotAt(time.Now())
	c.last.Health = endedHealth(c.last.IsStream, failure)
	close(c.ended)
}

// named returns nil for a retiring definition, whose rows have other columns.
func (c *Console) named(name string) *aggregation {
	for _, a := range c.aggregations {
		if a.plan.Name() == name {
			return a
		}
	}
	return nil
}

func (c *Console) noteWritten(batch record.Batch) {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.rejects.add(batch.Rejects, time.Now())
	if a := c.named(batch.Aggregation); a != nil {
		a.rows.add(batch.Rows)
	}
}

func (c *Console) noteCorrected(batch record.Batch) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if a := c.named(batch.Aggregation); a != nil {
		a.corrections.add(batch, &a.rows, time.Now())
	}
}

func (c *Console) keepHistory() {
	ticker := time.NewTicker(recentEvery)
	defer ticker.Stop()
	for {
		c.takeReadings(time.Now())
		select {
		case <-c.ended:
			return
		case <-ticker.C:
		}
	}
}

func (c *Console) takeReadings(now time.Time) {
	status := c.status()
	log := stream.LogSize(c.stateDir)
	disk := diskUse{state: max(stream.FolderSize(c.stateDir)-log, 0), log: log}
	c.lock.Lock()
	defer c.lock.Unlock()
	c.disk = disk
	for i, a := range c.aggregations {
		a.history.add(readingOf(status.Aggregations[i], disk, now))
	}
}

// status has an item for each aggregation, even before the run has begun.
func (c *Console) status() pipelines.Status {
	status := c.monitor.Status()
	if len(status.Aggregations) == 0 {
		status.Aggregations = make([]pipelines.AggregationStatus, len(c.aggregations))
	}
	return status
}
