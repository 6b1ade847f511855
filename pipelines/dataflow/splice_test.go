package dataflow_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/protox"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"google.golang.org/protobuf/proto"

	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/pipelines/dataflow"
	"github.com/mullion/mullion/transforms/record"
)

// Prism has neither Dataflow's reader nor its updates. This file changes a staged graph to stand in for both.

func init() { beam.RegisterDoFn(&takeOverFn{}) }

// message is an event and its publish time.
type message struct {
	oracle.Event
	published int64
}

func stepNamed(t *testing.T, model *pipepb.Pipeline, name string) *pipepb.PTransform {
	t.Helper()
	for _, step := range model.GetComponents().GetTransforms() {
		if step.GetUniqueName() == name {
			return step
		}
	}
	t.Fatalf("the graph has no step %s", name)
	return nil
}

// feed puts a test stream in the reader's place. The watermark moves up to every so many messages.
func feed(t *testing.T, model *pipepb.Pipeline, messages []message, every int) {
	t.Helper()
	reader := stepNamed(t, model, "PubSub/pubsubio.Read/External")
	stream := &pipepb.TestStreamPayload{CoderId: model.Components.Pcollections[reader.Outputs["i0"]].CoderId}
	moveWatermark := func(to int64) {
		move := &pipepb.TestStreamPayload_Event_AdvanceWatermark{NewWatermark: to}
		stream.Events = append(stream.Events, &pipepb.TestStreamPayload_Event{
			Event: &pipepb.TestStreamPayload_Event_WatermarkEvent{WatermarkEvent: move},
		})
	}
	var arrivals *pipepb.TestStreamPayload_Event_AddElements
	for i, m := range messages {
		if i%every == 0 {
			moveWatermark(m.published)
			arrivals = new(pipepb.TestStreamPayload_Event_AddElements)
			stream.Events = append(stream.Events, &pipepb.TestStreamPayload_Event{
				Event: &pipepb.TestStreamPayload_Event_ElementEvent{ElementEvent: arrivals},
			})
		}
		encoded := protox.MustEncode(&pubsubpb.PubsubMessage{Data: m.JSON()})
		arrivals.Elements = append(arrivals.Elements, &pipepb.TestStreamPayload_TimestampedElement{
			EncodedElement: append(binary.AppendUvarint(nil, uint64(len(encoded))), encoded...), Timestamp: m.published,
		})
	}
	moveWatermark(mtime.MaxTimestamp.Milliseconds())
	reader.Spec = &pipepb.FunctionSpec{Urn: "beam:transform:teststream:v1", Payload: protox.MustEncode(stream)}
	reader.EnvironmentId = ""
}

// takeOverFn parts the messages that the earlier job reads from those that its replacement does.
type takeOverFn struct{ At int64 }

func (fn *takeOverFn) ProcessElement(at beam.EventTime, m record.Message, before, after func(record.Message)) {
	if at.Milliseconds() < fn.At {
		before(m)
	} else {
		after(m)
	}
}

func takeOverSpec(t *testing.T, at int64) *pipepb.FunctionSpec {
	p, s := beam.NewPipelineWithRoot()
	beam.ParDo2(s, &takeOverFn{At: at}, beam.Create(s, record.Message{}))
	model, err := dataflow.ModelOf(p)
	must(t, err)
	return stepNamed(t, model, "dataflow_test.takeOverFn").GetSpec()
}

// foldOf returns a graph's fold, and the scope that it is in.
func foldOf(t *testing.T, model *pipepb.Pipeline) (scope, fold *pipepb.PTransform) {
	t.Helper()
	fold = stepNamed(t, model, "Fold")
	for len(fold.Subtransforms) > 0 {
		scope = fold
		fold = model.Components.Transforms[scope.Subtransforms[0]]
	}
	return scope, fold
}

// splice has the earlier job's fold take the messages up to a time, and send what it makes of them to the steps of
// the updated graph. So those get the state that an update would hand them, and a new definition misses those messages.
func splice(t *testing.T, updated, earlier *pipepb.Pipeline, at int64) {
	t.Helper()
	graph := updated.GetComponents()
	copyOf := func(collection, suffix string) string {
		copied := proto.CloneOf(graph.Pcollections[collection])
		copied.UniqueName = collection + suffix
		graph.Pcollections[copied.UniqueName] = copied
		return copied.UniqueName
	}
	scope, fold := foldOf(t, updated)
	earlierScope, earlierFold := foldOf(t, earlier)
	givesOnlyParts := strings.HasSuffix(earlierScope.GetUniqueName(), "Parts")
	add := func(name string, spec *pipepb.FunctionSpec, inputs, outputs map[string]string) {
		graph.Transforms[name] = &pipepb.PTransform{
			UniqueName: name, Spec: spec, Inputs: inputs, Outputs: outputs, EnvironmentId: fold.EnvironmentId,
		}
		scope.Subtransforms = append(scope.Subtransforms, name)
	}
	messages := fold.Inputs["i0"]
	before, after := copyOf(messages, "before"), copyOf(messages, "after")
	add("TakeOver", takeOverSpec(t, at), map[string]string{"i0": messages}, map[string]string{"i0": before, "i1": after})
	fold.Inputs["i0"] = after
	earlierOutputs := map[string]string{}
	for i := range len(earlierFold.Outputs) {
		earlierTag := fmt.Sprint("i", i)
		tag := earlierTag
		if i == len(earlierFold.Outputs)-1 { // The rejects come last, however many outputs a fold has.
			tag = fmt.Sprint("i", len(fold.Outputs)-1)
		} else if givesOnlyParts && len(fold.Outputs) > len(earlierFold.Outputs) {
			tag = "i1"
		}
		output := fold.Outputs[tag]
		earlierOutputs[earlierTag], fold.Outputs[tag] = copyOf(output, "before"), copyOf(output, "after")
		both := map[string]string{"i0": earlierOutputs[earlierTag], "i1": fold.Outputs[tag]}
		add("Both"+tag, &pipepb.FunctionSpec{Urn: graphx.URNFlatten}, both, map[string]string{"i0": output})
	}
	add("EarlierFold", earlierFold.GetSpec(), map[string]string{"i0": before}, earlierOutputs)
}
