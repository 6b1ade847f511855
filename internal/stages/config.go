package stages

import (
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/internal/plans"
	"github.com/mullion/mullion/transforms/spec"
)

// Environment says where an aggregation runs, and on what kind of input.
type Environment struct {
	// Stream says that the input has no end.
	Stream bool
	// Distributed spreads keys over many workers, as on Dataflow.
	Distributed bool
	// ByPublishTime says that a stream's watermark follows its elements' timestamps, which are publish times.
	ByPublishTime bool
	// Shared, if set, stands for a *SharedMemory.
	Shared local.Handle
}

// config is what every DoFn of an aggregation knows. Its exported fields travel to the workers.
type config struct {
	Spec      spec.Aggregation
	Setting   engine.Setting
	Env       Environment
	Gathering gathering

	plan   *engine.Plan
	way    way
	shared *SharedMemory
}

func newConfig(plan *engine.Plan, env Environment, input inputKind) config {
	chosen := chooseGathering(plan, env, input)
	return config{
		Spec:      plan.Spec,
		Setting:   plan.Setting,
		Env:       env,
		Gathering: chosen,
		plan:      plan,
		way:       ways[chosen.Way],
	}
}

// setup restores the unexported fields on a worker.
func (c *config) setup() error {
	plan, err := plans.Compile(c.Spec, c.Setting)
	if err != nil {
		return err
	}
	c.plan = plan
	c.way = ways[c.Gathering.Way]
	c.shared, _ = local.Find[*SharedMemory](c.Env.Shared)
	return nil
}

// retention is how long a window is kept once it has closed. Where publish time decides what is late, an
// event that was in time may still be on its way when the watermark says that its window has expired.
func (c *config) retention() int64 {
	if c.Env.ByPublishTime {
		return c.plan.Late + engine.Grace
	}
	return c.plan.Late
}

// closedByClock returns the latest end of a window that can truly have closed. A drain fires later ones too.
func (c *config) closedByClock() int64 {
	const skew = time.Second
	return time.Now().Add(skew).UnixMilli() - c.plan.Wait
}

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }
