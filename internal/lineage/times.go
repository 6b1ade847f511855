package lineage

import (
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
)

// Stamps marks the DoFn that embeds it as one that sets timestamps, although its signature does not show that.
type Stamps struct{}

type stamper interface{ stamps() }

func (Stamps) stamps() {}

// LacksTimes reports whether every element still has the stamp of an impulse, as after beam.Create.
// That is the start of time on Prism and Dataflow, and the time of day on the direct runner.
func (l Lineage) LacksTimes() bool {
	isOther := func(step *graph.MultiEdge) bool { return step.Op != graph.Impulse }
	return !slices.ContainsFunc(l.nearest(mayRestamp), isOther)
}

// ScriptedWatermarks returns, in order, those to which the teststreams before a collection move.
func (l Lineage) ScriptedWatermarks() (watermarks []int64) {
	for _, step := range l.nearest(isTestStream) {
		var script pipeline_v1.TestStreamPayload
		if !isTestStream(step) || proto.Unmarshal(step.Payload.Data, &script) != nil {
			continue
		}
		for _, event := range script.GetEvents() {
			if move := event.GetWatermarkEvent(); move != nil {
				watermarks = append(watermarks, move.GetNewWatermark())
			}
		}
	}
	slices.Sort(watermarks)
	return watermarks
}
