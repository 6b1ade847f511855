package pipelines

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/jobgraph"
	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/internal/localio/output"
	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/internal/schemas/registry"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/internal/stream/state"
	"github.com/mullion/mullion/internal/stream/subscription"
	"github.com/mullion/mullion/transforms/record"
)

// runStream runs a job over a subscription.
func (r *localRun) runStream(ctx context.Context) (err error) {
	start, err := r.lookBack(ctx)
	if err != nil {
		return err
	}
	client, err := start.subscribe(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close()) }()
	disk, err := stream.OpenDisk(r.State)
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := disk.Close(); err == nil {
			err = closeErr
		}
	}()
	s, err := stream.Open(stream.Config{
		Wanted: r.wanted(), Source: client, Store: disk, Dir: r.State, FetchSchema: registry.Fetcher(ctx),
		Clock: stream.WallClock(), Limits: state.DefaultLimits, Corrected: r.Corrected,
		End: stream.End{Idle: r.UntilIdle, Backlog: r.Runner == Direct && r.UntilIdle == 0}, Stop: r.Stop,
	})
	if err != nil {
		return err
	}
	if err := r.useTables(ctx, s); err != nil {
		return err
	}
	r.announce(client)
	sinks, err := r.prepareStreamSinks(ctx, s)
	if err != nil {
		return err
	}
	owner := output.Owner{Run: s.Run(), State: r.State}
	writer, err := output.OpenStream(r.outputs, owner, s.Marks())
	if err != nil {
		return err
	}
	start.markGap(s)
	err = r.writeStream(ctx, start, s, sinks, writer)
	err = r.closeOutputs(writer, err)
	if err != nil {
		return err
	}
	return r.checkCounted()
}

// announce says what a run will do about stragglers, and what about its subscription could harm it.
func (r *localRun) announce(client *subscription.Client) {
	for _, plan := range r.plans {
		slog.Info(cmp.Or(plan.Name(), "this job") + " corrects " + phrase.Late(plan.Spec, plan.Setting))
	}
	for _, warning := range client.Warnings() {
		slog.Warn(warning)
	}
}

// writeStream runs the stream's batches through the sinks. When it returns, nothing is using the stream.
func (r *localRun) writeStream(
	ctx context.Context, start *start, s *stream.Stream, sinks jobgraph.Sinks, writer *output.Stream,
) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if err := s.Start(ctx, writer); err != nil {
		return err
	}
	stopWatching, err := start.claim(ctx, s, cancel)
	if err != nil {
		return err
	}
	r.Monitor.followStream(s)
	var feeding sync.Mutex
	feed := local.Share(stages.Feed(func() ([]record.Batch, bool, error) {
		feeding.Lock()
		defer feeding.Unlock()
		if ctx.Err() != nil {
			return nil, false, ctx.Err()
		}
		return s.Next(ctx)
	}))
	deliver := func(batch record.Batch) error {
		err := writer.Write(batch)
		if err == nil {
			s.Confirm(batch)
		}
		return err
	}
	var labels []string
	for _, d := range s.Definitions() {
		labels = append(labels, d.Label)
	}
	err = r.runGraph(ctx, sinks, deliver, func(scope beam.Scope) stages.Output {
		return stages.FromFeed(scope, labels, feed, r.Runner == Direct)
	})
	stopWatching()
	cancel(nil) // After a failure the source may still be waiting.
	feeding.Lock()
	defer feeding.Unlock()
	feed.Release()
	return err
}
