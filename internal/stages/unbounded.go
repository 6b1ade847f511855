package stages

import (
	"math"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/rtrackers/offsetrange"
)

// UnboundedSource makes the DoFn that embeds it a source that has no end and is never split.
type UnboundedSource struct{}

// CreateInitialRestriction returns the numbers of all the turns that the source may take.
func (*UnboundedSource) CreateInitialRestriction([]byte) offsetrange.Restriction {
	return offsetrange.Restriction{End: math.MaxInt64}
}

// SplitRestriction does not split.
func (*UnboundedSource) SplitRestriction(_ []byte, r offsetrange.Restriction) []offsetrange.Restriction {
	return []offsetrange.Restriction{r}
}

// RestrictionSize is constant, since nothing is known of what will come.
func (*UnboundedSource) RestrictionSize([]byte, offsetrange.Restriction) float64 { return 1 }

// CreateTracker returns a tracker that allows only checkpoints.
func (*UnboundedSource) CreateTracker(r offsetrange.Restriction) *sdf.LockRTracker {
	return sdf.NewLockRTracker(unsplittable{offsetrange.NewTracker(r)})
}

type unsplittable struct{ *offsetrange.Tracker }

func (t unsplittable) TrySplit(fraction float64) (primary, residual any, err error) {
	if fraction > 0 {
		return t.GetRestriction(), nil, nil
	}
	return t.Tracker.TrySplit(fraction)
}

// EndTurn ends a turn of an UnboundedSource, and asks for another if there is more.
func EndTurn(tracker *sdf.LockRTracker, more bool) sdf.ProcessContinuation {
	turns, _ := tracker.GetRestriction().(offsetrange.Restriction)
	tracker.TryClaim(turns.Start)
	if more {
		return sdf.ResumeProcessingIn(0)
	}
	tracker.TryClaim(turns.End)
	return sdf.StopProcessing()
}
