package stages

import (
	"context"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine/fold"
)

func init() {
	registerFolds()
	register.Emitter3[beam.EventTime, string, beam.X]()
}

// folded holds the outputs of a fold. Those that no aggregation uses may be missing.
type folded struct {
	blocks, parts, singles, rejects beam.PCollection
}

func allFolded(blocks, parts, singles, rejects beam.PCollection) folded {
	return folded{blocks, parts, singles, rejects}
}

// foldEvents adds the fold of a collection.
func foldEvents(s beam.Scope, all configs, sources localSources, events beam.PCollection) folded {
	isPaged := func(c config) bool { return c.Gathering.Way == inPagedState }
	needsMore := func(c config) bool { return c.Gathering.DedupeStep || isPaged(c) != isPaged(all[0]) }
	work := folding{Configs: all, Sources: sources}
	if slices.ContainsFunc(all, needsMore) || len(work.Sources.Handles) > 0 {
		return allFolded(beam.ParDo4(s, &foldFn{work}, events))
	}
	fn := &foldPlainFn{work}
	if isPaged(all[0]) { // An update refuses a step that keeps its name and changes its coder.
		parts, rejects := beam.ParDo2(s.Scope("Parts"), fn, events, partialsOf(reflect.TypeFor[fold.Part]()))
		return folded{parts: parts, rejects: rejects}
	}
	blocks, rejects := beam.ParDo2(s, fn, events, partialsOf(reflect.TypeFor[[]byte]()))
	return folded{blocks: blocks, rejects: rejects}
}

func partialsOf(t reflect.Type) beam.TypeDefinition {
	return beam.TypeDefinition{Var: beam.XType, T: t}
}

// foldFn is the fold with all its outputs, and with what a local source needs.
type foldFn struct{ Fold folding }

func (fn *foldFn) Setup() error { return fn.Fold.setup() }

func (fn *foldFn) StartBundle(ctx context.Context, _ emitBlock, _ emitPart, _ emitSingle, _ emitBatch) error {
	if err := fn.Fold.Sources.refresh(ctx); err != nil {
		return err
	}
	fn.Fold.recallIDs()
	return nil
}

func (fn *foldFn) ProcessElement(
	pane beam.PaneInfo, at beam.EventTime, event beam.T,
	block emitBlock, part emitPart, single emitSingle, batch emitBatch,
) {
	fn.Fold.closeSettled(pane)
	fn.Fold.add(at, event)
	if fn.Fold.isFull() {
		fn.Fold.makeRoom(outputs{block, part, single, batch})
	}
}

func (fn *foldFn) FinishBundle(
	ctx context.Context, block emitBlock, part emitPart, single emitSingle, batch emitBatch,
) error {
	return fn.Fold.finishBundle(ctx, outputs{block, part, single, batch})
}

// foldPlainFn is the fold with one output for either blocks or parts.
// Beam charges each element and bundle for an unused output too.
type foldPlainFn struct{ Fold folding }

type emitPartial = func(beam.EventTime, string, beam.X)

func (fn *foldPlainFn) Setup() error { return fn.Fold.setup() }

func (fn *foldPlainFn) ProcessElement(at beam.EventTime, event beam.T, partial emitPartial, batch emitBatch) {
	fn.Fold.add(at, event)
	if fn.Fold.isFull() {
		fn.Fold.makeRoom(plainOutputs(partial, batch))
	}
}

func (fn *foldPlainFn) FinishBundle(ctx context.Context, partial emitPartial, batch emitBatch) error {
	return fn.Fold.finishBundle(ctx, plainOutputs(partial, batch))
}

func plainOutputs(partial emitPartial, batch emitBatch) outputs {
	return outputs{
		block: func(at beam.EventTime, shard string, block []byte) { partial(at, shard, block) },
		part:  func(at beam.EventTime, shard string, part fold.Part) { partial(at, shard, part) },
		batch: batch,
	}
}
