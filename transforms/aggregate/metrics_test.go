package aggregate_test

import (
	"maps"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

func TestBeamCountersAccountForEveryEvent(t *testing.T) {
	for _, runner := range runners {
		p, s := beam.NewPipelineWithRoot()
		must(aggregate.Events(s, spec.Aggregation{
			Time: spec.Time{Field: "t", Format: "unix_s"}, Window: windows.Sliding(time.Second, time.Minute), Where: "t < '1970-01-01 00:02' and t >= 0",
			Dedupe: spec.Dedupe{Field: "id"}, Measures: []spec.Column{{Name: "n", Expr: "count()"}},
		}, beam.Create(s, `{"t":0,"id":1}`, `{"t":0,"id":1}`, `{"t":60}`, `{"t":30}`, `{"t":200}`, `{`)))
		got := map[string]int64{}
		for _, counter := range must(beam.Run(t.Context(), runner, p)).Metrics().AllMetrics().Counters() {
			got[counter.Namespace()+"."+counter.Name()] += counter.Result()
		}
		want := map[string]int64{"mullion.counted": 2, "mullion.duplicate": 1, "mullion.no_window": 1, "mullion.filtered": 1, "mullion.malformed": 1, "mullion.rows": 2}
		if !maps.Equal(got, want) {
			t.Errorf("%s: got %v", runner, got)
		}
	}
}
