// Package stages holds the Beam steps of an aggregation: fold events into blocks,
// gather the blocks by window, and finish them as rows. This file has every
// choice that depends on the runner or the input.
package stages

import (
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

func init() {
	beam.RegisterType(reflect.TypeFor[record.Batch]())
	beam.RegisterType(reflect.TypeFor[record.Message]())
	beam.RegisterType(reflect.TypeFor[fold.Part]())
	register.Emitter1[record.Batch]()
	register.Emitter2[beam.EventTime, record.Batch]()
	register.Emitter2[string, record.Batch]()
	register.Emitter3[beam.EventTime, string, fold.Part]()
	register.Emitter3[beam.EventTime, string, []byte]()
}

// Form is the shape of one aggregation's graph. DoFns carry it to the workers.
type Form struct {
	Spec    spec.Aggregation
	Setting fold.Setting
	// Stream says that the input has no end.
	Stream bool
	// Distributed spreads keys over many workers, as on Dataflow.
	Distributed bool
	// ByPublishTime says that a stream's watermark follows its elements' timestamps, which are publish times.
	ByPublishTime bool
	// Reading, if set, stands for a *Reading.
	Reading local.Handle
	// Behind says that bounded blocks may be stamped earlier than the elements they came from, as after
	// a GroupByKey. Prism would drop them from any window but the global one, in silence.
	Behind bool

	plan    *fold.Plan
	reading *Reading
	routes  fold.Routing
}

// With returns the form for a plan.
func (f Form) With(plan *fold.Plan) Form {
	f.Spec, f.Setting, f.plan = plan.Spec, plan.Setting, plan
	return f
}

// setup compiles the aggregation again on a worker.
func (f *Form) setup() (err error) {
	if f.reading, _ = local.Find[*Reading](f.Reading); f.plan == nil {
		f.plan, err = fold.Compile(f.Spec, f.Setting)
	}
	if err == nil {
		f.routes = f.routing()
	}
	return err
}

// Stateful reports whether a stateful DoFn stands in for Beam's windows.
//
// On a stream those drop expired data in silence, so they serve only where publish time tells beforehand what
// will expire. They also cannot withdraw a row or make one for an empty window, and Go has no custom window function.
func (f *Form) Stateful() bool {
	p := f.plan
	if !f.Stream {
		return false
	}
	if !f.ByPublishTime || p.Early > 0 || p.Fills() || p.Spec.Having != "" || p.Spec.Top.N > 0 {
		return true
	}
	if p.Schema.Sessions {
		return p.Layout.MaxLength != 0
	}
	_, _, regular := p.Layout.Grid.Regular()
	return !regular
}

// keptFor is how long after its end a window is kept. Where publish time decides what is late, an
// event that was in time may still be on its way when the watermark says that its window has expired.
func (f *Form) keptFor() int64 {
	if f.ByPublishTime {
		return f.plan.Late + fold.Grace
	}
	return f.plan.Late
}

// ranksAgain reports whether each shard gives its own top rows, among which a later step chooses.
func (f *Form) ranksAgain() bool { return f.Distributed && f.plan.Spec.Top.N > 0 }

// The numbers of shards are part of Dataflow's state.
const streamShards, batchShards = 32, 256

func (f *Form) routing() fold.Routing {
	p, r := f.plan, fold.Routing{Shards: 1}
	switch {
	case f.Stream && !f.Stateful():
		r.Shards = 0 // Beam keeps one value for each window and element key, and merges the sessions of one.
	case !f.Distributed: // Local runners give a step one core anyway; it finds the others itself.
	case f.Stream:
		r.Shards = streamShards
	default:
		r.Shards = batchShards
	}
	if p.Schema.Sessions || f.Stateful() || p.Fills() || f.Behind {
		return r
	}
	if size, every, regular := p.Layout.Grid.Regular(); regular && f.Stream {
		r.Size, r.Period = size, every
	} else if regular {
		// One Beam window covers a strip of true ones, so that neither overlap nor many small windows cost more elements.
		const longestStrip = int64(50 * 365 * 24 * time.Hour / time.Millisecond)
		windows := int64(1 << 16)
		if f.Distributed { // There, more strips are more parallel work.
			windows = 1 << 10
		}
		if period := max(min(windows, longestStrip/every), 4*size/every) * every; period <= longestStrip {
			r.Size, r.Period = period+max(size-every, 0), period
		}
	}
	return r
}

// nativeSessions is false for bounded input: there the direct runner merges sessions across keys and
// Prism takes quadratic time, while the global window and a cut at each gap are exact.
func (f *Form) nativeSessions() bool { return f.plan.Schema.Sessions && f.Stream && !f.Stateful() }

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

func (f *Form) windowInto(s beam.Scope, blocks beam.PCollection) beam.PCollection {
	p, r := f.plan, f.routing()
	var options []beam.WindowIntoOption
	if f.Stream {
		// For a gap after a session expires, a straggler can still touch it.
		options = []beam.WindowIntoOption{
			beam.Trigger(trigger.AfterEndOfWindow().LateFiring(trigger.Always())), beam.PanesAccumulate(),
			beam.AllowedLateness(millis(p.Wait + f.keptFor() + p.Lead())),
		}
	}
	switch {
	case f.nativeSessions():
		return beam.WindowInto(s, window.NewSessions(millis(p.Layout.Gap)), blocks, options...)
	case r.Period == 0:
		return blocks
	case r.Size == r.Period:
		return beam.WindowInto(s, window.NewFixedWindows(millis(r.Size)), blocks, options...)
	}
	return beam.WindowInto(s, window.NewSlidingWindows(millis(r.Period), millis(r.Size)), blocks, options...)
}

// Output is the two PCollection<record.Batch> of an aggregation, in the global window.
// They are apart because flattening them would make Prism copy every row once more.
type Output struct {
	Rows beam.PCollection
	// Unused holds what the fold rejected.
	Unused beam.PCollection
}

// gather turns what a fold emitted into rows.
func (f *Form) gather(s beam.Scope, folded []beam.PCollection, deduped bool) Output {
	blocks, parts, singles, unused := folded[0], folded[1], folded[2], folded[3]
	if f.plan.Dedupes() && !deduped {
		keptBlocks, keptParts := f.dedupe(s.Scope("Dedupe"), singles)
		if f.Stateful() {
			parts = beam.Flatten(s, parts, keptParts)
		} else {
			blocks = beam.Flatten(s, blocks, keptBlocks)
		}
	}
	if f.Stateful() {
		return Output{f.hold(s, parts), unused}
	}
	merged := beam.CombinePerKey(s.Scope("Merge"), &mergeFn{Form: *f}, f.windowInto(s.Scope("Window"), blocks))
	if f.Stream && !f.nativeSessions() {
		return Output{f.finishAfterWait(s, merged), unused}
	}
	rows := f.finish(s.Scope("Finish"), merged)
	if f.ranksAgain() {
		rows = f.rankBounded(s.Scope("Rank"), rows)
	}
	return Output{rows, unused}
}

// Bounded reports whether a collection ends. Beam knows, but has no method that tells.
func Bounded(col beam.PCollection) bool {
	return reflect.ValueOf(col).FieldByName("n").Elem().FieldByName("bounded").Bool()
}

// Plan returns the compiled aggregation.
func (f *Form) Plan() *fold.Plan { return f.plan }
