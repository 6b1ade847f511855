package replay

import (
	"context"
	"strconv"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/runner"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	beam.RegisterFunction(nothing)
	beam.RegisterDoFn(&confirmAtEndFn{})
	beam.RegisterDoFn(&confirmByTimerFn{})
	register.Emitter1[int64]()
	register.Emitter2[string, int64]()
}

// Done returns an empty PCollection<int64> whose watermark follows that of a sink's output.
func Done(s beam.Scope, written beam.PCollection) beam.PCollection {
	return beam.ParDo(s, nothing, written)
}

func nothing(record.Batch, func(int64)) {}

// SendReceipts tells the sources how far a sink has written. done is as from Done, in the global window.
//
// A DoFn cannot read its watermark. So each of a source's watermarks sets a timer, behind the sink.
func (ids Sources) SendReceipts(s beam.Scope, done beam.PCollection, sink Sink) error {
	s = s.Scope("Receipts")
	for _, id := range ids {
		source, err := id.Find()
		if err != nil {
			return err
		}
		to := receipt{Source: id, Sink: source.AddSink(sink)}
		watermarks := beam.Flatten(s, source.Watermarks(), done)
		keyed := beam.ParDo(s, &confirmAtEndFn{To: to}, watermarks)
		stages.EndWith(s, beam.ParDo(s, &confirmByTimerFn{To: to, Timer: timers.InEventTime("written")}, keyed))
	}
	return nil
}

type receipt struct {
	Source ID
	Sink   int
}

func (r receipt) send(ctx context.Context, written int64) error {
	source, err := r.Source.Find()
	if err != nil {
		return err
	}
	return source.Confirm(ctx, r.Sink, written)
}

// confirmAtEndFn serves the direct runner, which has no timers, and finishes a step only after all those before it.
type confirmAtEndFn struct {
	To receipt

	watermarks []int64
}

func (fn *confirmAtEndFn) ProcessElement(ctx context.Context, watermark int64, emit func(string, int64)) {
	if runner.IsDirect(ctx) {
		fn.watermarks = append(fn.watermarks, watermark)
	} else {
		emit("", watermark)
	}
}

func (fn *confirmAtEndFn) FinishBundle(ctx context.Context, _ func(string, int64)) error {
	watermarks := fn.watermarks
	fn.watermarks = nil
	for _, watermark := range watermarks {
		if err := fn.To.send(ctx, watermark); err != nil {
			return err
		}
	}
	return nil
}

type confirmByTimerFn struct {
	To    receipt
	Timer timers.EventTime
}

func (fn *confirmByTimerFn) ProcessElement(tp timers.Provider, _ string, watermark int64, _ func(int64)) {
	fn.Timer.Set(tp, time.UnixMilli(watermark), timers.WithTag(strconv.FormatInt(watermark, 10)))
}

func (fn *confirmByTimerFn) OnTimer(
	ctx context.Context, _ timers.Provider, _ string, timer timers.Context, _ func(int64),
) error {
	written, err := strconv.ParseInt(timer.Tag, 10, 64)
	if err != nil {
		return err
	}
	return fn.To.send(ctx, written)
}
