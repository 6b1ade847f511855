package pipelines

import (
	"context"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/sink"
)

// Tables returns the schema of a job's rows, and the BigQuery tables among its outputs.
func Tables(j *job.Job, run string) (schema record.Schema, tables []sink.Table, err error) {
	plan, err := compile(j)
	if err != nil {
		return record.Schema{}, nil, err
	}
	return plan.Schema, sinks{job: j, schema: plan.Schema, runID: run}.tables(), nil
}

// Prepare creates or checks a job's tables, and checks the topics that it writes to.
func Prepare(ctx context.Context, j *job.Job, run string) error {
	plan, err := compile(j)
	if err != nil {
		return err
	}
	return sinks{job: j, schema: plan.Schema, runID: run}.prepare(ctx)
}

// sinks is the BigQuery tables and the topics of one run. Local outputs are written outside the graph.
type sinks struct {
	job    *job.Job
	schema record.Schema
	runID  string
}

func isLocal(place job.Place) bool { return place.Kind == job.File || place.Kind == job.Standard }

func (k sinks) table(place job.Place) sink.Table {
	return sink.Table{
		Project:  place.Project,
		Dataset:  place.Dataset,
		Name:     place.Name,
		Direct:   place.Direct,
		Run:      k.runID,
		Backfill: !k.job.Source().IsPubSub(),
	}
}

// tables returns those that take rows.
func (k sinks) tables() []sink.Table {
	var tables []sink.Table
	for _, place := range k.job.Sinks() {
		if place.Kind == job.BigQuery {
			tables = append(tables, k.table(place))
		}
	}
	return tables
}

func (k sinks) prepare(ctx context.Context) error {
	for _, table := range k.tables() {
		if err := table.Prepare(ctx, k.schema); err != nil {
			return err
		}
	}
	rejects := k.job.Rejects()
	for _, place := range append(k.job.Sinks(), rejects) {
		if place.Kind != job.Topic {
			continue
		}
		if err := sink.CheckTopic(ctx, place.Text); err != nil {
			return err
		}
	}
	if rejects.Kind == job.BigQuery {
		return k.table(rejects).PrepareRejects(ctx)
	}
	return nil
}

// replaceEarlierRows ends a backfill whose rows are all written.
func (k sinks) replaceEarlierRows(ctx context.Context) error {
	for _, table := range k.tables() {
		if err := table.Replace(ctx, k.schema); err != nil {
			return err
		}
	}
	return nil
}

// write chains the sinks, and returns the collections that come out of the last.
func (k sinks) write(s beam.Scope, out stages.Output, partial sink.PartialRows) []beam.PCollection {
	rows := out.Rows
	for i, place := range k.job.Sinks() {
		scope := s.Scope(fmt.Sprint("Output", i+1))
		switch place.Kind {
		case job.BigQuery:
			rows = sink.BigQuery(scope, k.table(place), k.schema, rows)
		case job.Topic:
			rows = sink.Topic(scope, place.Text, k.schema, rows, partial)
		}
	}
	written := []beam.PCollection{k.writeRejects(s.Scope("RejectedRows"), rows)}
	if out.Rejects.IsValid() {
		written = append(written, k.writeRejects(s.Scope("RejectedEvents"), out.Rejects))
	}
	return written
}

func (k sinks) writeRejects(s beam.Scope, batches beam.PCollection) beam.PCollection {
	place := k.job.Rejects()
	switch place.Kind {
	case job.BigQuery:
		return sink.BigQueryRejects(s, k.table(place), batches)
	case job.Topic:
		return sink.TopicRejects(s, place.Text, batches)
	}
	return batches
}

// partialRowsLocally says what a topic does with the rows of open windows.
func partialRowsLocally(j *job.Job) sink.PartialRows {
	if j.Early == "" {
		return sink.SkipPartial // The next run completes them.
	}
	return sink.PublishPartial
}

func partialRowsOnDataflow(j *job.Job) sink.PartialRows {
	if j.Early == "" && j.Source().IsPubSub() {
		return sink.RejectPartial // A drain's rows are all that is left of their events.
	}
	return sink.PublishPartial
}
