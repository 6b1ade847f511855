package pipelines

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/stream/pages"
	"github.com/mullion/mullion/internal/stream/state"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
)

// Arrival is an event or, if Message.Data is nil, a move of the watermark.
type Arrival struct {
	// Message.Published is the event's time if the job names none. Otherwise it may be zero,
	// and the watermark alone then says whether the event is late.
	Message record.Message
	// Watermark is the event time that the input has reached, before wait is taken off, in milliseconds.
	Watermark int64
}

// Outcome is what came of some arrivals.
type Outcome struct {
	Schema record.Schema
	// Written holds every row in the order of writing, and Rows those that remain, sorted, as the BigQuery view would show them.
	Written, Rows []record.Row
	Rejects       []record.Reject
	Tally         record.Tally
}

// Try runs arrivals through the fold and the windows of a job's stream, with no services and no clock.
// At the end the windows that hold an event close. With early, open windows are shown at each move of the watermark.
func Try(ctx context.Context, j *job.Job, arrivals []Arrival) (Outcome, error) {
	plan, err := fold.Compile(j.Aggregation, j.Setting())
	if err != nil {
		return Outcome{}, err
	}
	t := trial{plan: plan, folder: plan.NewFolder(), outcome: Outcome{Schema: plan.Schema}}
	t.folder.Repeats = plan.NewRepeats()
	t.shard, err = state.Open(plan, pages.Memory{}, state.DefaultLimits)
	if err != nil {
		return Outcome{}, err
	}
	for i, a := range arrivals {
		if a.Message.Data == nil {
			t.advance(ctx, a.Watermark-plan.Wait)
			continue
		}
		a.Message.ID = cmp.Or(a.Message.ID, fmt.Sprint(i+1))
		t.take(&a.Message)
	}
	t.advance(ctx, t.shard.Closed())
	t.advance(ctx, t.shard.LastEnd())
	t.outcome.Rows = remaining(plan.Schema, t.outcome.Written)
	return t.outcome, ctx.Err()
}

// trial is a stream in memory. No running time passes in it, so it forgets no window.
type trial struct {
	plan    *fold.Plan
	folder  *fold.Folder
	shard   *state.Shard
	outcome Outcome
}

func (t *trial) take(m *record.Message) {
	watermark := t.shard.Closed()
	if m.Published != 0 {
		watermark = min(watermark, m.Published-t.plan.Wait)
	}
	t.folder.Expired = watermark - t.plan.Late
	t.folder.Message(m, m.Published)
}

func (t *trial) advance(ctx context.Context, watermark int64) {
	parts, rest := t.folder.Cut()
	t.outcome.Rejects = append(t.outcome.Rejects, rest.Rejects...)
	t.outcome.Tally.Add(rest.Tally)
	if ctx.Err() != nil {
		return
	}
	for _, part := range parts {
		t.shard.Add(part.Block)
	}
	move := state.Move{
		Watermark: watermark,
		Forget:    -record.Forever,
		Show:      t.plan.Early > 0,
		Now:       record.Forever,
		Cut:       record.Forever,
	}
	for row := range t.plan.RowsOf(t.shard.Advance(move)) {
		kept := *row
		kept.Values = slices.Clone(row.Values)
		t.outcome.Written = append(t.outcome.Written, kept)
		t.outcome.Tally.Rows++
	}
}

func remaining(schema record.Schema, written []record.Row) []record.Row {
	current := map[string]record.Row{}
	for _, row := range written {
		id := string(schema.AppendID(nil, &row))
		if current[id] = row; row.Deleted {
			delete(current, id)
		}
	}
	return slices.SortedFunc(maps.Values(current), func(a, b record.Row) int {
		return cmp.Or(
			cmp.Compare(a.Start, b.Start),
			cmp.Compare(a.End, b.End),
			bytes.Compare(schema.AppendID(nil, &a), schema.AppendID(nil, &b)),
		)
	})
}
