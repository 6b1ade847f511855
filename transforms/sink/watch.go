package sink

import (
	"context"

	"github.com/mullion/mullion/internal/writing"
	"github.com/mullion/mullion/transforms/record"
)

type writeBatches = func(context.Context, []record.Batch) error

// watched makes a write name its place and the batches' aggregation, when it is slow or fails.
func watched(place string, write writeBatches) writeBatches {
	return func(ctx context.Context, batches []record.Batch) error {
		output := writing.Output{Place: place}
		if len(batches) > 0 {
			output.Aggregation = batches[0].Aggregation
		}
		return writing.To(output, func() error { return write(ctx, batches) })
	}
}
