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
	register.Emitter1[int]()
}

// Deliver takes a batch that has passed every sink in the graph. Calls may overlap.
type Deliver func(record.Batch) error

// DeliverTo hands each batch to the Deliver that deliver stands for.
func DeliverTo(s beam.Scope, deliver local.Handle, batches beam.PCollection) {
	s = s.Scope("Deliver")
	// Prism spins a core while a stage with no output runs, so this one gets an output that stays empty.
	empty := beam.ParDo(s, &deliverFn{Deliver: deliver}, batches)
	beam.ParDo0(s, discard, beam.Reshuffle(s, empty))
}

func discard(int) {}

type deliverFn struct{ Deliver local.Handle }

func (fn *deliverFn) ProcessElement(_ context.Context, batch record.Batch, _ func(int)) error {
	deliver, ok := local.Find[Deliver](fn.Deliver)
	if !ok {
		return ErrNotLocal
	}
	return deliver(batch)
}
