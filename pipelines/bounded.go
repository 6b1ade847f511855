package pipelines

import (
	"context"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/jobgraph"
	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/internal/localio/output"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/transforms/record"
)

// boundedOutputs is the local outputs of a run over files, and the way that its rejects take past the graph.
type boundedOutputs struct {
	*output.Bounded
	run    *localRun
	shared *stages.SharedMemory
	remote *remoteRejects
	// hasRead says that the rejects are those of the whole input.
	hasRead bool
}

// openBounded comes before anything is read or made, since it may refuse the run.
func (r *localRun) openBounded(ctx context.Context, sinks jobgraph.Sinks) (*boundedOutputs, error) {
	bounds := output.BoundedRun{State: r.State}
	if plan := r.plans[0]; plan.Setting.Span != nil {
		bounds.Covers = plan.Share.Writes
	}
	writer, err := output.OpenBounded(ctx, r.outputs, bounds)
	if err != nil {
		return nil, err
	}
	deliver := r.oneAtATime(writer.Write)
	b := &boundedOutputs{Bounded: writer, run: r, shared: &stages.SharedMemory{Rejects: deliver}}
	if !jobgraph.IsLocal(r.job.Rejects()) {
		store := func(batch record.Batch) error { return storeRejects(ctx, sinks, batch, deliver) }
		b.remote = &remoteRejects{store: store}
		b.shared.Rejects = b.remote.add
	}
	return b, nil
}

// endRead comes once the graph has run without a failure.
func (b *boundedOutputs) endRead() error {
	b.hasRead = true
	if b.remote != nil {
		if err := b.remote.flush(); err != nil {
			return err
		}
	}
	if err := b.run.checkFilesCounted(b.shared.Survey); err != nil {
		return err
	}
	hasOnlyRejects := b.shared.OpenedRejects.Load() > 0 && b.shared.OpenedOthers.Load() == 0
	if hasOnlyRejects && b.run.job.BorrowsOutputs() {
		return b.KeepForRejects()
	}
	return nil
}

// Close implements output.Writer.
func (b *boundedOutputs) Close(complete bool) error {
	if !b.hasRead {
		b.DropRejects()
	}
	return b.Bounded.Close(complete)
}

// remoteRejects gathers rejects for a table or a topic into portions that are worth a connection.
type remoteRejects struct {
	store stages.Deliver

	lock  sync.Mutex
	held  record.Batch
	bytes int
}

func (r *remoteRejects) add(batch record.Batch) error {
	const portionBytes, rejectOverhead = 8 << 20, 200
	r.lock.Lock()
	defer r.lock.Unlock()
	r.held.Aggregation = batch.Aggregation // Any will do, since each reject names its own.
	r.held.Rejects = append(r.held.Rejects, batch.Rejects...)
	for _, reject := range batch.Rejects {
		r.bytes += len(reject.Payload) + len(reject.Reason) + rejectOverhead
	}
	if r.bytes < portionBytes {
		return nil
	}
	return r.storeHeld()
}

func (r *remoteRejects) flush() error {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.storeHeld()
}

func (r *remoteRejects) storeHeld() error {
	held := r.held
	r.held = record.Batch{}
	r.bytes = 0
	if len(held.Rejects) == 0 {
		return nil
	}
	return r.store(held)
}

// storeRejects runs the sink of rejects on one batch, in a pipeline of its own.
func storeRejects(ctx context.Context, all jobgraph.Sinks, batch record.Batch, deliver stages.Deliver) error {
	p, s := beam.NewPipelineWithRoot()
	handle := local.Share(batch)
	defer handle.Release()
	all[0].WriteRejects(s, stages.FromBatch(s, handle))
	if err := execute(ctx, Direct, p); err != nil {
		return err
	}
	return deliver(batch)
}
