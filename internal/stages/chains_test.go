package stages

import (
	"testing"
	"time"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

func TestChainsAreJoinedInAnyOrderAndThenForgotten(t *testing.T) {
	recent := newRecentChains(testPlan(t, func(a *spec.Aggregation) { a.Window = windows.Sessions(time.Hour) }))
	for _, at := range []int64{4, 0, 2, 20, 1} {
		recent.add(1, chain{at * hour, at * hour})
	}
	recent.add(2, chain{3 * hour, 3 * hour})
	if recent.longest != 2*hour {
		t.Errorf("the longest chain has %d ms, want two hours", recent.longest)
	}
	recent.add(1, chain{3 * hour, 3 * hour})
	recent.forget(100*hour, time.Now())
	if recent.longest != 4*hour || len(recent.byKey) != 1 || len(recent.byKey[1]) != 1 {
		t.Errorf("the longest chain has %d ms and %v are left, want four hours and the last", recent.longest, recent.byKey)
	}
}
