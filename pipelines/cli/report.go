package cli

import (
	"os"
	"time"

	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/internal/writing"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
)

// reporter turns what a monitor has seen of a run into reports.
type reporter struct {
	job     *job.Job
	monitor *pipelines.Monitor
	started time.Time
}

func newReporter(j *job.Job, monitor *pipelines.Monitor) reporter {
	return reporter{j, monitor, time.Now()}
}

// now reports on a run that is going on.
func (r reporter) now() report.Run {
	s := r.monitor.Status()
	run := r.of(s)
	run.State = report.Running
	run.Healthy = true
	if run.Kind == report.Stream && !s.Streaming {
		run.State = report.Starting
	}
	age := time.Since(r.started)
	if s.WaitingFor != "" {
		run.SetWait(s.WaitingFor, s.Stalled)
	} else if run.State == report.Starting && age >= writing.Patience {
		run.SetWait("its start", age)
	}
	return run
}

// ended reports on a run that has returned err.
func (r reporter) ended(err error) report.Run {
	run := r.of(r.monitor.Status())
	run.State = report.Stopped
	if err != nil {
		run.State = report.Failed
		run.Failure = report.FailureOf(err)
	}
	return run
}

func (r reporter) of(s pipelines.Status) report.Run {
	now := time.Now()
	host, _ := os.Hostname() // The report does without.
	example := s.Example
	run := report.Run{
		Job: r.job.Name, Kind: report.KindOf(r.job.Source().IsPubSub()),
		PID: os.Getpid(), Host: host, Started: reportTime(r.started), AsOf: reportTime(now),
		Ledger: report.LedgerOf(s.Tally), OpenWindows: s.Open, Unfinished: s.Unfinished,
		Rejects: report.Rejects{Count: rejected(s), KeptIn: r.job.Rejected, Example: report.Reject{
			Cause: example.Cause, Reason: example.Reason, Origin: example.Origin, Aggregations: example.Aggregations,
		}},
		Warnings: logged.latest(),
	}
	for _, a := range s.Aggregations {
		run.Aggregations = append(run.Aggregations, report.Aggregation{
			Name: a.Name, Ledger: report.LedgerOf(a.Tally), OpenWindows: a.Open, Corrections: a.Corrections,
			Watermark: reportTime(a.Watermark), LagSeconds: lag(a.Watermark).Seconds(),
		})
	}
	for _, d := range s.Retiring {
		run.Retiring = append(run.Retiring, report.Retiring{
			Name: d.Name, Label: d.Label, Ledger: report.LedgerOf(d.Tally), Done: d.IsDone,
		})
	}
	return run
}

func reportTime(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// lag is zero until the watermark has moved.
func lag(watermark time.Time) time.Duration {
	if watermark.IsZero() {
		return 0
	}
	return time.Since(watermark).Truncate(time.Millisecond)
}

func hasNames(s pipelines.Status) bool {
	return len(s.Aggregations) > 0 && s.Aggregations[0].Name != ""
}

// rejected counts an event once, however many aggregations rejected it.
func rejected(s pipelines.Status) int64 {
	if hasNames(s) || len(s.Retiring) > 0 {
		return s.Rejected
	}
	return s.Late + s.Malformed + s.Refused
}

// stillRetiring counts the definitions that are not done.
func stillRetiring(s pipelines.Status) (left int) {
	for _, d := range s.Retiring {
		if !d.IsDone {
			left++
		}
	}
	return left
}
