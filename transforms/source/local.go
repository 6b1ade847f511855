package source

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/internal/replay"
	"github.com/mullion/mullion/internal/runner"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/transforms/record"
)

// localSource is one source of one graph, in the process that built it. It is a replay.Source.
type localSource struct {
	settings settings
	scope    beam.Scope
	// fn is the DoFn in the graph. Prism runs copies of it.
	fn         *pullFn
	watermarks beam.PCollection
	sinks      []replay.Sink

	lock sync.Mutex
	// run is nil until the pipeline runs.
	run *run
}

func readLocally(s beam.Scope, chosen settings) (messages beam.PCollection, err error) {
	chosen.dir, err = chosen.stateDir()
	if err != nil {
		return messages, err
	}
	for _, other := range localSources(s) {
		if other.settings.dir == chosen.dir || other.settings.subscription() == chosen.subscription() {
			return messages, fmt.Errorf("%w: %s and %s; read it once, and use the collection twice",
				ErrReadTwice, other.settings.input, chosen.input)
		}
	}
	s = s.Scope("PubSub")
	source := &localSource{settings: chosen, scope: s}
	source.fn = &pullFn{Source: replay.Register(source), State: local.Share(stages.StateOfSource(source.state))}
	source.fn.source = source
	ofMessages := beam.TypeDefinition{Var: beam.ZType, T: reflect.TypeFor[record.Message]()}
	messages, source.watermarks = beam.ParDo2(s, source.fn, beam.Impulse(s), ofMessages)
	return messages, nil
}

func localSources(s beam.Scope) (found []*localSource) {
	for _, step := range lineage.Steps(s) {
		if step.DoFn == nil {
			continue
		}
		if fn, isSource := step.DoFn.Recv.(*pullFn); isSource {
			found = append(found, fn.source)
		}
	}
	return found
}

func (l *localSource) rawSettings(ctx context.Context, reaches replay.Reaches) stream.RawSettings {
	chosen := l.settings
	reach := reaches.Longest
	return stream.RawSettings{
		Input:         chosen.input,
		Job:           chosen.subscriber,
		Dir:           chosen.dir,
		TimeAttribute: chosen.timeAttribute,
		End:           stream.End{Idle: chosen.untilIdle, Backlog: chosen.untilIdle == 0 && runner.IsDirect(ctx)},
		Keep: stream.Keep{
			Span:      reach.Span,
			Gap:       reach.Gap,
			Lateness:  reach.Lateness,
			Age:       cmp.Or(chosen.keep, time.Hour),
			Confirmed: slices.ContainsFunc(l.sinks, func(sink replay.Sink) bool { return sink.Amend != nil }),
			All:       reach.IsEndless || reaches.Unguarded != "" && chosen.keep == 0,
		},
		// A silent source would hold up the windows of the others. One that is alone can wait for its first event.
		FollowsClock: len(localSources(l.scope)) > 1,
	}
}

// runOf returns the run that a DoFn's ctx belongs to, which it opens if need be.
func (l *localSource) runOf(ctx context.Context) (*run, error) {
	l.lock.Lock()
	defer l.lock.Unlock()
	if err := ctx.Err(); err != nil { // A bundle of a failed run must take nothing from the next.
		return nil, err
	}
	if l.run != nil && l.run.life.Err() == nil {
		return l.run, nil
	}
	reaches := l.Reaches() // Only now is the graph whole.
	if reaches.InBeamSessions != "" {
		return nil, fmt.Errorf("%s takes Beam's session windows, which the direct runner merges across keys and "+
			"Prism splits; use aggregate.Into with windows.Sessions", reaches.InBeamSessions)
	}
	opened, err := openRun(ctx, l.rawSettings(ctx, reaches), len(l.sinks))
	if err != nil {
		return nil, err
	}
	opened.limitsSessions = l.settings.keep != 0
	if reaches.Longest.IsEndless {
		slog.Warn(fmt.Sprintf("%s keeps every message, since the global window depends on them all; %s",
			l.settings.dir, setALimit))
	} else if reaches.Unguarded != "" {
		warnOfUnguarded(reaches.Unguarded, opened)
	}
	l.run = opened
	return opened, nil
}

const setALimit = "to let old ones go, set source.Keep, and a restart goes on from those that are left"

func warnOfUnguarded(step string, r *run) {
	const remedy = "pass the windows' results through source.WholeWindows before that step"
	if r.history.Cut != -record.Forever {
		slog.Warn(fmt.Sprintf("%s may get a part of any window that starts before %s, whose messages have left the "+
			"journal; %s", step, time.UnixMilli(r.history.Cut).UTC().Format(time.RFC3339), remedy))
	} else if r.settings.Keep.All {
		slog.Warn(fmt.Sprintf("%s keeps every message, so that no restart gives %s a part of a window; "+
			"to let old ones go, %s", r.settings.Dir, step, remedy))
	}
}

// endRun closes the run, if there is one.
func (l *localSource) endRun() error {
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.run == nil {
		return nil
	}
	return l.run.close()
}

func (l *localSource) Watermarks() beam.PCollection { return l.watermarks }

func (l *localSource) AddSink(sink replay.Sink) int {
	l.sinks = append(l.sinks, sink)
	return len(l.sinks) - 1
}

func (l *localSource) Reaches() replay.Reaches {
	return replay.ReachesOf(l.scope, l.fn, l.settings.keep)
}

func (l *localSource) state(ctx context.Context) (stages.SourceState, error) {
	current, err := l.runOf(ctx)
	if err != nil {
		return stages.SourceState{}, err
	}
	return stages.SourceState{
		Settled: current.history.Settled, Watermark: current.watermark.Load(), HasGivenNew: &current.hasGivenNew,
		IDs: &current.ids, Chains: &current.chains,
	}, nil
}

func (l *localSource) Written(ctx context.Context) (replay.Written, error) {
	current, err := l.runOf(ctx)
	if err != nil {
		return nil, err
	}
	return current.written, nil
}

func (l *localSource) Coverage(ctx context.Context) (replay.Coverage, error) {
	current, err := l.runOf(ctx)
	if err != nil {
		return replay.Coverage{}, err
	}
	return current.coverage(), nil
}

func (l *localSource) NoteWindow(ctx context.Context, end int64) error {
	current, err := l.runOf(ctx)
	if err != nil {
		return err
	}
	current.noteWindow(end)
	return nil
}

func (l *localSource) Confirm(ctx context.Context, sink int, written int64) error {
	current, err := l.runOf(ctx)
	if err != nil {
		return err
	}
	if amend := l.sinks[sink].Amend; amend != nil {
		if err := amend(ctx, written); err != nil {
			return err
		}
	}
	if written == record.Forever { // The input has ended, but the next run goes on with the open windows.
		return nil
	}
	return current.confirm(sink, written)
}
