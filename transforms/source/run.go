package source

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mullion/mullion/internal/replay"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/internal/stream/journal"
	"github.com/mullion/mullion/transforms/record"
)

const (
	// reportEvery is how often the sinks are asked what they have written, so that the journal can be trimmed.
	reportEvery = 10 * time.Second
	warnEvery   = time.Minute
)

// run is one execution of a local source. It outlives bundles, each of which may get another DoFn.
//
// Prism calls no Teardown, but it ends the context of its worker when the job ends, and so this too.
type run struct {
	settings stream.RawSettings
	life     context.Context //nolint:containedctx // The pulling goes on between bundles.
	endLife  context.CancelFunc
	// close returns once the folder is free.
	close func() error
	// history is as of the start. What is trimmed later is still in the runner's memory.
	history stream.History
	written *stream.Written
	// watermark, hasGivenNew, ids and chains are those of a stages.SourceState.
	watermark   atomic.Int64
	hasGivenNew atomic.Bool
	ids         stages.DedupeIDs
	chains      stages.Chains
	// limitsSessions says that Keep was given, so that no session makes messages stay longer.
	limitsSessions bool

	// stateLock guards the next three, so that no sink waits for a pull.
	stateLock sync.Mutex
	// confirmed says how far each sink has written.
	confirmed           []int64
	latestEnd, readUpTo int64

	rawLock sync.Mutex
	// raw is nil once closed.
	raw               *stream.Raw
	hasWarnedOfExcess bool

	// Only the source's own step uses these.
	reportedAt, warnedAt time.Time
}

// runs holds the open run of each folder.
var runs sync.Map

func openRun(ctx context.Context, settings stream.RawSettings, sinks int) (*run, error) {
	found, _ := runs.Load(settings.Dir)
	if earlier, is := found.(*run); is && earlier.life.Err() != nil {
		_ = earlier.close() // Its pipeline is over, and it may be half closed. Any failure was that pipeline's.
	}
	raw, err := stream.OpenRaw(ctx, settings)
	if err != nil && journal.InUse(settings.Dir) {
		return nil, fmt.Errorf("another pipeline is reading with the state in %s; stop it, "+
			"or give this one its own subscription and source.StateDir", settings.Dir)
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range raw.Warnings() {
		slog.Warn(warning)
	}
	r := &run{
		settings:  settings,
		raw:       raw,
		history:   raw.History(),
		written:   raw.Written(),
		confirmed: slices.Repeat([]int64{-record.Forever}, sinks),
		latestEnd: -record.Forever,
		readUpTo:  record.Forever,
	}
	r.watermark.Store(-record.Forever)
	r.life, r.endLife = context.WithCancel(ctx)
	r.close = sync.OnceValue(r.closeNow)
	runs.Store(settings.Dir, r)
	context.AfterFunc(r.life, func() { _ = r.close() }) // No one is left to hear of a failure.
	return r, nil
}

func (r *run) closeNow() error {
	r.endLife()
	r.rawLock.Lock()
	defer r.rawLock.Unlock()
	defer runs.CompareAndDelete(r.settings.Dir, r)
	raw := r.raw
	r.raw = nil
	return raw.Close()
}

// next returns some messages, and the watermark that holds once they are emitted.
func (r *run) next() (pulled []stream.Pulled, watermark int64, more bool, err error) {
	r.rawLock.Lock()
	defer r.rawLock.Unlock()
	if r.life.Err() != nil {
		return nil, 0, false, context.Cause(r.life)
	}
	pulled, more, err = r.raw.Next(r.life)
	if !more {
		r.stateLock.Lock()
		r.readUpTo = r.raw.ReadUpTo()
		r.stateLock.Unlock()
	}
	return pulled, r.raw.Watermark(), more, err
}

func (r *run) coverage() replay.Coverage {
	r.stateLock.Lock()
	defer r.stateLock.Unlock()
	h := r.history
	return replay.Coverage{Run: h.Run, Cut: h.Cut, Settled: h.Settled, Excess: h.Excess, ReadUpTo: r.readUpTo}
}

func (r *run) noteWindow(end int64) {
	r.stateLock.Lock()
	defer r.stateLock.Unlock()
	r.latestEnd = max(r.latestEnd, end)
}

func (r *run) confirm(sink int, written int64) error {
	r.stateLock.Lock()
	before := slices.Min(r.confirmed)
	r.confirmed[sink] = max(r.confirmed[sink], written)
	byAll := slices.Min(r.confirmed)
	latestEnd := r.latestEnd
	r.stateLock.Unlock()
	if byAll == before { // Some sink is behind, and may have a reject to write.
		return nil
	}
	return r.trim(byAll, latestEnd)
}

func (r *run) trim(written, latestEnd int64) error {
	r.rawLock.Lock()
	defer r.rawLock.Unlock()
	if r.raw == nil {
		return nil
	}
	progress := stream.Progress{Written: written, LatestEnd: latestEnd}
	if !r.limitsSessions {
		progress.Excess = r.chains.Excess(replay.UsualSession.Milliseconds())
	}
	if progress.Excess > 0 && !r.hasWarnedOfExcess {
		r.hasWarnedOfExcess = true
		slog.Warn(fmt.Sprintf("a key has had no pause for over a day, so %s keeps messages for as long as that "+
			"lasts; %s", r.settings.Dir, setALimit))
	}
	return r.raw.Trim(progress)
}

// report passes a watermark to the sinks now and then. With no sinks, it trims by that alone.
func (r *run) report(watermark int64, isLast bool, toSinks func(int64)) error {
	r.watermark.Store(watermark)
	isDue := isLast || time.Since(r.reportedAt) >= reportEvery
	if !isDue || watermark == -record.Forever {
		return nil
	}
	r.reportedAt = time.Now()
	if len(r.confirmed) == 0 {
		return r.trim(watermark, -record.Forever)
	}
	toSinks(watermark)
	return nil
}

func (r *run) warnOfUntimed(m record.Message) {
	if time.Since(r.warnedAt) < warnEvery {
		return
	}
	r.warnedAt = time.Now()
	name := r.settings.TimeAttribute
	slog.Warn(fmt.Sprintf("the attribute %q of message %q is %.60q, not RFC 3339 or epoch milliseconds; "+
		"such messages get their publish time, and do not move the watermark", name, m.ID, m.Attributes[name]))
}
