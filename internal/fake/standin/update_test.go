package standin

import (
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
)

func textPair(value []byte) (key string, same []byte) { return "", value }
func numberPair([]byte) (key string, number int)      { return "", 1 }

func grouping(t *testing.T, scope string, pair any, windows *window.Fn) *hosted {
	t.Helper()
	p, s := beam.NewPipelineWithRoot()
	pairs := beam.WindowInto(s, windows, beam.ParDo(s.Scope("Pair"), pair, beam.Impulse(s)))
	beam.GroupByKey(s.Scope(scope), pairs)
	edges, _, err := p.Build()
	if err != nil {
		t.Fatal(err)
	}
	model, err := graphx.Marshal(edges, &graphx.Options{Environment: &pipepb.Environment{}})
	if err != nil {
		t.Fatal(err)
	}
	steps, err := stepsOf(model)
	if err != nil {
		t.Fatal(err)
	}
	return &hosted{steps: steps}
}

func TestCheckUpdate(t *testing.T) {
	minutes, hours := window.NewFixedWindows(60e9), window.NewFixedWindows(3600e9)
	old := grouping(t, "Sum", textPair, minutes)
	for name, c := range map[string]struct {
		job     *hosted
		mapping map[string]string
		refusal string
	}{
		"the same":          {job: grouping(t, "Sum", textPair, minutes)},
		"a rename":          {job: grouping(t, "Total", textPair, minutes), refusal: "missing the step Sum/"},
		"a mapped rename":   {job: grouping(t, "Total", textPair, minutes), mapping: map[string]string{"Sum": "Total"}},
		"a mapped deletion": {job: grouping(t, "Total", textPair, hours), mapping: map[string]string{"Sum": ""}},
		"half a name": {
			grouping(t, "Total", textPair, hours), map[string]string{"Su": ""}, "missing the step Sum/",
		},
		"other windows": {job: grouping(t, "Sum", textPair, hours), refusal: "has changed"},
		"another coder": {grouping(t, "Sum", numberPair, minutes), map[string]string{"Pair": ""}, "has changed"},
	} {
		c.job.TransformNameMapping = c.mapping
		err := new(Dataflow).checkUpdate(old, c.job)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s gives %v, want %q", name, err, c.refusal)
		}
	}
}
