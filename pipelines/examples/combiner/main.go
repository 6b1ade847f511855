// Combiner is mullion with one more combiner, active_hours, which its jobs can use on every runner.
//
//	go run ./pipelines/examples/combiner run pipelines/examples/combiner/job.yaml
package main

import (
	"math/bits"
	"time"

	"github.com/mullion/mullion/pipelines/cli"
	"github.com/mullion/mullion/transforms/combine"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	combine.Register[activeHours]("active_hours", combine.Signature{Result: record.Int})
}

// activeHours counts how many of the 24 hours of the day, in UTC, have had an event.
type activeHours struct{ seen int64 }

func (a *activeHours) Add(in *combine.Input) { a.seen |= 1 << time.UnixMilli(in.Time).UTC().Hour() }

func (a *activeHours) Merge(other *activeHours) { a.seen |= other.seen }

func (a *activeHours) Result(combine.Context) record.Value {
	return record.IntValue(int64(bits.OnesCount64(uint64(a.seen))))
}

func (a *activeHours) State(c *combine.Codec) { c.Int(&a.seen) }

func main() { cli.Main() }
