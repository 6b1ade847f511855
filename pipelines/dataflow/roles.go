package dataflow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/remote"
	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/pipelines/job"
)

func grant(role, on string) report.Grant { return report.Grant{Role: "roles/" + role, On: on} }

// templateRoles are for a template's launcher, which submits as the workers' service account.
var templateRoles = []report.Grant{
	grant("artifactregistry.reader", "the image's repository"),
	grant("dataflow.viewer", "the job's project"),
}

func bucketOf(url string) string {
	bucket, _, _ := strings.Cut(strings.TrimPrefix(url, "gs://"), "/")
	if bucket == "" {
		return "the staging bucket"
	}
	return "bucket " + bucket
}

func (l Launch) workerRoles() []report.Grant {
	staging := bucketOf(l.Job.Dataflow.Staging)
	grants := []report.Grant{grant("dataflow.worker", "the job's project"), grant("storage.objectAdmin", staging)}
	switch input := l.Job.Source(); {
	case !input.IsPubSub():
		grants = append(grants, rolesToRead(l.Job.Sources())...)
	case l.Job.Each()[0].Time.Attribute != "":
		project := "project " + input.Project + " (Dataflow makes a subscription to track time.attribute)"
		grants = append(grants, grant("pubsub.editor", project))
	case input.Kind == job.Topic:
		place := "project " + input.Project + ", or the subscription once it is made"
		grants = append(grants, grant("pubsub.subscriber", place), grant("pubsub.viewer", place))
	default:
		grants = append(grants, grant("pubsub.subscriber", input.Text), grant("pubsub.viewer", input.Text))
	}
	grants = append(grants, rolesToRead(l.lookupTables())...)
	return l.withOutputs(grants, "pubsub.publisher")
}

// lookupTables returns the places of the tables that the aggregations look up.
func (l Launch) lookupTables() (places []job.Place) {
	for _, one := range l.Job.Each() {
		for _, lookup := range one.Lookups {
			place, _ := job.ParsePlace(lookup.From) // Load has refused a bad one.
			places = append(places, place)
		}
	}
	return places
}

func rolesToRead(inputs []job.Place) (grants []report.Grant) {
	for _, input := range inputs {
		if input.Kind == job.Bucket {
			grants = append(grants, grant("storage.objectViewer", bucketOf(input.Text)))
			continue
		}
		project := "project " + cmp.Or(remote.Payer(), input.Project)
		grants = append(grants, grant("bigquery.dataViewer", "dataset "+input.Project+"."+input.Dataset),
			grant("bigquery.readSessionUser", project), grant("bigquery.jobUser", project))
	}
	return grants
}

func (l Launch) submitterRoles() []report.Grant {
	staging := bucketOf(l.Job.Dataflow.Staging)
	grants := []report.Grant{
		grant("dataflow.developer", "the job's project"),
		grant("iam.serviceAccountUser", "the workers' service account"),
		grant("storage.objectAdmin", staging), grant("storage.legacyBucketReader", staging),
	}
	switch input := l.Job.Source(); {
	case !input.IsPubSub():
		grants = append(grants, rolesToRead(l.Job.Sources())...)
	case input.Kind == job.Topic:
		grants = append(grants, grant("pubsub.editor", "project "+input.Project+" (to make the subscription)"))
	default:
		grants = append(grants, grant("pubsub.viewer", input.Text))
	}
	for _, place := range l.Job.Sinks() {
		if place.Kind == job.BigQuery {
			grants = append(grants, grant("bigquery.jobUser", "project "+place.Project))
		}
	}
	grants = append(grants, rolesToRead(l.lookupTables())...)
	return l.withOutputs(grants, "pubsub.viewer")
}

func (l Launch) withOutputs(grants []report.Grant, topicRole string) []report.Grant {
	for _, place := range append(l.Job.Sinks(), l.Job.Rejects()) {
		if place.Kind == job.BigQuery {
			grants = append(grants, grant("bigquery.dataEditor", "dataset "+place.Project+"."+place.Dataset))
		} else {
			grants = append(grants, grant(topicRole, place.Text))
		}
	}
	slices.SortFunc(grants, func(a, b report.Grant) int { return cmp.Compare(a.String(), b.String()) })
	return slices.Compact(grants)
}
