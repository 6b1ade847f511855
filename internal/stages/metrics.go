package stages

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/transforms/record"
)

var counters = func() (all []beam.Counter) {
	for name := range (record.Tally{}).All() {
		all = append(all, beam.NewCounter("mullion", name))
	}
	return all
}()

// count adds a tally to Beam's metrics.
func count(ctx context.Context, tally record.Tally) {
	i := 0
	for _, n := range tally.All() {
		if n != 0 {
			counters[i].Inc(ctx, n)
		}
		i++
	}
}

// emitCounted counts batches and emits them.
func emitCounted(ctx context.Context, emit func(record.Batch), batches ...record.Batch) {
	for _, batch := range batches {
		count(ctx, batch.Tally)
		emit(batch)
	}
}
