// Package stages holds the Beam steps of an aggregation: fold events into blocks,
// gather the blocks of each window, and finish them as rows.
//
// gathering.go chooses the way of gathering, and each way has a file: global.go, strips.go,
// windows.go, sessions.go and paged.go. Beam's own windows and sessions go on in slices.go, panes.go and wait.go.
//
// Dataflow matches an update to the running job by the names of its steps, its state and its coders.
// Those come from the names of scopes, of DoFn types, and of the types that are stored or shuffled.
package stages

import (
	"iter"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/internal/runner"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	beam.RegisterType(reflect.TypeFor[record.Batch]())
	beam.RegisterType(reflect.TypeFor[record.Message]())
	register.Emitter1[record.Batch]()
	register.Function2x2(atWindowEnd)
}

// Output is the PCollection<record.Batch> that come of a job's aggregations, in the global window.
// Rows and rejects are apart because flattening them would make Prism copy every row once more.
type Output struct {
	// Branches has one for each plan.
	Branches []Branch
	// Rejects holds what the fold rejected. It is not valid after FromFeed, whose rows hold that too.
	Rejects beam.PCollection
}

// Events aggregates a collection of JSON as []byte or string, of record.Message, or of structs.
// The plans must have been compiled together.
func Events(s beam.Scope, plans []*engine.Plan, env Environment, events beam.PCollection) Output {
	guardStamps(s, plans[0], lineage.Of(s, events))
	events = unwindow(s, events)
	sources := localSourcesOf(lineage.Of(s, events))
	input := fromCollection
	if sources.IsFused {
		input = fromFusedSource
	}
	all := newConfigs(plans, env, input)
	return afterFold(s, all, foldEvents(s.Scope("Fold"), all, sources, events))
}

// unwindow moves events to the global window, since FinishBundle can emit into no other.
func unwindow(s beam.Scope, events beam.PCollection) beam.PCollection {
	if runner.Chosen().IsLocal() && lineage.Of(s, events).HasGroupingTimes() {
		events = beam.ParDo(s.Scope("Restamp"), atWindowEnd, events)
	}
	if events.WindowingStrategy().Fn.Kind == window.GlobalWindows {
		return events
	}
	return intoGlobalWindow(s.Scope("Unwindow"), events)
}

// atWindowEnd stamps a group's result as Beam's model says. The direct runner gives it its first element's stamp.
func atWindowEnd(w beam.Window, element beam.T) (beam.EventTime, beam.T) {
	return w.MaxTimestamp(), element
}

// Files is Events for those in the files that patterns match.
func Files(s beam.Scope, plans []*engine.Plan, env Environment, patterns []string) Output {
	all := newConfigs(plans, env, fromFiles)
	read := s.Scope("Read")
	lists := beam.Create(read, patterns)
	if env.Distributed {
		lists = beam.ParDo(read, listFiles, lists)
		lists = splitFiles(read, all, lists)
		lists = splitTables(read, all, patterns, lists)
		lists = beam.Reshuffle(read, lists)
	}
	return afterFold(s, all, allFolded(beam.ParDo4(read, &readFn{Configs: all}, lists)))
}

// partials holds the collections of partial results, to be flattened. A way of gathering uses one of the two forms.
type partials struct {
	blocks, parts []beam.PCollection
}

// afterFold turns the outputs of a fold into rows.
func afterFold(s beam.Scope, all configs, from folded) Output {
	out := Output{Rejects: from.rejects}
	for i, c := range all {
		prefix := all.keyPrefix(i)
		scope := branchScope(s, c.plan.ID())
		var in partials
		if c.Gathering.Way == inPagedState {
			in.parts = append(in.parts, pick(scope, "Parts", prefix, from.parts))
		} else {
			in.blocks = append(in.blocks, pick(scope, "Blocks", prefix, from.blocks))
		}
		if c.Gathering.DedupeStep {
			blocks, parts := dedupe(scope.Scope("Dedupe"), c, pick(scope, "Singles", prefix, from.singles))
			if c.Env.Tallies {
				var tallies beam.PCollection
				parts, tallies = beam.ParDo2(scope.Scope("Repeats"), tallyRepeats, parts)
				out.Rejects = beam.Flatten(scope, out.Rejects, tallies)
			}
			in.blocks = append(in.blocks, blocks)
			in.parts = append(in.parts, parts)
		}
		out.Branches = append(out.Branches, Branch{Scope: scope, Rows: c.way.gather(scope, c, in)})
	}
	return out
}

func intoGlobalWindow(s beam.Scope, col beam.PCollection) beam.PCollection {
	return beam.WindowInto(s, window.NewGlobalWindows(), col)
}

// valuesOf yields the values of one of Beam's iterators.
func valuesOf[T any](next func(*T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		for {
			var value T
			found := next(&value)
			if !found || !yield(value) {
				return
			}
		}
	}
}
