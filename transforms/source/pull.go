package source

import (
	"context"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/internal/replay"
	"github.com/mullion/mullion/internal/runner"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	beam.RegisterDoFn(&pullFn{})
	register.Emitter2[beam.EventTime, int64]()
}

// Prism passes on a bundle's output when that ends, and spends CPU on each. A turn with no message is longer.
const busyTurn, idleTurn = 200 * time.Millisecond, time.Second

var untimedMessages = beam.NewCounter("mullion", "untimed")

type emitWatermark = func(beam.EventTime, int64)

// pullFn reads on both local runners. On Prism each call is one turn. The direct runner calls it only once.
type pullFn struct {
	stages.UnboundedSource
	Source replay.ID
	State  local.Handle

	source    *localSource
	isDirect  bool
	estimator sdf.ManualWatermarkEstimator
}

func (fn *pullFn) SourceID() replay.ID { return fn.Source }

func (fn *pullFn) StateHandle() local.Handle { return fn.State }

func (fn *pullFn) Setup(ctx context.Context) error {
	source, err := fn.Source.Find()
	fn.source, _ = source.(*localSource)
	fn.isDirect = runner.IsDirect(ctx)
	return err
}

// CreateWatermarkEstimator returns the DoFn's own, since the direct runner has none to give to ProcessElement.
func (fn *pullFn) CreateWatermarkEstimator() *sdf.ManualWatermarkEstimator {
	fn.estimator.UpdateWatermark(time.UnixMilli(-record.Forever))
	return &fn.estimator
}

func (fn *pullFn) ProcessElement(
	ctx context.Context, tracker *sdf.LockRTracker, _ []byte, emit emitPulled, toSinks emitWatermark,
) (sdf.ProcessContinuation, error) {
	current, err := fn.source.runOf(ctx)
	if err != nil {
		return sdf.StopProcessing(), err
	}
	began := time.Now()
	length := idleTurn
	for {
		pulled, watermark, more, err := current.next()
		if err != nil {
			return sdf.StopProcessing(), err
		}
		for i := range pulled {
			notePulled(ctx, current, &pulled[i])
			emit(&pulled[i])
			length = busyTurn
		}
		if more && (fn.isDirect || time.Since(began) < length) {
			continue
		}
		fn.estimator.UpdateWatermark(time.UnixMilli(watermark))
		err = current.report(watermark, !more, func(at int64) { toSinks(mtime.Time(at), at) })
		if !more {
			toSinks(mtime.Time(watermark), record.Forever)
		}
		return stages.EndTurn(tracker, more), err
	}
}

func notePulled(ctx context.Context, current *run, pulled *stream.Pulled) {
	if len(pulled.Untimed) > 0 {
		untimedMessages.Inc(ctx, int64(len(pulled.Untimed)))
		current.warnOfUntimed(pulled.Messages[pulled.Untimed[0]])
	}
	if !pulled.WasJudged {
		current.hasGivenNew.Store(true)
	}
}

// Teardown ends the run on the direct runner, whether it has failed or not. Any other may drop a DoFn at any time.
func (fn *pullFn) Teardown() error {
	if !fn.isDirect || fn.source == nil {
		return nil
	}
	return fn.source.endRun()
}
