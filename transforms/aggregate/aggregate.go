// Package aggregate turns events into windowed rows, in any Beam pipeline.
//
// [Into] is the one call that most programs need: it takes a PCollection of
// your structs or of JSON, and yields your row type and the rejected events.
// [Events] and [Files] yield batches in place of typed rows, which is what the
// sinks take and is much faster when there are many rows.
//
// Mistakes in the aggregation, and field names or types that a struct does not
// have, are errors when the graph is built. The outputs are in the global window.
//
// On an unbounded collection, rows come when Beam's watermark passes a window's
// end plus Wait. An event counts in each of its windows whose Late has not run out.
// If any has, the event is also rejected, never dropped. With Early or Late, or when a straggler extends a session, a
// row is followed by its revisions.
package aggregate

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/plans"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/internal/structs"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

// Result is the output of an aggregation.
type Result struct {
	Schema record.Schema
	// Batches is a PCollection<record.Batch> with the rows and the rejected events.
	Batches beam.PCollection
}

// Option adapts an aggregation to where it runs.
type Option func(*settings)

// settings is what the input and the options say about an aggregation.
type settings struct {
	env     stages.Environment
	compile engine.Setting
}

func (s *settings) apply(options []Option) {
	for _, option := range options {
		option(s)
	}
}

// Distributed spreads keys over many workers. Without it, one worker merges
// them all, on all its cores, which is fastest on a local runner.
func Distributed() Option { return func(s *settings) { s.env.Distributed = true } }

// OnDataflow is Distributed for a pipeline whose unbounded input, if it has one, comes from
// Pub/Sub with publish times as timestamps. An event is then late if it was published
// after its window closed, and Beam's own fixed, sliding and session windows are used.
func OnDataflow() Option {
	return func(s *settings) {
		s.env.Distributed = true
		s.env.ByPublishTime = s.env.Stream
	}
}

// ForBigQuery matters for first, last, min_by and max_by of an undeclared JSON field. They give
// text if the field is text elsewhere in the aggregation, so that their column is a STRING and not JSON.
func ForBigQuery() Option { return func(s *settings) { s.compile.Typed = true } }

// Events aggregates a PCollection of structs, of JSON as []byte or string, or of record.Message.
// If a.Time is empty, an event's time is its element's timestamp.
//
// A struct's field answers to its Go name and to its json, beam or bigquery tag. A nil pointer is NULL.
func Events(s beam.Scope, a spec.Aggregation, events beam.PCollection, options ...Option) (Result, error) {
	element := events.Type().Type()
	isStruct := element.Kind() == reflect.Struct && !typex.IsComposite(element)
	if !isStruct && element != reflect.TypeFor[string]() && element != reflect.TypeFor[[]byte]() {
		return Result{}, fmt.Errorf("events must be structs, record.Message, or JSON as []byte or string, not %s",
			events.Type())
	}
	var chosen settings
	chosen.env.Stream = !stages.Bounded(events)
	if isStruct && element != reflect.TypeFor[record.Message]() {
		chosen.compile.Known = kindsOfFields(element)
	}
	chosen.apply(options)
	plan, err := plans.Compile(a, chosen.compile)
	if err != nil {
		return Result{}, err
	}
	s = s.Scope("Aggregate")
	return newResult(s, plan, stages.Events(s, []*engine.Plan{plan}, chosen.env, events)), nil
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
// It is many times faster than reading lines into a PCollection.
func Files(s beam.Scope, a spec.Aggregation, pattern string, options ...Option) (Result, error) {
	if !a.Time.IsInPayload() && a.Payload == "" {
		return Result{}, errors.New("time.field: events in files need a field that holds their time")
	}
	var chosen settings
	chosen.apply(options)
	plan, err := plans.Compile(a, chosen.compile)
	if err != nil {
		return Result{}, err
	}
	s = s.Scope("Aggregate")
	return newResult(s, plan, stages.Files(s, []*engine.Plan{plan}, chosen.env, []string{pattern})), nil
}

func newResult(s beam.Scope, plan *engine.Plan, out stages.Output) Result {
	return Result{Schema: plan.Schema, Batches: beam.Flatten(s, out.Branches[0].Rows, out.Rejects)}
}
