package aggregate

import (
	"log/slog"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/internal/plans"
	"github.com/mullion/mullion/internal/replay"
	"github.com/mullion/mullion/internal/runner"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/internal/structs"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

// Result is the output of an aggregation.
type Result struct {
	Schema record.Schema
	// Batches is a PCollection<record.Batch> with the rows and the rejected events, in the global window.
	// The sum of their tallies accounts for every event.
	Batches beam.PCollection

	plan *engine.Plan
	// asksForRevisions says that the option Revisions was given.
	asksForRevisions bool
	refusals         *refusals
}

// Events aggregates a PCollection of structs, of JSON as []byte or string, or of record.Message.
// If a.Time is empty, an event's time is its element's timestamp.
//
// A struct's field answers to its Go name and to its json, beam or bigquery tag. A nil pointer is NULL.
//
// On a stream the batches hold revisions, as with [Revisions], since the sinks apply them.
func Events(s beam.Scope, a spec.Aggregation, events beam.PCollection, options ...Option) (Result, error) {
	chosen, err := fitToEvents(s, &a, events, options)
	if err != nil {
		return Result{}, err
	}
	chosen.env.Tallies = true
	plan, err := compile(a, chosen)
	if err != nil {
		return Result{}, err
	}
	return aggregateEvents(s, plan, chosen, events)
}

func compile(a spec.Aggregation, chosen settings, patterns ...string) (*engine.Plan, error) {
	plan, err := plans.Compile(a, chosen.compile)
	if err != nil {
		return nil, err
	}
	return plan, checkLinked(a, patterns...)
}

// fitToEvents returns the settings for an input, and fits the aggregation's Wait to it.
func fitToEvents(s beam.Scope, a *spec.Aggregation, events beam.PCollection, options []Option) (settings, error) {
	if err := checkElements(s, events); err != nil {
		return settings{}, err
	}
	upstream := lineage.Of(s, events)
	if upstream.MayRepeat() {
		return settings{}, ErrSlidingInput
	}
	element := events.Type().Type()
	if err := checkTime(*a, element, upstream); err != nil {
		return settings{}, err
	}
	chosen := fitToRunner()
	isUnbounded := !lineage.Bounded(events)
	chosen.env.Stream = isUnbounded && runner.Chosen() != runner.Direct
	chosen.env.Interrupted = isUnbounded && !chosen.env.Stream
	chosen.env.ByPublishTime = upstream.HasPublishTimes()
	chosen.env.Script = stages.ScriptOf(upstream)
	chosen.env.Punctual = true
	if isOwnStruct(element) {
		chosen.compile.Known = kindsOfFields(element)
	}
	chosen.apply(options)
	var err error
	if chosen.env.Stream {
		a.Wait, err = waitForRows(*a, upstream)
	}
	return chosen, err
}

func aggregateEvents(s beam.Scope, plan *engine.Plan, chosen settings, events beam.PCollection) (Result, error) {
	env := chosen.env
	if env.Stream && env.Script == nil && plan.IsGlobal() && plan.Early == 0 {
		slog.Warn("a global window on a stream gives no rows until the stream ends or is drained; " +
			"set Early for running rows, or choose another window")
	}
	s = s.Scope("Aggregate")
	var batches beam.PCollection
	hasLocalSource := len(replay.SourcesOf(lineage.Of(s, events))) > 0
	if runner.Chosen() == runner.Unnamed && env.Stream && hasLocalSource {
		batches = stages.EventsOnEitherRunner(s, plan, env, events)
	} else {
		batches = allBatches(s, stages.Events(s, []*engine.Plan{plan}, env, events))
	}
	batches, err := replay.Cover(s, plan.Schema, batches)
	return newResult(plan, chosen, batches), err
}

func kindsOfFields(event reflect.Type) map[string]record.Kind {
	kinds := map[string]record.Kind{}
	for path, field := range structs.EventFields(event) {
		kinds[path] = field.Kind
	}
	return kinds
}

// Files aggregates the events in the files that a path, glob or gs:// pattern matches:
// JSON Lines, JSON arrays, CSV or TSV, plain or packed with gzip or zstd.
// It is many times faster than reading lines into a PCollection. For gs:// and bq://, import package cloud.
func Files(s beam.Scope, a spec.Aggregation, pattern string, options ...Option) (Result, error) {
	if !a.Time.IsInPayload() && a.Payload == "" {
		return Result{}, oneMistake("time.field", "events in files need a field that holds their time")
	}
	if !s.IsValid() {
		return Result{}, errNoScope
	}
	chosen := fitToRunner()
	chosen.env.Tallies = true
	chosen.apply(options)
	plan, err := compile(a, chosen, pattern)
	if err != nil {
		return Result{}, err
	}
	s = s.Scope("Aggregate")
	out := stages.Files(s, []*engine.Plan{plan}, chosen.env, []string{pattern})
	return newResult(plan, chosen, allBatches(s, out)), nil
}

func allBatches(s beam.Scope, out stages.Output) beam.PCollection {
	return beam.Flatten(s, out.Branches[0].Rows, out.Rejects)
}

func newResult(plan *engine.Plan, chosen settings, batches beam.PCollection) Result {
	return Result{
		Schema: plan.Schema, Batches: batches, plan: plan, asksForRevisions: chosen.revisions, refusals: &refusals{},
	}
}
