package lineage

import (
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/funcx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"
)

const (
	pubSubReadURN = "beam:transform:pubsub_read:v1"
	testStreamURN = "beam:transform:teststream:v1"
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

// HasPublishTimes reports whether every element still has the stamp that Dataflow's reader of Pub/Sub gave it,
// and that is its publish time.
func (l Lineage) HasPublishTimes() bool {
	for _, step := range l.nearest(mayRestamp) {
		if !isExternal(step, pubSubReadURN) {
			return false
		}
		var read pipeline_v1.PubSubReadPayload
		err := proto.Unmarshal(step.Payload.Data, &read)
		if err != nil || read.GetTimestampAttribute() != "" {
			return false
		}
	}
	return true
}

// HasGroupingTimes reports whether every element still has the stamp and the window that a grouping gave it.
func (l Lineage) HasGroupingTimes() bool {
	isOther := func(step *graph.MultiEdge) bool { return !groups(step) }
	stampsOrWindows := func(step *graph.MultiEdge) bool { return mayRestamp(step) || step.Op == graph.WindowInto }
	return !slices.ContainsFunc(l.nearest(stampsOrWindows), isOther)
}

// MayHaveGroupingTimes reports whether some element still has the stamp that a grouping gave it.
func (l Lineage) MayHaveGroupingTimes() bool {
	return slices.ContainsFunc(l.nearest(mayRestamp), groups)
}

func groups(step *graph.MultiEdge) bool { return step.Op == graph.CoGBK || step.Op == graph.Combine }

// IsScripted reports whether a teststream moves the collection's watermark.
func (l Lineage) IsScripted() bool {
	return slices.ContainsFunc(l.nearest(isTestStream), isTestStream)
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

func isTestStream(step *graph.MultiEdge) bool { return isExternal(step, testStreamURN) }

func isExternal(step *graph.MultiEdge, urn string) bool {
	return step.Payload != nil && step.Payload.URN == urn
}

func mayRestamp(step *graph.MultiEdge) bool {
	if step.Op != graph.ParDo {
		return step.Op != graph.WindowInto && step.Op != graph.Flatten && step.Op != graph.Reshuffle
	}
	process := step.DoFn.ProcessElementFn()
	_, returnsTime := process.OutEventTime()
	_, hasTimers := process.TimerProvider()
	return has[stamper](step) || returnsTime || hasTimers || slices.ContainsFunc(process.Param, emitsTime)
}

func emitsTime(param funcx.FnParam) bool {
	return param.Kind == funcx.FnEmit && param.T.In(0) == typex.EventTimeType
}
