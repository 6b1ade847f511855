package stages

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/internal/runner"
)

// Here are the refusals of graphs in which Beam would give a wrong result in silence.

func init() { beam.RegisterDoFn(&refuseDirectStampsFn{}) }

var (
	errSideInput = errors.New("the rows of aggregate.Into are a side input, and Beam would look them up in fixed " +
		"windows that they are not in; first give them windows of Beam's own, with beam.WindowInto")
	errDirectSideInput = errors.New("the rows of aggregate.Into are a side input, and the direct runner would give " +
		"those of all windows at once; run on Prism, or if you want them all, first move them to the global window")
	errJoin = errors.New("the rows of aggregate.Into are joined with a collection in fixed windows that they are " +
		"not in, so none would match; first give them those windows, with beam.WindowInto")
	errDirectStamps = errors.New("the events are results of a grouping, which the direct runner stamps with the time " +
		"of their first element and not their window's end; aggregate them before any beam.WindowInto or " +
		"beam.Flatten, name the field that holds their time, or run on Prism")
)

// fileWriters names the transforms whose DoFns write each window over the one before.
var fileWriters = map[string]string{
	"textio.writeFileFn":       "textio.Write",
	"avroio.writeAvroFn":       "avroio.Write",
	"parquetio.parquetWriteFn": "parquetio.Write",
}

// rowsGuard refuses the later steps that would go wrong on rows in their own windows.
//
// Those exist only once the graph is whole. Beam then calls a DoFn's code in the program that built it just once:
// to set it up on the direct runner, and to marshal it for any other.
type rowsGuard struct {
	scope beam.Scope
	// windows is nil on a worker, and for the global window. areTrue is as from nominalWindows.
	windows *window.Fn
	areTrue bool
}

// MarshalJSON stores nothing.
func (g rowsGuard) MarshalJSON() ([]byte, error) { return []byte("{}"), g.check(false) }

func (g rowsGuard) check(isDirect bool) error {
	if g.windows == nil {
		return nil
	}
	steps := lineage.Steps(g.scope)
	for _, step := range steps {
		for _, in := range step.Input {
			if in.From.WindowingStrategy().Fn != g.windows {
				continue
			}
			writer, writesFile := fileWriters[path.Base(step.Name())]
			switch {
			case writesFile:
				return fmt.Errorf("%s would write each window of aggregate.Into over the one before; first move the "+
					"rows to the global window, with beam.WindowInto(s, window.NewGlobalWindows(), rows)", writer)
			case in.Kind != graph.Main && isDirect:
				return errDirectSideInput
			case in.Kind != graph.Main && !g.areTrue:
				return errSideInput
			case step.Op == graph.CoGBK && !g.areTrue && takesStockWindows(step, steps):
				return errJoin
			}
		}
	}
	return nil
}

// takesStockWindows reports whether some input of a step is in windows that no aggregation gave it.
func takesStockWindows(step *graph.MultiEdge, all []*graph.MultiEdge) bool {
	ofRows := map[*window.Fn]bool{}
	for _, other := range all {
		if other.DoFn == nil {
			continue
		}
		if split, isSplit := other.DoFn.Recv.(*splitByWindowFn); isSplit {
			ofRows[split.Guard.windows] = true
		}
	}
	isStock := func(in *graph.Inbound) bool { return !ofRows[in.From.WindowingStrategy().Fn] }
	return slices.ContainsFunc(step.Input, isStock)
}

// guardStamps refuses, on the direct runner, events whose stamps unwindow cannot mend and a plan goes by.
func guardStamps(s beam.Scope, plan *engine.Plan, events lineage.Lineage) {
	a := plan.Spec
	goesByStamps := !a.Time.IsInPayload() && a.Time.Attribute == "" && a.Payload == "" && !plan.IsGlobal()
	if goesByStamps && runner.Chosen().IsLocal() && events.MayHaveGroupingTimes() && !events.HasGroupingTimes() {
		beam.ParDo0(s.Scope("Guard"), &refuseDirectStampsFn{}, beam.Impulse(s))
	}
}

type refuseDirectStampsFn struct{}

func (*refuseDirectStampsFn) Setup(ctx context.Context) error {
	if runner.IsDirect(ctx) {
		return errDirectStamps
	}
	return nil
}

func (*refuseDirectStampsFn) ProcessElement([]byte) {}
