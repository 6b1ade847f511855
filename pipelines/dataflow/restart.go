package dataflow

import (
	"context"
	"time"

	df "google.golang.org/api/dataflow/v1b3"

	"github.com/mullion/mullion/internal/deploy"
	"github.com/mullion/mullion/internal/jobgraph"
	"github.com/mullion/mullion/internal/traces"
)

// start is how a submission relates to the streams that ran before it. The zero value is a backfill's.
type start struct {
	Launch
	trail *traces.Trail
	// earlier names a place which shows that this job lacks events, if there is one.
	earlier string
}

// lookBack reads what earlier streams have left, and makes nothing.
func (s *service) lookBack(ctx context.Context, isUpdate bool) (start, error) {
	if !s.streams() {
		return start{}, nil
	}
	if isUpdate {
		return start{Launch: s.Launch, trail: jobgraph.FindTrail(ctx, s.Job)}, nil
	}
	ended, err := s.endedStreams(ctx)
	if err != nil {
		return start{}, err
	}
	trail := jobgraph.FindTrail(ctx, s.Job, ended...)
	return start{Launch: s.Launch, trail: trail, earlier: trail.Earlier()}, nil
}

// endedStreams returns the trace of the last stream that had the job's name, if Dataflow still lists one.
func (s *service) endedStreams(ctx context.Context) ([]traces.Place, error) {
	jobs, err := s.named(ctx, "ALL")
	if err != nil {
		return nil, err
	}
	var last *df.Job
	for _, j := range jobs {
		if isStream(j) && ended(j) && (last == nil || byCreation(j, last) > 0) {
			last = j
		}
	}
	if last == nil {
		return nil, nil
	}
	last, err = s.get(ctx, last.Id)
	if err != nil || len(runsOf(last)) == 0 {
		return nil, err
	}
	record := traces.Record{Name: "job " + last.Id, Key: optionsOf(last)[readsOption], Run: runsOf(last)[0]}
	return []traces.Place{record}, nil
}

// markGap notes in the manifest the events that an earlier stream may have taken. Call it once the subscription exists.
func (st start) markGap(m *deploy.Manifest) {
	if st.earlier == "" {
		return
	}
	since := now().Truncate(time.Second).Add(time.Second).UTC()
	m.Miss(since.UnixMilli() - 1)
	st.say("Warning: %s shows that a stream ran before, and this job has none of its state, so the rows that may need "+
		"an event from before %s are marked partial; backfill to complete them. "+
		"If that stream still reads this subscription, stop it.", st.earlier, since.Format(time.RFC3339))
}

// claim leaves the traces of a stream that Dataflow has accepted.
func (st start) claim(ctx context.Context, run string) {
	if st.trail != nil {
		st.trail.Leave(context.WithoutCancel(ctx), traces.OfDataflow(run))
	}
}
