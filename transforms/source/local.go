package source

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	beam.RegisterDoFn(&pullFn{})
	register.Emitter2[beam.EventTime, record.Message]()
}

// Journal says where Prism keeps the messages that it has acked.
type Journal struct {
	// Dir is a folder for this source alone.
	Dir string
	// Keep is how long a message stays there. Make it longer than your longest window. Zero is an hour.
	Keep time.Duration
	// UntilIdle, if not zero, ends the input after so long with no message.
	UntilIdle time.Duration
}

// Prism reads projects/P/subscriptions/S or projects/P/topics/T on the Prism runner. It honours
// PUBSUB_EMULATOR_HOST. Timestamps and the watermark follow publish time, and redeliveries are dropped.
//
// Nothing in Prism outlives the process, so a message is acked only once it is on disk,
// and the next run starts with the messages that are still kept there: delivery is at least once.
func Prism(s beam.Scope, name string, journal Journal) (beam.PCollection, error) {
	if _, err := gcp.ParseName(name); err != nil {
		return beam.PCollection{}, err
	} else if journal.Dir == "" {
		return beam.PCollection{}, errors.New("source.Prism needs a folder in Journal.Dir")
	}
	s = s.Scope("PubSub")
	return beam.ParDo(s, &pullFn{Name: name, Journal: journal}, beam.Impulse(s)), nil
}

// readers holds the open reader of each journal, since each bundle may get another DoFn.
var readers sync.Map

type pullFn struct {
	stages.UnboundedSource
	Name    string
	Journal Journal
}

func (fn *pullFn) InitialWatermarkEstimatorState(beam.EventTime, offsetrange.Restriction, []byte) int64 {
	return -record.Forever
}

func (fn *pullFn) CreateWatermarkEstimator(state int64) *sdf.ManualWatermarkEstimator {
	return &sdf.ManualWatermarkEstimator{State: time.UnixMilli(state)}
}

func (fn *pullFn) WatermarkEstimatorState(e *sdf.ManualWatermarkEstimator) int64 {
	return e.State.UnixMilli()
}

func (fn *pullFn) ProcessElement(
	ctx context.Context, estimator *sdf.ManualWatermarkEstimator, tracker *sdf.LockRTracker, _ []byte, emit func(beam.EventTime, record.Message),
) (sdf.ProcessContinuation, error) {
	found, _ := readers.Load(fn.Journal.Dir)
	reader, open := found.(*stream.Raw)
	if !open {
		var err error
		if reader, err = stream.OpenRaw(ctx, fn.Name, fn.Journal.Dir, cmp.Or(fn.Journal.Keep, time.Hour), fn.Journal.UntilIdle); err != nil {
			return sdf.StopProcessing(), err
		}
		readers.Store(fn.Journal.Dir, reader)
	}
	messages, watermark, more, err := reader.Next(ctx)
	for _, m := range messages {
		emit(mtime.Time(m.Published), m)
	}
	if estimator.UpdateWatermark(time.UnixMilli(max(watermark, 0))); err != nil || !more {
		readers.Delete(fn.Journal.Dir)
		err = errors.Join(err, reader.Close())
	}
	return stages.EndTurn(tracker, more), err
}
