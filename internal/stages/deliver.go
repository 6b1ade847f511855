package stages

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	beam.RegisterDoFn(&deliverFn{})
	register.Function1x0(discard)
	register.Emitter1[int64]()
}

// Deliver takes a batch that has passed every sink in the graph. Calls may overlap.
type Deliver func(record.Batch) error

// DeliverTo hands each batch to the Deliver that deliver stands for.
func DeliverTo(s beam.Scope, deliver local.Handle, batches beam.PCollection) {
	s = s.Scope("Deliver")
	EndWith(s, beam.ParDo(s, &deliverFn{Deliver: deliver}, batches))
}

// EndWith consumes the output of a last step, which is of no use. Prism spins a core while a stage with none runs.
func EndWith(s beam.Scope, last beam.PCollection) { beam.ParDo0(s, discard, beam.Reshuffle(s, last)) }

func discard(beam.T) {}

type deliverFn struct{ Deliver local.Handle }

func (fn *deliverFn) ProcessElement(_ context.Context, batch record.Batch, _ func(int64)) error {
	deliver, ok := local.Find[Deliver](fn.Deliver)
	if !ok {
		return ErrNotLocal
	}
	return deliver(batch)
}
