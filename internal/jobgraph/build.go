// Package jobgraph builds the graph of a job for Dataflow, and the sinks that its local runs have too.
package jobgraph

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/deploy"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/jobplans"
	"github.com/mullion/mullion/internal/lookup"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/source"
)

// BuildBackfill adds the graph of a job over files.
func BuildBackfill(s beam.Scope, j *job.Job, run string) error {
	compiled, err := compileForDataflow(j)
	if err != nil {
		return err
	}
	out := stages.Files(s, compiled, stages.Environment{Distributed: true}, j.Inputs())
	NewSinks(j, compiled, run).Write(s, out, partialRowsOnDataflow)
	return nil
}

// NewManifest returns that of a job that starts with no state.
func NewManifest(j *job.Job, run string) (*deploy.Manifest, error) {
	compiled, err := compileForDataflow(j)
	if err != nil {
		return nil, err
	}
	subscription := ""
	if j.Source().IsPubSub() {
		subscription = SubscriptionOf(j, j.Name)
	}
	return deploy.New(j, compiled, run, subscription), nil
}

// BuildStream adds the graph of a stream, which may have been edited.
func BuildStream(s beam.Scope, j *job.Job, m *deploy.Manifest, jobs deploy.Jobs) error {
	compiled, err := m.Compile()
	if err != nil {
		return err
	}
	messages, err := source.Dataflow(s, m.Subscription, m.TimeAttribute())
	if err != nil {
		return err
	}
	out := stages.Events(s, compiled, m.Environment(), messages)
	var all Sinks
	for i, one := range m.Jobs(j) {
		definition := m.Definitions[i]
		out.Branches[i] = deploy.MarkPartial(out.Branches[i], definition, jobs)
		all = append(all, NewSinks(one, compiled[i:], definition.Run)...)
	}
	written := all.Write(s, out, partialRowsOnDataflow)
	for i, plan := range compiled {
		if plan.IsRetiring() {
			deploy.ReportFinish(written[i], plan, messages)
		}
	}
	return nil
}

// compileForDataflow also refuses what Dataflow's workers cannot reach, or would count twice.
func compileForDataflow(j *job.Job) ([]*engine.Plan, error) {
	compiled, err := jobplans.Compile(j)
	if err != nil {
		return nil, err
	}
	var found mistake.List
	for _, input := range j.Sources() {
		if IsLocal(input) {
			found.Add("input", "Dataflow's workers cannot read %s; copy it to Cloud Storage and give its gs:// pattern",
				input.Text)
		}
	}
	isAnyLocal := false
	for i, one := range j.Each() {
		var own mistake.List
		for _, place := range one.Sinks() {
			if IsLocal(place) {
				isAnyLocal = true
				own.Add("output", "Dataflow's workers cannot write to %q; use bq://PROJECT.DATASET.NAME or a topic",
					place.Text)
			}
		}
		for _, used := range compiled[i].Lookups {
			if lookup.IsLocal(used.From) {
				own.Add("lookups."+used.Name+".from", "Dataflow's workers cannot read %s; "+
					"copy it to Cloud Storage and give its gs:// name", used.From)
			}
		}
		if one.Payload == read.RejectPayload && len(j.Inputs()) > 1 && !compiled[i].Dedupes() {
			own.Add("dedupe", "on Dataflow a reject cannot be matched with its plain event in another input, "+
				"so both would count; give the job a dedupe, or run it locally")
		}
		found.Check("", compiled[i].Named(own.Err()))
	}
	if IsLocal(j.Rejects()) && !isAnyLocal {
		found.Add("rejected", "on Dataflow, rejected events need a BigQuery table or a topic; "+
			"add rejected: bq://PROJECT.DATASET.NAME")
	}
	return compiled, found.Err()
}
