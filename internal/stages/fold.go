package stages

import (
	"context"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	register.DoFn7x0[context.Context, beam.EventTime, beam.T, emitBlock, emitPart, emitSingle, emitBatch](&foldFn{})
	register.Emitter3[beam.EventTime, string, fold.Single]()
	beam.RegisterType(reflect.TypeFor[fold.Single]())
}

// The outputs of a fold. A graph uses either its blocks or its parts.
type (
	emitBlock  = func(beam.EventTime, string, []byte)
	emitPart   = func(beam.EventTime, string, fold.Part)
	emitSingle = func(beam.EventTime, string, fold.Single)
	emitBatch  = func(beam.EventTime, record.Batch)
)

// Events aggregates a collection of JSON as []byte or string, of record.Message, or of structs.
func (f Form) Events(s beam.Scope, events beam.PCollection) Output {
	if events.WindowingStrategy().Fn.Kind != window.GlobalWindows { // FinishBundle can emit into no other.
		events = beam.WindowInto(s.Scope("Unwindow"), window.NewGlobalWindows(), events)
	}
	f.Behind = !f.Stream
	return f.gather(s, beam.ParDoN(s.Scope("Fold"), &foldFn{Form: f}, events), false)
}

// outlet sends what a folder holds down the outputs that the graph uses.
type outlet struct {
	form   *Form
	block  emitBlock
	whole  emitPart
	single emitSingle
	batch  emitBatch
}

// part emits a part. at is a time that the watermark has not passed.
func (o *outlet) part(part fold.Part, at beam.EventTime) {
	switch f := o.form; {
	case f.Stateful():
		o.whole(at, part.Shard, part)
	case f.nativeSessions():
		// Stamped wait later, the session closes wait after its end. An empty block stretches it to the last event.
		o.block(mtime.Time(part.First+f.plan.Wait), part.Shard, part.Block)
		if part.Last != part.First {
			o.block(mtime.Time(part.Last+f.plan.Wait), part.Shard, nil)
		}
	default:
		o.block(mtime.Time(part.First), part.Shard, f.reading.deposit(part.Block, f.routes.Windows(part.First)))
	}
}

func (o *outlet) divert(event fold.Single, at beam.EventTime) {
	if event.ID != "" {
		o.single(at, event.ID, event)
	} else {
		o.part(event.Parts[0], at)
	}
}

// foldFn folds a bundle of events, and emits its blocks at the end.
type foldFn struct {
	Form Form

	folder *fold.Folder
	out    outlet
	// earliest is the least timestamp in the bundle, and current that of the element being folded.
	earliest, current beam.EventTime
	count             int
}

func (fn *foldFn) Setup() error {
	if err := fn.Form.setup(); err != nil {
		return err
	}
	fn.folder = fn.Form.plan.NewFolder()
	fn.folder.Routing = fn.Form.routes
	fn.folder.Divert = func(event fold.Single) { fn.out.divert(event, fn.current) }
	return nil
}

func (fn *foldFn) ProcessElement(ctx context.Context, at beam.EventTime, event beam.T, block emitBlock, whole emitPart, single emitSingle, batch emitBatch) {
	const mostGroups, checkEvery = 1 << 20, 1 << 12
	if fn.count == 0 { // StartBundle would add a tenth to the cost of a small bundle.
		if fn.earliest = at; fn.Form.Stream && !fn.Form.ByPublishTime {
			// No watermark is ahead of the clock, so only events that are late by the clock need their payload kept.
			fn.folder.MayBeLate = time.Now().UnixMilli() - fn.Form.plan.Wait - fn.Form.plan.Late
		}
	}
	fn.out, fn.earliest, fn.current = outlet{&fn.Form, block, whole, single, batch}, min(fn.earliest, at), at
	stamp := at.Milliseconds()
	if fn.Form.Stream && fn.Form.ByPublishTime {
		fn.folder.Expired = stamp - fn.Form.plan.Wait - fn.Form.plan.Late
	}
	switch event := event.(type) {
	case record.Message:
		fn.message(event, stamp)
	case []byte:
		fn.message(record.Message{Data: event}, stamp)
	case string:
		fn.message(record.Message{Data: []byte(event)}, stamp)
	default:
		fn.folder.Struct(reflect.ValueOf(event), stamp)
	}
	if fn.count++; fn.count%checkEvery == 0 && fn.folder.Groups() > mostGroups {
		fn.FinishBundle(ctx, block, whole, single, batch)
	}
}

func (fn *foldFn) message(m record.Message, stamp int64) {
	if fn.Form.ByPublishTime {
		m.Published = stamp
	}
	fn.folder.Message(&m, stamp)
}

func (fn *foldFn) FinishBundle(ctx context.Context, block emitBlock, whole emitPart, single emitSingle, batch emitBatch) {
	fn.out, fn.count = outlet{&fn.Form, block, whole, single, batch}, 0
	parts, rest := fn.folder.Cut()
	for _, part := range parts {
		fn.out.part(part, fn.earliest)
	}
	if count(ctx, rest.Tally); len(rest.Rejects) > 0 {
		batch(fn.earliest, rest)
	}
}
