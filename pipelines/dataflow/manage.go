package dataflow

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	df "google.golang.org/api/dataflow/v1b3"

	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/sink"
)

// find returns the job that holds the name, or held it last.
func (l Launch) find(ctx context.Context) (*service, *df.Job, error) {
	s, err := l.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	j, err := s.current(ctx)
	if err == nil && j == nil {
		err = fmt.Errorf("there is no job named %s in project %s, region %s; check these, or start it with `mullion run JOB --runner dataflow`", l.name(), s.project, s.region)
	}
	return s, j, err
}

// Status describes the job, and returns an error if it has failed. With wait, it first
// follows a backfill or a drain to its end, and does what remains to be done in BigQuery.
func (l Launch) Status(ctx context.Context, w io.Writer, wait bool) error {
	s, j, err := l.find(ctx)
	if err != nil {
		return err
	}
	if wait && (!isStream(j) || j.CurrentState == draining) {
		if isStream(j) {
			err = s.finishDrain(ctx, j.Id, instant(j.CurrentStateTime))
		} else {
			err = s.finishBackfill(ctx, j.Id)
		}
		if err == nil {
			j, err = s.get(ctx, j.Id)
		}
		if err != nil {
			return err
		}
	}
	counts, err := s.counts(ctx, j.Id)
	if err != nil {
		return err
	}
	kind := "backfill"
	if isStream(j) {
		kind = "stream"
	}
	text := fmt.Sprintf("Name     %s (%s)\nJob      %s\nState    %s since %s\nConsole  %s\n",
		j.Name, kind, j.Id, stateOf(j), instant(j.CurrentStateTime).Format(time.RFC3339), s.console(j.Id))
	text += section("Counts", counts...)
	if messages := s.errorsOf(ctx, j.Id); messages != "" {
		text += "\nErrors" + messages + "\n"
	}
	if _, err = io.WriteString(w, text); err == nil && j.CurrentState == failed {
		err = fmt.Errorf("job %s has failed", j.Id)
	}
	return err
}

// counts returns a line for each of the job's own counters, summed over its steps.
func (s *service) counts(ctx context.Context, id string) ([]string, error) {
	all, err := s.api.GetMetrics(s.project, s.region, id).Context(ctx).Do()
	if err != nil {
		return nil, s.explain("read the counts of job "+id, err)
	}
	totals := map[string]float64{}
	width := 0
	for _, m := range all.Metrics {
		count, isNumber := m.Scalar.(float64)
		if !isNumber || m.Name == nil || m.Name.Context["tentative"] == "true" {
			continue
		}
		if aggregation, isOurs := stages.AggregationOf(m.Name.Context["namespace"]); isOurs {
			name := oneLine(strings.TrimSpace(aggregation + " " + m.Name.Name))
			totals[name] += count
			width = max(width, len(name))
		}
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		lines = append(lines, fmt.Sprintf("%-*s  %.0f", width, name, totals[name]))
	}
	return lines, nil
}

// Drain stops a stream once it has written all that it has read, and marks the windows that this cut short.
func (l Launch) Drain(ctx context.Context) error {
	s, j, err := l.find(ctx)
	switch {
	case err != nil:
		return err
	case ended(j):
		l.say("Job %s had already ended as %s.", j.Id, stateOf(j))
		return nil
	case !isStream(j):
		return fmt.Errorf("job %s is a backfill, which cannot be drained; let it end, or run `mullion cancel`", j.Id)
	case j.CurrentState == draining:
		return s.finishDrain(ctx, j.Id, instant(j.CurrentStateTime))
	case j.CurrentState != running:
		return fmt.Errorf("job %s is %s, and only a running job can be drained; try again shortly, or run `mullion cancel`", j.Id, stateOf(j))
	}
	began := time.Now()
	if err := s.request(ctx, "drain", j, drained); err != nil {
		return err
	}
	return s.finishDrain(ctx, j.Id, began)
}

