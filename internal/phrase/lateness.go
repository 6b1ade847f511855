// Package phrase puts settings and durations into words, for messages.
package phrase

import (
	"fmt"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/transforms/spec"
)

// Wait says when a stream first writes a row, in words that follow "waits".
func Wait(a spec.Aggregation) string {
	if a.Wait != "" {
		return fmt.Sprintf("%s after a window's end, then writes its rows", a.Wait)
	}
	return fmt.Sprintf("%s after a window's end, or on a local runner as long as recent events were delayed, "+
		"then writes its rows", engine.DefaultWait)
}

// Late says how long a stream corrects a row and why, in words that follow "corrects".
func Late(a spec.Aggregation, setting engine.Setting) string {
	switch {
	case a.Late != "":
		return fmt.Sprintf("rows for %s more (late: %[1]s)", a.Late)
	case setting.Replaceable:
		return fmt.Sprintf("rows for %s more (late: %[1]s, the default when every output is a BigQuery view)",
			engine.DefaultLate)
	}
	return "rows only for events that were published in time " +
		"(late: 0s, the default unless every output is a BigQuery view)"
}
