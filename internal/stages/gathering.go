package stages

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
)

// gathering is every choice in a graph that depends on the job, the input or the runner.
type gathering struct {
	Way wayName
	// Routing says how the fold divides its results among keys and Beam windows.
	Routing fold.Routing
	// DedupeStep says that no one process sees all events, so a step of its own drops the repeats.
	DedupeStep bool
	// RankStep says that each shard gives its own top rows, among which a later step chooses.
	RankStep bool
}

// way is a way of bringing the partial results of each window and key together.
type way interface {
	// emit sends a part from the fold to the steps of gather. The watermark has not passed at.
	emit(out *emitter, part fold.Part, at beam.EventTime)
	// gather adds the steps that make rows, and returns a PCollection<record.Batch> in the global window.
	gather(s beam.Scope, c config, in partials) beam.PCollection
}

// wayName stands for a way in a DoFn's configuration.
type wayName string

const (
	inGlobalWindow wayName = "global window"
	inStrips       wayName = "strips"
	inBeamWindows  wayName = "Beam's windows"
	inBeamSessions wayName = "Beam's sessions"
	inPagedState   wayName = "paged state"
)

var ways = map[wayName]way{
	inGlobalWindow: globalWindow{},
	inStrips:       strips{},
	inBeamWindows:  beamWindows{},
	inBeamSessions: beamSessions{},
	inPagedState:   pagedState{},
}

type inputKind int

const (
	fromFiles inputKind = iota
	fromCollection
	// fromFusedSource is a collection whose bundles are those of one local source.
	fromFusedSource
)

// The numbers of shards are part of Dataflow's state.
const (
	streamShards = 32
	batchShards  = 256
	// shardPerKey lets Beam merge the sessions of a key.
	shardPerKey = 0
)

func chooseGathering(plan *engine.Plan, env Environment, input inputKind) gathering {
	oneReader := input != fromCollection && !env.Distributed
	dedupes := plan.Dedupes() || input == fromFiles && plan.DedupesFiles()
	g := gathering{
		DedupeStep: dedupes && !oneReader,
		RankStep:   plan.Spec.Top.N > 0 && env.Distributed,
	}
	if env.Stream {
		g.Way, g.Routing = chooseForStream(plan, env)
		return g
	}
	// After a grouping, which any collection may have had, Prism drops an
	// element that is stamped earlier than its input from every window but the global one.
	mayFollowGrouping := input != fromFiles || g.DedupeStep
	g.Way, g.Routing = chooseForBounded(plan, env, mayFollowGrouping)
	if input != fromFiles && env.Distributed { // Its bundles may be of any size.
		g.Routing.MostMixed = mostMixed
	}
	return g
}

func chooseForStream(plan *engine.Plan, env Environment) (wayName, fold.Routing) {
	if NeedsPagedState(plan, env) {
		return inPagedState, fold.Routing{Shards: shardCount(env)}
	}
	if plan.Schema.Sessions {
		return inBeamSessions, fold.Routing{Shards: shardPerKey}
	}
	size, every, _ := plan.Layout.Grid.Regular()
	return inBeamWindows, fold.Routing{Shards: shardCount(env), Size: size, Period: every}
}

// chooseForBounded never gives Beam's sessions. The direct runner merges those across keys and
// Prism takes quadratic time on them, while the global window and a cut at each gap are exact.
func chooseForBounded(plan *engine.Plan, env Environment, mayFollowGrouping bool) (wayName, fold.Routing) {
	shards := shardCount(env)
	size, period, fits := stripLayout(plan, env)
	if !fits || mayFollowGrouping {
		return inGlobalWindow, fold.Routing{Shards: shards}
	}
	return inStrips, fold.Routing{Shards: shards, Size: size, Period: period}
}

// NeedsPagedState reports whether the input is a stream that Beam's own windows cannot serve.
//
// Those drop expired data in silence, so they serve only where publish time tells beforehand what will expire.
// They also cannot withdraw a row, make one for an empty window or see an earlier window,
// and Go has no custom window function.
//
// Nor can they give a row just once. An event that comes while a window waits is late data to them, holds back no
// watermark, and so may arrive just after its row has gone. Prism also repeats each pane when its window expires.
func NeedsPagedState(plan *engine.Plan, env Environment) bool {
	if !env.Stream {
		return false
	}
	withdrawsRows := plan.Early > 0 || plan.Spec.Having != "" || plan.Spec.Top.N > 0
	if !env.ByPublishTime || withdrawsRows || plan.Fills() || plan.LooksBack() || plan.IsFinal() {
		return true
	}
	if plan.Schema.Sessions {
		from := plan.Tenure().From
		mayLoseChains := from != nil && from.Pause != 0 // A straggler can move one to the earlier definition.
		return plan.Layout.MaxLength != 0 || mayLoseChains
	}
	_, _, regular := plan.Layout.Grid.Regular()
	return !regular
}

func shardCount(env Environment) int {
	switch {
	case !env.Distributed: // Local runners give a step one core anyway; it finds the others itself.
		return 1
	case env.Stream:
		return streamShards
	}
	return batchShards
}
