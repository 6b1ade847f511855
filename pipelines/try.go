package pipelines

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/fold"
	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/internal/stages"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
)

// Arrival is an event or, if Message.Data is nil, a move of the watermark.
type Arrival struct {
	// Message.Published is the event's time if the job names none. It may be zero otherwise.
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

// Try runs arrivals through a job's streaming graph on Prism, with no services and no clock.
// At the end the windows that hold an event close. With early, open windows are shown at each move of the watermark.
func Try(ctx context.Context, j *job.Job, arrivals []Arrival) (Outcome, error) {
	plan, err := fold.Compile(j.Aggregation, j.Setting())
	if err != nil {
		return Outcome{}, err
	}
	var lock sync.Mutex
	outcome, steps := Outcome{Schema: plan.Schema}, script(plan, arrivals)
	feed := local.Share(stages.Feed(func(context.Context) ([]stages.Step, bool, error) { return steps, false, nil }))
	defer feed.Release()
	deliver := local.Share(stages.Deliver(func(batch record.Batch) error {
		lock.Lock()
		defer lock.Unlock()
		for row := range plan.Schema.Rows(batch.Rows) {
			outcome.Written = append(outcome.Written, *row)
			outcome.Written[len(outcome.Written)-1].Values = slices.Clone(row.Values)
		}
		outcome.Rejects = append(outcome.Rejects, batch.Rejects...)
		outcome.Tally.Add(batch.Tally)
		return nil
	}))
	defer deliver.Release()
	p, s := beam.NewPipelineWithRoot()
	stages.DeliverTo(s, deliver, stages.Form{Stream: true}.With(plan).Fed(s, feed, false).Rows)
	if err := execute(ctx, Prism, p); err != nil {
		return Outcome{}, err
	}
	outcome.Rows = remaining(plan.Schema, outcome.Written)
	return outcome, nil
}

// script makes the steps that a subscription with these arrivals would.
func script(plan *fold.Plan, arrivals []Arrival) (steps []stages.Step) {
	folder, latest := plan.NewFolder(), int64(-record.Forever)
	folder.Repeats = plan.NewRepeats()
	cut := func(watermark int64) {
		folder.Watermark = max(folder.Watermark, watermark)
		steps = append(steps, stages.CutStep(folder, &stages.Drive{Number: int64(len(steps)), Watermark: folder.Watermark, ShowOpen: plan.Early > 0}))
	}
	for i, a := range arrivals {
		if a.Message.Data == nil {
			cut(a.Watermark - plan.Wait)
			continue
		}
		a.Message.ID = cmp.Or(a.Message.ID, fmt.Sprint(i+1))
		folder.Message(&a.Message, a.Message.Published)
	}
	cut(folder.Watermark)
	for _, step := range steps {
		if step.Part.Block != nil {
			latest = max(latest, plan.LastEnd(step.Part.Last))
		}
	}
	cut(latest)
	return steps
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
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End), bytes.Compare(schema.AppendID(nil, &a), schema.AppendID(nil, &b)))
	})
}
