package dataflow

import (
	"context"
	"errors"
	"fmt"

	df "google.golang.org/api/dataflow/v1b3"

	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
)

// finishBackfill waits for a backfill, and then brings its rows into their views.
func (s *service) finishBackfill(ctx context.Context, id string) error {
	j, err := s.await(ctx, id, nil)
	if err != nil {
		return err
	}
	if j.CurrentState != done {
		return s.unfinished(ctx, j)
	}
	s.say("Job %s is done.", id)
	reported, _ := s.metrics(ctx, id) // The rows are safe whether or not the counts can be read.
	if len(reported.counts) > 0 {
		s.say("%s", reported.counts)
	}
	again := "mullion status JOB --wait"
	if s.Name != "" {
		again += " --job-name " + s.Name
	}
	switch err := s.commit(ctx, j); {
	case errors.Is(err, pipelines.ErrBackfillRefused):
		return fmt.Errorf("%w\nThat needs no second job: `%s --replace` commits this one's rows", err, again)
	case err != nil && !errors.Is(err, pipelines.ErrNotStaged):
		return fmt.Errorf("job %s has made its rows, but %w; try again with `%s`", id, err, again)
	default:
		return err
	}
}

func (s *service) commit(ctx context.Context, j *df.Job) error {
	writers := s.writersOf(ctx, j)
	if isFormat1(j) {
		return replaceRows(ctx, writers)
	}
	var aggregations []*job.Job
	for _, w := range writers {
		if w.job.Source().IsPubSub() {
			return errors.New("the job file names a stream, so the backfill's --input is needed too")
		}
		aggregations = append(aggregations, w.job)
	}
	if len(aggregations) == 0 { // Mullion did not start it.
		return nil
	}
	changes, err := pipelines.FinishBackfill(ctx, aggregations, writers[0].run)
	for _, ofView := range changes {
		s.say("%s", ofView)
	}
	return err
}

// replaceRows ends a backfill of format 1, which wrote straight to the log.
func replaceRows(ctx context.Context, writers []writer) error {
	var failures []error
	for _, w := range writers {
		schema, tables, err := pipelines.Tables(w.job, w.run)
		failures = append(failures, err)
		for _, table := range tables {
			failures = append(failures, table.Replace(ctx, schema))
		}
	}
	return errors.Join(failures...)
}
