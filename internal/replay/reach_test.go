package replay_test

import (
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"

	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/internal/replay"
	"github.com/mullion/mullion/transforms/aggregate"
	"github.com/mullion/mullion/transforms/sink"
	"github.com/mullion/mullion/transforms/source"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

const (
	minute = 60_000
	hour   = 60 * minute
	day    = 24 * hour
	wait   = 10_000
)

type row struct{ N int64 }

func keyOf(beam.T) string { return "" }

// step adds some transforms after a collection.
type step func(*testing.T, beam.Scope, beam.PCollection) beam.PCollection

func into(w windows.Window, measure string) step {
	return aggregated(spec.Aggregation{Window: w, Measures: []spec.Column{{Name: "n", Expr: measure}}})
}

func aggregated(a spec.Aggregation) step {
	return func(t *testing.T, s beam.Scope, events beam.PCollection) beam.PCollection {
		rows, _, err := aggregate.Into[row](s, a, events)
		if err == nil {
			err = sink.ToBigQuery(s, "p.d.t", rows)
		}
		if err != nil {
			t.Fatal(err)
		}
		return rows
	}
}

func stock(fn *window.Fn, options ...beam.WindowIntoOption) step {
	return func(_ *testing.T, s beam.Scope, events beam.PCollection) beam.PCollection {
		return stats.Count(s, beam.ParDo(s, keyOf, beam.WindowInto(s, fn, events, options...)))
	}
}

func TestReachFollowsTheLongestChainOfWindows(t *testing.T) {
	hourly := into(windows.Fixed(time.Hour), "count()")
	filled := aggregated(spec.Aggregation{
		Window: windows.Fixed(time.Hour), Measures: []spec.Column{{Name: "n", Expr: "count()"}}, Fill: "zero",
	})
	daily := stock(window.NewFixedWindows(24*time.Hour), beam.AllowedLateness(time.Minute))
	for name, c := range map[string]struct {
		chain []step
		limit time.Duration
		want  replay.Reach
	}{
		"no windows": {},
		"Into":       {chain: []step{hourly}, want: replay.Reach{Span: hour, Lateness: wait}},
		"stock":      {chain: []step{daily}, limit: time.Second, want: replay.Reach{Span: day, Lateness: minute}},
		"a chain":    {chain: []step{hourly, daily}, want: replay.Reach{Span: hour + day, Lateness: wait + minute}},
		"previous": {
			chain: []step{into(windows.Fixed(time.Hour), "previous(count())")},
			want:  replay.Reach{Span: 2 * hour, Lateness: wait},
		},
		"sessions": {
			chain: []step{into(windows.Sessions(time.Minute), "count()")},
			want:  replay.Reach{Span: day + minute, Gap: minute, Lateness: wait},
		},
		"global": {
			chain: []step{into(windows.Global(), "count()")},
			want:  replay.Reach{Lateness: wait, IsEndless: true},
		},
		"stock global": {chain: []step{stock(window.NewGlobalWindows())}, want: replay.Reach{IsEndless: true}},
		"global with a limit": {
			chain: []step{into(windows.Global(), "count()")},
			limit: time.Hour,
			want:  replay.Reach{Span: hour, Lateness: wait},
		},
		"fill": {chain: []step{filled}, want: replay.Reach{Span: 10_001 * hour, Lateness: wait}},
		"fill with a limit": {
			chain: []step{filled},
			limit: 5 * time.Hour,
			want:  replay.Reach{Span: 6 * hour, Lateness: wait},
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, s := beam.NewPipelineWithRoot()
			stock(window.NewFixedWindows(1000*time.Hour))(t, s, beam.Create(s, "of another source"))
			col, err := source.PubSub(s, "projects/p/subscriptions/s")
			if err != nil {
				t.Fatal(err)
			}
			reader := lineage.Find[replay.Reader](lineage.Of(s, col))[0]
			for _, next := range c.chain {
				col = next(t, s, col)
			}
			if got := replay.ReachesOf(s, reader, c.limit).Longest; got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}
