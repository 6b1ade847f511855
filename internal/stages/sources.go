package stages

import (
	"context"
	"crypto/rand"
	"slices"
	"sync/atomic"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/transforms/record"
)

// A local source gives its journal again at each start, less the messages whose windows are settled: written for good.
// A new event for such a window must be rejected as late. The journal's own were counted, and must not be.

// ReplayedPane marks the messages that an earlier run has accounted for. No trigger gives such a pane, and Beam
// passes it on to whatever is made of an element, through all but a grouping.
var ReplayedPane = beam.PaneInfo{Timing: typex.PaneEarly, IsFirst: true, IsLast: true}

// SourceState is what a local source tells a fold.
type SourceState struct {
	// Settled is the end of the last window that takes no new event.
	Settled int64
	// Watermark is the last that the source gave the runner.
	Watermark int64
	// HasGivenNew is false while all its messages have had ReplayedPane, which a DoFn that buffers them loses.
	HasGivenNew *atomic.Bool
	IDs         *DedupeIDs
	Chains      *Chains
}

// StateOfSource returns the state of a source in the run that ctx belongs to.
type StateOfSource func(ctx context.Context) (SourceState, error)

// journalReader is the DoFn of a local source. Its handle stands for a StateOfSource.
type journalReader interface{ StateHandle() local.Handle }

// localSources is those whose events reach a fold.
type localSources struct {
	// Handles begins with as many as Ungrouped that have no grouping on the way.
	Handles   []local.Handle
	Ungrouped int
	// IsFused says that there is one, whose bundles are the fold's. Its watermark then cannot overtake an event.
	IsFused bool
	// Reader tells this fold from the others that read the same sources.
	Reader string

	states []SourceState
}

// aggregationID is a fold's localSources.Reader, and a place among its aggregations.
type aggregationID struct {
	fold  string
	place int
}

func localSourcesOf(events lineage.Lineage) (sources localSources) {
	groups := func(step *graph.MultiEdge) bool { return step.Op == graph.CoGBK || PlansOf(step) != nil }
	ungrouped := lineage.FindSince[journalReader](events, groups)
	sources.Ungrouped = len(ungrouped)
	for _, reader := range slices.Concat(ungrouped, lineage.Find[journalReader](events)) {
		if handle := reader.StateHandle(); !slices.Contains(sources.Handles, handle) {
			sources.Handles = append(sources.Handles, handle)
		}
	}
	sources.IsFused = len(lineage.FindSince[journalReader](events, lineage.StartsStage)) > 0
	if len(sources.Handles) > 0 {
		sources.Reader = rand.Text()
	}
	return sources
}

// refresh is called as a bundle starts.
func (l *localSources) refresh(ctx context.Context) error {
	l.states = l.states[:0]
	for _, handle := range l.Handles {
		stateOf, isLocal := local.Find[StateOfSource](handle)
		if !isLocal {
			return ErrNotLocal
		}
		state, err := stateOf(ctx)
		if err != nil {
			return err
		}
		l.states = append(l.states, state)
	}
	return nil
}

// settledFor returns the end of the last window that cannot take an element.
func (l *localSources) settledFor(pane beam.PaneInfo) int64 {
	settled := int64(-record.Forever)
	isReplayed := pane.Timing == ReplayedPane.Timing && pane.IsLast
	ungrouped := l.states[:l.Ungrouped]
	if isReplayed || !slices.ContainsFunc(ungrouped, func(s SourceState) bool { return s.HasGivenNew.Load() }) {
		return settled
	}
	for i := range ungrouped {
		settled = max(settled, ungrouped[i].Settled)
	}
	return settled
}

// watermarkLimit returns a time that the watermark cannot pass before this bundle's results hold it back.
func (l *localSources) watermarkLimit() int64 {
	if !l.IsFused {
		return record.Forever
	}
	return l.states[0].Watermark
}
