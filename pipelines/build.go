// Package pipelines turns a job into a Beam graph, and runs it on a local runner.
package pipelines

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/plans"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/sink"
	"github.com/mullion/mullion/transforms/source"
)

// Build adds a job's graph for Dataflow, whose workers share nothing with this process. Call Prepare before running it.
// run is the id that BigQuery rows carry. A stream keeps it for as long as it keeps its state.
func Build(s beam.Scope, j *job.Job, run string) error {
	form, err := dataflowForm(j)
	if err != nil {
		return err
	}
	var out stages.Output
	if !form.Stream {
		out = form.Files(s, []string{j.Input})
	} else if messages, err := source.Dataflow(s, j.Input, j.Time.Attribute); err != nil {
		return err
	} else {
		out = form.Events(s, messages)
	}
	write(s, j, run, form.Plan().Schema, out, false)
	return nil
}

func dataflowForm(j *job.Job) (stages.Form, error) {
	plan, err := fold.Compile(j.Aggregation, j.Setting())
	if err != nil {
		return stages.Form{}, err
	}
	var found mistake.List
	stream := j.Source().IsPubSub()
	if !stream && j.Source().Kind != job.Bucket {
		found.Add("input", "Dataflow's workers cannot read %s; copy it to Cloud Storage and give its gs:// pattern", j.Input)
	}
	for _, place := range j.Sinks() {
		if isLocal(place) {
			found.Add("output", "Dataflow's workers cannot write to %q; use bq://PROJECT.DATASET.NAME or a topic", place.Text)
		}
	}
	if isLocal(j.Rejects()) && !isLocal(j.Sinks()[0]) {
		found.Add("rejected", "on Dataflow, rejected events need a BigQuery table or a topic; add rejected: bq://PROJECT.DATASET.NAME")
	}
	return stages.Form{Stream: stream, Distributed: true, ByPublishTime: stream && j.Time.Attribute == ""}.With(plan), found.Err()
}

// StateKey changes when a running Dataflow job's state could not be carried over to j.
func StateKey(j *job.Job) (string, error) {
	form, err := dataflowForm(j)
	if err != nil {
		return "", err
	}
	plan := form.Plan()
	shape := fmt.Sprintln(plan.Fingerprint(), form.Stateful(), plan.Wait, plan.Late, plan.Dedupes(), j.Input, j.Time.Attribute)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(shape))), nil
}

func isLocal(place job.Place) bool { return place.Kind == job.File || place.Kind == job.Standard }

func table(j *job.Job, place job.Place, run string) sink.Table {
	return sink.Table{Project: place.Project, Dataset: place.Dataset, Name: place.Name, Direct: place.Direct, Run: run, Backfill: !j.Source().IsPubSub()}
}

// Tables returns the schema of a job's rows, and the BigQuery tables among its outputs.
func Tables(j *job.Job, run string) (schema record.Schema, tables []sink.Table, err error) {
	plan, err := fold.Compile(j.Aggregation, j.Setting())
	if err != nil {
		return schema, nil, err
	}
	for _, place := range j.Sinks() {
		if place.Kind == job.BigQuery {
			tables = append(tables, table(j, place, run))
		}
	}
	return plan.Schema, tables, nil
}

// Prepare creates or checks a job's tables, and checks the topics that it writes to.
func Prepare(ctx context.Context, j *job.Job, run string) error {
	schema, tables, err := Tables(j, run)
	for i := 0; i < len(tables) && err == nil; i++ {
		err = tables[i].Prepare(ctx, schema)
	}
	for _, place := range append(j.Sinks(), j.Rejects()) {
		if place.Kind == job.Topic && err == nil {
			err = sink.CheckTopic(ctx, place.Text)
		}
	}
	if j.Rejects().Kind == job.BigQuery && err == nil {
		err = table(j, j.Rejects(), run).PrepareRejects(ctx)
	}
	return err
}

// write chains a job's BigQuery and Pub/Sub sinks, and returns the collections that come out of the last.
func write(s beam.Scope, j *job.Job, run string, schema record.Schema, out stages.Output, local bool) (written []beam.PCollection) {
	partialRows := sink.PublishPartial
	if j.Early == "" && local {
		partialRows = sink.SkipPartial // The next run completes them.
	} else if j.Early == "" && j.Source().IsPubSub() {
		partialRows = sink.RejectPartial // A drain's rows are all that is left of their events.
	}
	for i, place := range j.Sinks() {
		if scope := s.Scope(fmt.Sprint("Output", i+1)); place.Kind == job.BigQuery {
			out.Rows = sink.BigQuery(scope, table(j, place, run), schema, out.Rows)
		} else if place.Kind == job.Topic {
			out.Rows = sink.Topic(scope, place.Text, schema, out.Rows, partialRows)
		}
	}
	for i, batches := range []beam.PCollection{out.Rows, out.Unused} {
		if !batches.IsValid() {
			continue
		}
		if place, scope := j.Rejects(), s.Scope([]string{"RejectedRows", "RejectedEvents"}[i]); place.Kind == job.BigQuery {
			batches = sink.BigQueryRejects(scope, table(j, place, run), batches)
		} else if place.Kind == job.Topic {
			batches = sink.TopicRejects(scope, place.Text, batches)
		}
		written = append(written, batches)
	}
	return written
}

func compile(j *job.Job) (*fold.Plan, error) { return plans.Compile(j.Aggregation, j.Setting()) }
