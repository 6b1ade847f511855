package aggregate

import (
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/layout"
	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/internal/structs"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// waitForRows returns the Wait of an aggregation on a stream. If its events are the rows of another, and their time is
// a field such as WindowStart, each comes as long after that time as its window lasts. So the default is that longer.
func waitForRows(a spec.Aggregation, upstream lineage.Lineage) (windows.Duration, error) {
	own, err := layout.Of(a.Window)
	if err != nil { // Compiling reports it, with any other mistakes.
		return a.Wait, nil //nolint:nilerr
	}
	mayBeEarly := a.Time.IsInPayload() && !structs.IsSameName(a.Time.Field, record.WindowEndColumn)
	if a.Wait != "" || !mayBeEarly || isGlobal(a.Window) {
		return a.Wait, nil
	}
	var longest int64
	for _, earlier := range stages.PlansOfRows(upstream) {
		switch {
		case earlier.Layout.MaxLength > 0:
			longest = max(longest, earlier.Layout.MaxLength+earlier.Layout.Gap)
		case earlier.Schema.Sessions || earlier.IsGlobal():
			if a.Late == "" {
				return "", oneMistake("wait", "the events are rows of windows that have no longest length, so one may "+
					"come long after the time in its field, and be late; leave out Time, or set Wait or Late")
			}
		case !liesWithin(earlier.Layout.Grid, own.Grid):
			longest = max(longest, earlier.Layout.Grid.Longest())
		}
	}
	if longest == 0 {
		return "", nil
	}
	usual, err := engine.DefaultWait.Millis()
	return windows.Of(time.Duration(usual+longest) * time.Millisecond), err
}

// liesWithin reports whether no window of outer ends inside one of inner, as with hours and days.
func liesWithin(inner, outer *layout.Grid) bool {
	size, every, isRegular := inner.Regular()
	if !isRegular || size != every || outer == nil {
		return false
	}
	const enough = 400 // A year of days has every offset that a zone takes.
	first := outer.Slice(time.Now().UnixMilli())
	for slice := first; slice < first+enough; slice++ {
		if outer.Edge(slice)%size != 0 {
			return false
		}
	}
	return true
}
