package pipelines

import (
	"context"
	"fmt"
	"runtime/metrics"
	"time"

	"github.com/dustin/go-humanize"
)

// guardMemory ends a run that is about to outgrow its memory, before the system kills it without a word.
func guardMemory(ctx context.Context, limit uint64, stream bool, fail context.CancelCauseFunc) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for metrics.Read(live); live[0].Value.Uint64() < limit/10*7; metrics.Read(live) {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
	if stream {
		fail(fmt.Errorf("the job's buffers and its largest accumulators do not fit in %s of memory; "+
			"give it 128 MiB or more, or use approx_distinct in place of distinct", humanize.IBytes(limit)))
		return
	}
	fail(fmt.Errorf("the job's windows and keys do not fit in %s of memory; run it with --runner dataflow, "+
		"or use fewer keys, fewer windows or approx_distinct", humanize.IBytes(limit)))
}
