package pipelines

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/mullion/mullion/internal/jobgraph"
	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/internal/stream/journal"
	"github.com/mullion/mullion/internal/stream/subscription"
	"github.com/mullion/mullion/internal/traces"
)

// start is how a local stream relates to the streams that ran before it, or run beside it.
type start struct {
	*localRun
	hasState bool
	trail    *traces.Trail
	// madeSubscription says that this run had to make it.
	madeSubscription bool
}

// lookBack reads what earlier streams have left, and refuses to abandon one's state. It makes nothing.
func (r *localRun) lookBack(ctx context.Context) (*start, error) {
	st := &start{localRun: r, hasState: journal.Exists(r.State), trail: jobgraph.FindTrail(ctx, r.job)}
	return st, st.checkRename()
}

// subscribe opens the job's subscription, and says so if it has to make it.
func (st *start) subscribe(ctx context.Context) (*subscription.Client, error) {
	client, err := subscription.Open(ctx, st.job.Input, st.job.Name)
	if err != nil || !client.Created() {
		return client, err
	}
	st.madeSubscription = true
	if st.hasState {
		slog.Warn("made the subscription " + client.Name() + " anew, since it had expired or been deleted; " +
			"what was published while it was missing is lost, so backfill that time")
	} else {
		slog.Info("made the subscription " + client.Name() + ", which gets what is published from now on")
	}
	return client, nil
}

// markGap tells a stream that has yet to start whether it lacks events.
func (st *start) markGap(s *stream.Stream) {
	if cause := st.causeOfGap(s); cause != "" {
		now := time.Now()
		s.MissedBefore(now)
		slog.Warn(fmt.Sprintf("%s, so the rows that may need an event from before %s are marked partial; "+
			"backfill to complete them", cause, now.UTC().Format(time.RFC3339)))
	}
}

func (st *start) causeOfGap(s *stream.Stream) string {
	earlier, since := st.trail.Earlier(), st.trail.Since(s.Run())
	switch {
	case !s.Resumed() && st.trail.HasUnnamed(): // A run over files, or a failure to read, leaves the same sign.
		return fmt.Sprintf("%s does not rule out that a stream ran before, and the folder %s has no state",
			earlier, st.State)
	case !s.Resumed() && earlier != "":
		return fmt.Sprintf("%s shows that a stream ran before, whose state is not in the folder %s", earlier, st.State)
	case s.Resumed() && since != "":
		return since + " shows that another stream has read the subscription since this one did"
	case s.Resumed() && st.madeSubscription:
		return "the subscription is new"
	}
	return ""
}

// claim leaves the traces of a stream that has started, and has yet to ack anything.
// It watches for a second reader until stop is called, and calls fail if this one must give way.
func (st *start) claim(ctx context.Context, s *stream.Stream, fail func(error)) (stop func(), err error) {
	if !s.Resumed() {
		slog.Info("made a journal in " + st.State + ", which holds this job's open windows between runs")
	}
	if err := stream.WriteCard(st.State, st.card()); err != nil {
		return nil, fmt.Errorf("cannot write the journal in %s: %w", st.State, err)
	}
	st.trail.Leave(ctx, s.Run())
	reader := traces.Reader{Run: s.Run(), OwnsRows: s.OwnsRun(), ExpectMissed: s.ExpectMissed, GiveWay: fail}
	return st.trail.Watch(ctx, reader), nil
}