// Cancel stops the job at once.
func (l Launch) Cancel(ctx context.Context) error {
	s, j, err := l.find(ctx)
	if err != nil {
		return err
	}
	if ended(j) {
		l.say("Job %s had already ended as %s.", j.Id, stateOf(j))
		return nil
	}
	if err := s.request(ctx, "cancel", j, cancelled); err != nil {
		return err
	}
	if j, err = s.await(ctx, j.Id, nil); err != nil {
		return err
	}
	if j.CurrentState == updated {
		return fmt.Errorf("job %s was replaced by an update meanwhile; run `mullion cancel` again to stop that", j.Id)
	}
	l.say("Job %s ended as %s.", j.Id, stateOf(j))
	if isStream(j) {
		l.say("The events in its open windows are lost, and the next job's rows for those windows will lack them; backfill to make them whole.")
	}
	return nil
}

func (s *service) request(ctx context.Context, action string, j *df.Job, state string) error {
	if j.Labels[runLabel] == "" && j.CurrentState == running {
		return fmt.Errorf("the name %s belongs to job %s, which Mullion did not start; %s it with gcloud if you mean to", j.Name, j.Id, action)
	}
	_, err := s.api.Update(s.project, s.region, j.Id, &df.Job{RequestedState: state}).Context(ctx).Do()
	return s.explain(action+" job "+j.Id, err)
}

func (s *service) finishDrain(ctx context.Context, id string, began time.Time) error {
	j, err := s.await(ctx, id, func(j *df.Job) bool {
		if since := instant(j.CurrentStateTime); j.CurrentState == draining && !since.IsZero() && since.Before(began) {
			began = since // This machine's clock is ahead of the workers'.
		}
		return false
	})
	if err != nil {
		return err
	}
	if j.CurrentState != drained {
		return s.unfinished(ctx, j)
	}
	s.say("Job %s is drained.", id)
	err = s.eachTable(j, func(t sink.Table, schema record.Schema) error { return t.MarkCut(ctx, schema, began) })
	inFile, _ := stateOfJob(s.Job) // A file with no state matches no job.
	if j.Labels[formatLabel] == format && inFile.firstLost(stateInLabels(j.Labels)) != "" {
		s.say("Warning: the job file has changed since job %s started, so its rows written from %s on may be cut short without _partial saying so.",
			id, began.UTC().Format(time.RFC3339))
		return nil
	}
	if err != nil {
		return fmt.Errorf("rows written from %s on may be cut short without _partial saying so: %w", began.UTC().Format(time.RFC3339), err)
	}
	return nil
}

func (s *service) finishBackfill(ctx context.Context, id string) error {
	j, err := s.await(ctx, id, nil)
	if err != nil {
		return err
	}
	if j.CurrentState != done {
		return s.unfinished(ctx, j)
	}
	if err := s.eachTable(j, func(t sink.Table, schema record.Schema) error { return t.Replace(ctx, schema) }); err != nil {
		return fmt.Errorf("job %s has written its rows, but %w; try again with `mullion status JOB --wait`", id, err)
	}
	s.say("Job %s is done.", id)
	if counts, err := s.counts(ctx, id); err == nil && len(counts) > 0 { // The rows are safe whether or not the counts can be read.
		s.say("%s", section("Counts", counts...))
	}
	return nil
}

// eachTable calls do for each BigQuery output, as the run that j wrote under.
func (s *service) eachTable(j *df.Job, do func(sink.Table, record.Schema) error) error {
	wasLeftOut := func(one *job.Job) bool {
		name := one.AggregationName()
		return name != "" && j.Labels[labelOf(name)] == ""
	}
	return eachTable(slices.DeleteFunc(s.Job.Each(), wasLeftOut), j.Labels[runLabel], do)
}

// eachTable goes on after a failure, so that one aggregation's table does not keep the others' from being right.
func eachTable(aggregations []*job.Job, run string, do func(sink.Table, record.Schema) error) error {
	var failures []error
	for _, one := range aggregations {
		schema, tables, err := pipelines.Tables(one, run)
		failures = append(failures, err)
		for _, t := range tables {
			failures = append(failures, do(t, schema))
		}
	}
	return errors.Join(failures...)
}
