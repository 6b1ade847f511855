package stages

import (
	"context"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	register.DoFn7x0[context.Context, beam.EventTime, beam.T, emitBlock, emitPart, emitSingle, emitBatch](&foldFn{})
}

// foldFn folds a bundle of events, and emits its blocks at the end.
type foldFn struct {
	Config config

	folder *fold.Folder
	out    emitter
	// earliest is the least timestamp in the bundle, and current that of the element being folded.
	earliest, current beam.EventTime
	count             int
}

func (fn *foldFn) Setup() error {
	if err := fn.Config.setup(); err != nil {
		return err
	}
	fn.folder = fn.Config.plan.NewFolder()
	fn.folder.Routing = fn.Config.Gathering.Routing
	fn.folder.Divert = func(event fold.Single) { fn.out.divert(event, fn.current) }
	return nil
}

func (fn *foldFn) ProcessElement(
	ctx context.Context, at beam.EventTime, event beam.T,
	block emitBlock, part emitPart, single emitSingle, batch emitBatch,
) {
	const mostGroups, checkEvery = 1 << 20, 1 << 12
	if fn.count == 0 { // StartBundle would add a tenth to the cost of a small bundle.
		if fn.earliest = at; fn.Config.Env.Stream && !fn.Config.Env.ByPublishTime {
			// No watermark is ahead of the clock, so only events that are late by the clock need their payload kept.
			fn.folder.MayBeLate = time.Now().UnixMilli() - fn.Config.plan.Wait - fn.Config.plan.Late
		}
	}
	fn.out = emitter{&fn.Config, block, part, single, batch}
	fn.earliest = min(fn.earliest, at)
	fn.current = at
	stamp := at.Milliseconds()
	if fn.Config.Env.Stream && fn.Config.Env.ByPublishTime {
		fn.folder.Expired = stamp - fn.Config.plan.Wait - fn.Config.plan.Late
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
		fn.FinishBundle(ctx, block, part, single, batch)
	}
}

func (fn *foldFn) message(m record.Message, stamp int64) {
	if fn.Config.Env.ByPublishTime {
		m.Published = stamp
	}
	fn.folder.Message(&m, stamp)
}

func (fn *foldFn) FinishBundle(
	ctx context.Context, block emitBlock, part emitPart, single emitSingle, batch emitBatch,
) {
	fn.out, fn.count = emitter{&fn.Config, block, part, single, batch}, 0
	parts, rest := fn.folder.Cut()
	for _, part := range parts {
		fn.out.toGather(part, fn.earliest)
	}
	if count(ctx, rest.Tally); len(rest.Rejects) > 0 {
		batch(fn.earliest, rest)
	}
}
