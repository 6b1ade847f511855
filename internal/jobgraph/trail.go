package jobgraph

import (
	"context"
	"slices"

	"github.com/mullion/mullion/internal/bqlog"
	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/internal/stream/subscription"
	"github.com/mullion/mullion/internal/traces"
	"github.com/mullion/mullion/pipelines/job"
)

// SubscriptionOf returns the subscription that a stream reads, if the job has a name.
func SubscriptionOf(j *job.Job, name string) string {
	if j.Source().Kind != job.Topic {
		return j.Input
	}
	topic, _ := gcp.ParseName(j.Input) // Load has refused a bad one.
	return subscription.For(topic, name)
}

// FindTrail reads what earlier streams have left at a job's places, and at some more.
func FindTrail(ctx context.Context, j *job.Job, more ...traces.Place) *traces.Trail {
	name := SubscriptionOf(j, j.Name)
	ownsSubscription := j.Source().Kind == job.Topic
	places := LastingOutputs(j)
	isBare := len(places) == 0
	if ownsSubscription || isBare { // The user's own subscription gets a label only if no output can.
		places = slices.Insert(places, 0, traces.Place(traces.Subscription{Name: name, IsOwn: ownsSubscription}))
	}
	switch rejects := j.Rejects(); {
	case isBare && rejects.Kind == job.File:
		places = append(places, traces.File{Path: rejects.Text, HoldsRejects: true})
	case isBare && rejects.Kind == job.BigQuery:
		places = append(places, traces.Table{Project: rejects.Project, Dataset: rejects.Dataset, Name: rejects.Name})
	}
	return traces.Find(ctx, name, ownsSubscription, append(places, more...))
}

// LastingOutputs returns the tables and files that take a job's rows.
func LastingOutputs(j *job.Job) (places []traces.Place) {
	for _, place := range j.Sinks() {
		switch place.Kind {
		case job.File:
			places = append(places, traces.File{Path: place.Text})
		case job.BigQuery:
			table := traces.Table{Project: place.Project, Dataset: place.Dataset, Name: place.Name}
			if !place.Direct {
				table.IsLog = true
				table.Name += bqlog.Suffix
			}
			places = append(places, table)
		}
	}
	return places
}
