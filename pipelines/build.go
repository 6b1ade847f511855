// Package pipelines turns a job into a Beam graph, and runs it on a local runner.
package pipelines

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/jobplans"
	"github.com/mullion/mullion/internal/lookup"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/source"
)

// Joined says that an update added an aggregation to a running stream. It has had every event since At.
type Joined struct {
	Aggregation string
	At          time.Time
}

// Build adds a job's graph for Dataflow, whose workers share nothing with this process.
// Call Prepare before running it.
//
// run is the id that BigQuery rows carry. A stream keeps it for as long as it keeps its state.
func Build(s beam.Scope, j *job.Job, run string, joined ...Joined) error {
	compiled, err := compileForDataflow(j)
	if err != nil {
		return err
	}
	out, err := aggregateOnDataflow(s, j, compiled)
	if err != nil {
		return err
	}
	for i, plan := range compiled {
		at := slices.IndexFunc(joined, func(one Joined) bool { return one.Aggregation == plan.Name() })
		if at >= 0 {
			out.Branches[i] = stages.MarkPartial(out.Branches[i], plan, joined[at].At)
		}
	}
	newSinks(j, compiled, run).write(s, out, partialRowsOnDataflow)
	return nil
}

func aggregateOnDataflow(s beam.Scope, j *job.Job, compiled []*engine.Plan) (stages.Output, error) {
	env := dataflowEnvironment(j)
	if !env.Stream {
		return stages.Files(s, compiled, env, j.Inputs()), nil
	}
	messages, err := source.Dataflow(s, j.Input, timeAttribute(j))
	if err != nil {
		return stages.Output{}, err
	}
	return stages.Events(s, compiled, env, messages), nil
}

// timeAttribute is the same for all of a job's aggregations.
func timeAttribute(j *job.Job) string { return j.Each()[0].Time.Attribute }

// StateKey changes when a running Dataflow job's state could not be carried over to j.
// For a job with several aggregations, ask it of each that Each returns.
func StateKey(j *job.Job) (string, error) {
	compiled, err := compileForDataflow(j)
	if err != nil {
		return "", err
	}
	plan := compiled[0]
	paged := stages.NeedsPagedState(plan, dataflowEnvironment(j))
	shape := fmt.Sprintln(plan.Fingerprint(), paged, plan.Wait, plan.Late, plan.Dedupes(), j.Input, j.Time.Attribute)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(shape))), nil
}

func dataflowEnvironment(j *job.Job) stages.Environment {
	stream := j.Source().IsPubSub()
	return stages.Environment{Stream: stream, Distributed: true, ByPublishTime: stream && timeAttribute(j) == ""}
}

// compileForDataflow also refuses the places that Dataflow's workers cannot reach.
func compileForDataflow(j *job.Job) ([]*engine.Plan, error) {
	compiled, err := jobplans.Compile(j)
	if err != nil {
		return nil, err
	}
	var found mistake.List
	for _, input := range j.Sources() {
		if isLocal(input) {
			found.Add("input", "Dataflow's workers cannot read %s; copy it to Cloud Storage and give its gs:// pattern",
				input.Text)
		}
	}
	isAnyLocal := false
	for i, one := range j.Each() {
		var own mistake.List
		for _, place := range one.Sinks() {
			if isLocal(place) {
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
		found.Check("", compiled[i].Named(own.Err()))
	}
	if isLocal(j.Rejects()) && !isAnyLocal {
		found.Add("rejected", "on Dataflow, rejected events need a BigQuery table or a topic; "+
			"add rejected: bq://PROJECT.DATASET.NAME")
	}
	return compiled, found.Err()
}
