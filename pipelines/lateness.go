package pipelines

import (
	"fmt"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/pipelines/job"
)

// DescribeWait says when a stream first writes a row, in words that follow "waits".
func DescribeWait(j *job.Job) string {
	if j.Wait != "" {
		return fmt.Sprintf("%s after a window's end, then writes its rows", j.Wait)
	}
	return fmt.Sprintf("%s after a window's end, or on a local runner as long as recent events were delayed, "+
		"then writes its rows", fold.DefaultWait)
}

// DescribeLate says how long a stream corrects a row and why, in words that follow "corrects".
func DescribeLate(j *job.Job) string {
	switch {
	case j.Late != "":
		return fmt.Sprintf("rows for %s more (late: %[1]s)", j.Late)
	case j.Setting().Replaceable:
		return fmt.Sprintf(
			"rows for %s more (late: %[1]s, the default when every output is a BigQuery view)",
			fold.DefaultLate,
		)
	}
	return "rows only for events that were published in time (late: 0s, the default unless every output is a BigQuery view)"
}
