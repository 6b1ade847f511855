package dataflow

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	df "google.golang.org/api/dataflow/v1b3"

	"github.com/mullion/mullion/internal/deploy"
	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/transforms/record"
)

// Status describes the job, and returns an error if it has failed. With wait, it first
// follows a backfill or a drain to its end, and does what remains to be done in BigQuery.
func (l Launch) Status(ctx context.Context, w io.Writer, wait bool) error {
	s, j, err := l.find(ctx)
	if err == nil && wait {
		j, err = s.finish(ctx, j)
	}
	if err != nil {
		return err
	}
	reported, err := s.metrics(ctx, j.Id)
	if err != nil {
		return err
	}
	status := report.DataflowStatus{
		Job: report.Verbatim(j.Name), Kind: report.KindOf(isStream(j)), ID: report.Verbatim(j.Id),
		State: report.State(stateOf(j)), Since: instant(j.CurrentStateTime), Console: report.Verbatim(s.console(j.Id)),
		Aggregations: reported.counts, Errors: s.errorsOf(ctx, j.Id),
	}
	if isStream(j) && j.CurrentState == running {
		status.Retiring, err = s.retiring(ctx, j, reported.finished)
		if err != nil {
			status.CannotUpdate = oneLine(err.Error())
		}
	}
	err = report.Write(w, status, l.JSON)
	if err == nil && j.CurrentState == failed {
		err = fmt.Errorf("job %s has failed", j.Id)
	}
	return err
}

// finish follows a backfill or a drain to its end, and returns the job as it is then.
func (s *service) finish(ctx context.Context, j *df.Job) (_ *df.Job, err error) {
	switch {
	case !isStream(j):
		err = s.finishBackfill(ctx, j.Id)
	case j.CurrentState == draining:
		err = s.finishDrain(ctx, j.Id, instant(j.CurrentStateTime))
	default:
		return j, nil
	}
	if err != nil {
		return nil, err
	}
	return s.get(ctx, j.Id)
}

// retiring lists the definitions that are. A job for which it fails cannot be updated.
func (s *service) retiring(ctx context.Context, j *df.Job, finished []string) ([]report.DataflowRetiring, error) {
	m, err := s.readManifest(ctx, j)
	if err != nil {
		return nil, err
	}
	compiled, err := m.Compile()
	if err != nil {
		return nil, err
	}
	var all []report.DataflowRetiring
	for _, plan := range compiled {
		if !plan.IsRetiring() {
			continue
		}
		d := report.DataflowRetiring{
			Name: plan.Name(), Window: plan.Spec.Window.String(), Until: time.UnixMilli(plan.Tenure().Until.At).UTC(),
			Done: slices.Contains(finished, plan.ID()),
		}
		if at, isKnown := deploy.FinishTime(plan); isKnown {
			d.Finishes = time.UnixMilli(at).UTC()
		}
		all = append(all, d)
	}
	return all, nil
}

// metrics is what a job reports through its counters.
type metrics struct {
	// counts is summed over steps.
	counts report.Counts
	// finished holds the ids of retiring definitions.
	finished []string
}

func (s *service) metrics(ctx context.Context, id string) (metrics, error) {
	all, err := s.api.GetMetrics(s.project, s.region, id).Context(ctx).Do()
	if err != nil {
		return metrics{}, s.explain("read the counts of job "+id, err)
	}
	var reported metrics
	counters := map[string]map[string]int64{}
	for _, m := range all.Metrics {
		count, isNumber := m.Scalar.(float64)
		if !isNumber || m.Name == nil || m.Name.Context["tentative"] == "true" {
			continue
		}
		namespace := m.Name.Context["namespace"]
		if aggregation, isOurs := stages.AggregationOf(namespace); isOurs {
			aggregation = oneLine(aggregation)
			if counters[aggregation] == nil {
				counters[aggregation] = map[string]int64{}
			}
			counters[aggregation][m.Name.Name] += int64(count)
		}
		if definition, isReport := deploy.FinishedID(namespace, m.Name.Name); isReport && count > 0 {
			reported.finished = append(reported.finished, definition)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counters)) {
		ledger := report.LedgerOf(tallyOf(counters[name]))
		reported.counts = append(reported.counts, report.Count{Name: name, Ledger: ledger})
	}
	return reported, nil
}

// tallyOf takes counters by the names of [record.Tally.All].
func tallyOf(n map[string]int64) record.Tally {
	return record.Tally{
		Counted: n["counted"], Filtered: n["filtered"], Duplicate: n["duplicate"], Late: n[record.Late],
		Malformed: n[record.Malformed], NoWindow: n["no_window"],
		Rows: n["rows"], Refused: n[record.Refused], Unmatched: n["unmatched"],
	}
}
