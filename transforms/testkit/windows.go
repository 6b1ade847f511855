package testkit

import (
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/transforms/record"
)

func init() { register.Function2x1(describeInWindow) }

// InWindows makes the pipeline fail unless the elements of a collection, each after its window, are want, in any order.
// An element is spelt as by fmt.Sprint, and a window as for [Rows]. passert itself takes only the global window.
//
//	testkit.InWindows(s, rows, "[0,60) {north 19.5}", "[60,120) {south 3}")
func InWindows(s beam.Scope, col beam.PCollection, want ...string) {
	s = s.Scope("testkit.InWindows")
	equals(s, beam.WindowInto(s, window.NewGlobalWindows(), beam.ParDo(s, describeInWindow, col)), want)
}

func describeInWindow(w beam.Window, element beam.T) string {
	return describeWindow(stages.BoundsOf(w)) + " " + fmt.Sprint(element)
}

func describeWindow(start, end int64) string {
	if end == record.Forever {
		return "global"
	}
	return fmt.Sprintf("[%s,%s)", record.FloatValue(float64(start)/1000), record.FloatValue(float64(end)/1000))
}
