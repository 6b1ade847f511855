package stages

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window/trigger"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	register.Iter1[[]byte]()
	beam.RegisterDoFn(&finishPaneFn{})
}

// groupInWindows groups blocks by key, in windows that fire at their end, and again in full for each straggler.
//
// A combine would add only cost. The part of it that a runner may put before the shuffle merges within a bundle, as
// the step before has done, and the rest is given the same list of values as a grouping gives.
func groupInWindows(s beam.Scope, c config, windows *window.Fn, blocks beam.PCollection) beam.PCollection {
	s = s.Scope("Window")
	blocks = beam.WindowInto(s, windows, blocks,
		beam.Trigger(trigger.AfterEndOfWindow().LateFiring(trigger.Always())),
		beam.PanesAccumulate(),
		beam.AllowedLateness(millis(c.allowedLateness())),
	)
	return beam.GroupByKey(s, blocks)
}

// allowedLateness has Lead in it because a straggler can still touch a session for a gap after it expires.
func (c *config) allowedLateness() int64 { return c.plan.Wait + c.retention() + c.plan.Lead() }

// readPane returns the blocks of a firing. It merges them as it goes, since a long session may have any number.
func (c *config) readPane(next func(*[]byte) bool) (list blockList, err error) {
	for block := range valuesOf(next) {
		if len(block) == 0 { // It was there only to stretch a session.
			continue
		}
		list.add(block)
		if list.size >= bytesPerMerge && list.hasDoubled() {
			list, err = c.compact(list)
		}
		if err != nil {
			break
		}
	}
	return list, err
}

// finishPanes makes the rows of each firing, and returns them in the global window.
func finishPanes(s beam.Scope, c config, panes beam.PCollection) beam.PCollection {
	s = s.Scope("Finish")
	return intoGlobalWindow(s, beam.ParDo(s, &finishPaneFn{Config: c}, panes))
}

// paneFinisher is what the steps share that are given one key's window at a time.
type paneFinisher struct {
	*finish.Finisher
	config *config
}

func (f *paneFinisher) setup(c *config) error {
	if err := c.setup(); err != nil {
		return err
	}
	*f = paneFinisher{finish.NewFinisher(c.plan), c}
	return nil
}

func (f *paneFinisher) emitRows(
	ctx context.Context, blocks [][]byte, query finish.Query, emit func(record.Batch),
) error {
	query.Closed = f.config.closedByClock()
	batches, err := f.Rows(blocks, query)
	f.config.emitCounted(ctx, emit, batches...)
	return err
}

type finishPaneFn struct {
	Config config

	finisher paneFinisher
}

func (fn *finishPaneFn) Setup() error { return fn.finisher.setup(&fn.Config) }

func (fn *finishPaneFn) ProcessElement(
	ctx context.Context, w beam.Window, _ string, next func(*[]byte) bool, emit func(record.Batch),
) error {
	c := &fn.Config
	list, err := c.readPane(next)
	if err != nil {
		return err
	}
	query := allWindows()
	if c.Gathering.Way == inBeamWindows {
		query = c.windowsInside(w)
	}
	return fn.finisher.emitRows(ctx, list.blocks, query, emit)
}
