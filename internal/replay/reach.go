package replay

import (
	"cmp"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/transforms/record"
)

// UsualSession is the span that is allowed for a session until one has outlasted it.
const UsualSession = 24 * time.Hour

// Reach says for how long a pipeline's rows depend on an event. All are in milliseconds.
type Reach struct {
	// Span is how long after the event such a row may end.
	Span int64
	// Gap is how long after it a session may start that would have been joined to it.
	Gap int64
	// Lateness is how long after its end the row may change.
	Lateness int64
	// IsEndless says that a row depends on events of any age, as in the global window. Span then leaves that out.
	IsEndless bool
}

// then returns the reach of windows that take the rows of r.
func (r Reach) then(next Reach) Reach {
	return Reach{
		Span: r.Span + next.Span, Gap: r.Gap + next.Gap, Lateness: r.Lateness + next.Lateness,
		IsEndless: r.IsEndless || next.IsEndless,
	}
}

func (r Reach) or(other Reach) Reach {
	return Reach{
		Span: max(r.Span, other.Span), Gap: max(r.Gap, other.Gap), Lateness: max(r.Lateness, other.Lateness),
		IsEndless: r.IsEndless || other.IsEndless,
	}
}

// Guarded marks the DoFn that embeds it as one that keeps a part of a window from passing for the whole.
type Guarded struct{}

func (Guarded) isGuarded() {}

func isGuarded(step *graph.MultiEdge) bool {
	if step.DoFn == nil {
		return false
	}
	_, is := step.DoFn.Recv.(interface{ isGuarded() })
	return is
}

// Reaches describes the steps that follow a source.
type Reaches struct {
	Longest Reach
	// Unguarded names a last step that takes the results of Beam's own windows with no Guarded step since, if any does.
	Unguarded string
	// InBeamSessions names a step that takes Beam's own sessions, if any does.
	InBeamSessions string

	ofStep map[*graph.MultiEdge]Reach
}

// At returns the reach of a collection.
func (r Reaches) At(col lineage.Lineage) Reach { return r.ofStep[col.Maker()] }

// ReachesOf measures the steps that follow a DoFn. limit, unless zero, is that of source.Keep.
func ReachesOf(s beam.Scope, source any, limit time.Duration) Reaches {
	m := measurer{limit: limit.Milliseconds()}
	r := Reaches{ofStep: map[*graph.MultiEdge]Reach{}}
	maker := map[*graph.Node]*graph.MultiEdge{}
	unguarded := map[*graph.MultiEdge]bool{}
	isConsumed := map[*graph.MultiEdge]bool{}
	steps := lineage.Steps(s)
	for _, step := range steps { // Each comes after those that make its inputs.
		var reach Reach
		follows := step.DoFn != nil && step.DoFn.Recv == source
		for _, in := range step.Input {
			before := maker[in.From]
			if before == nil {
				continue
			}
			follows = true
			isConsumed[before] = true
			reach = reach.or(r.ofStep[before].then(m.ofStep(step, in)))
			if (unguarded[before] || gathers(step, in)) && !isGuarded(step) {
				unguarded[step] = true
			}
			if gathers(step, in) && in.From.WindowingStrategy().Fn.Kind == window.Sessions {
				r.InBeamSessions = step.Name()
			}
		}
		if !follows {
			continue
		}
		r.ofStep[step] = reach
		r.Longest = r.Longest.or(reach)
		for _, out := range step.Output {
			maker[out.To] = step
		}
	}
	for _, step := range steps {
		if unguarded[step] && !isConsumed[step] {
			r.Unguarded = step.Name()
		}
	}
	return r
}

// measurer has the limit, in milliseconds, on how far back sessions, fill and the global window are restored, or zero.
type measurer struct{ limit int64 }

func (m measurer) ofStep(step *graph.MultiEdge, in *graph.Inbound) (reach Reach) {
	for _, plan := range stages.PlansOf(step) {
		reach = reach.or(m.ofPlan(plan))
	}
	if !gathers(step, in) {
		return reach
	}
	return m.ofWindows(in.From.WindowingStrategy())
}

// gathers reports whether a step of the program's own sees several elements of a window at once.
func gathers(step *graph.MultiEdge, in *graph.Inbound) bool {
	if stages.IsOwnStep(step) {
		return false
	}
	isStateful := step.DoFn != nil && len(step.DoFn.PipelineState()) > 0
	return isStateful || in.Kind != graph.Main || typex.IsCoGBK(in.From.Type())
}

func (m measurer) ofWindows(strategy *window.WindowingStrategy) Reach {
	reach := Reach{Span: strategy.Fn.Size.Milliseconds(), Lateness: int64(strategy.AllowedLateness)}
	if strategy.Fn.Kind == window.GlobalWindows {
		reach.Span = m.limit
		reach.IsEndless = m.limit == 0
	}
	return reach
}

func (m measurer) ofPlan(plan *engine.Plan) Reach {
	reach := Reach{Lateness: plan.Wait + plan.Late}
	switch {
	case plan.IsGlobal():
		reach.Span = m.limit
		reach.IsEndless = m.limit == 0
	case plan.Schema.Sessions:
		reach.Gap = plan.Layout.Gap
		reach.Span = max(cmp.Or(m.limit, UsualSession.Milliseconds()), plan.Layout.MaxLength) + reach.Gap
	default:
		reach.Span = m.spanOnGrid(plan)
	}
	if plan.Dedupes() {
		reach.Span += plan.Within()
	}
	return reach
}

func (m measurer) spanOnGrid(plan *engine.Plan) int64 {
	longest := plan.Layout.Grid.Longest()
	span := longest
	if plan.LooksBack() {
		span += lookback(plan)
	}
	if plan.Fills() {
		span += min(plan.FillLimit, max(cmp.Or(m.limit, record.Forever)/longest, 1)) * longest
	}
	return span
}

// lookback returns how long before its start a row can depend on an event.
func lookback(plan *engine.Plan) int64 {
	grid := plan.Layout.Grid
	if _, _, isRegular := grid.Regular(); isRegular {
		return plan.Reach()
	}
	current := plan.WindowAfter(time.Now().UnixMilli())
	windows := current - plan.FirstWindowNeeded(current)
	if plan.NeedsPrior {
		windows++
	}
	return windows * grid.Longest()
}
