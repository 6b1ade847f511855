// Package job reads a job file into a checked Job.
package job

import (
	"github.com/mullion/mullion/internal/secrets"
	"github.com/mullion/mullion/transforms/spec"
)

// Job is a job file. The doc tag of each field is its manual. A program may also write one as a literal.
//
// In a job with Aggregations, Load empties Output, and leaves in Aggregation only what the one read needs:
// the format, payload, columns, nulls and decimal mark, and the time's attribute and zone. Each gives the rest.
type Job struct {
	Name  string `json:"name,omitempty" doc:"Names the job's state and its Dataflow job. Default: the file's name."`
	Input string `json:"input" required:"true" doc:"projects/P/subscriptions/S, projects/P/topics/T, a path, glob or gs:// pattern, bq://P.DATASET.NAME, or - for standard input."`
	// MoreInputs are files or tables that are read with Input, as when --input is repeated.
	MoreInputs []string `json:"-"`
	// Backfill comes from the command line too.
	Backfill Backfill `json:"-"`
	spec.Aggregation
	Output       []string      `json:"output,omitempty" doc:"bq://P.DATASET.NAME, projects/P/topics/T, a .jsonl or .csv path, or - for standard output; or a list of these. {name} is the aggregation's name. Default: -."`
	Aggregations []Aggregation `json:"aggregations,omitempty" doc:"A map of name to aggregation, for several from one read. Each takes output and the keys from format to late, whose defaults are those of the top level."`
	Rejected     string        `json:"rejected,omitempty" doc:"Where events that were not counted go: a BigQuery table, a topic, a .jsonl path or -. Default: beside the first output."`
	Dataflow     Dataflow      `json:"dataflow,omitzero" doc:"Settings for --runner dataflow."`
	Tests        []Test        `json:"tests,omitempty" doc:"Examples that mullion test runs."`

	// file and lines say where each setting was written. Line 0 is the command line.
	file  string
	lines map[string]int

	// folder and overrides are those that it was read with.
	folder    string
	overrides Overrides

	// secretWords are those that the environment gave to expressions.
	secretWords secrets.Set

	resolved string
	// aggregationName is set in the jobs that Each returns.
	aggregationName string
	leftOut         []Aggregation
	// unflagged holds, if some are left out, all aggregations with the outputs that the file gives them.
	unflagged []Aggregation
}

// Source returns the job's input.
func (j *Job) Source() Place { return checkedPlace(j.Input) }

// Inputs returns Input and MoreInputs.
func (j *Job) Inputs() []string { return append([]string{j.Input}, j.MoreInputs...) }

// BorrowsOutputs reports whether the job reads another input than its file's, but writes to the file's outputs.
func (j *Job) BorrowsOutputs() bool { return j.overrides.Input != "" && len(j.overrides.Output) == 0 }

// Sources returns the place of each of Inputs.
func (j *Job) Sources() []Place { return checkedPlaces(j.Inputs()) }

// Sinks returns the job's outputs, which are those of all its aggregations.
func (j *Job) Sinks() []Place {
	var sinks []Place
	for _, one := range j.Each() {
		sinks = append(sinks, checkedPlaces(one.Output)...)
	}
	return sinks
}

// Rejects returns where the events that were not counted go.
func (j *Job) Rejects() Place { return checkedPlace(j.Rejected) }

func checkedPlace(text string) Place {
	place, _ := ParsePlace(text) // Load has refused a job with a bad place.
	return place
}

func checkedPlaces(texts []string) []Place {
	places := make([]Place, len(texts))
	for i, text := range texts {
		places[i] = checkedPlace(text)
	}
	return places
}

// Dataflow holds the settings of a job on Dataflow.
type Dataflow struct {
	Project        string            `json:"project,omitempty" doc:"The project that runs the job."`
	Region         string            `json:"region,omitempty" doc:"Its region, such as europe-west1."`
	Staging        string            `json:"staging,omitempty" doc:"A gs:// folder, in a bucket that exists, for the worker binary and the graph."`
	Workers        Workers           `json:"workers,omitzero" doc:"Bounds for autoscaling."`
	MachineType    string            `json:"machine_type,omitempty" doc:"The workers' machine type, such as n2-standard-2."`
	ServiceAccount string            `json:"service_account,omitempty" doc:"The account that workers run as."`
	Network        string            `json:"network,omitempty" doc:"The workers' VPC network."`
	Subnetwork     string            `json:"subnetwork,omitempty" doc:"Their subnetwork, as regions/R/subnetworks/S."`
	PrivateIPs     bool              `json:"private_ips,omitempty" doc:"Gives workers no public address."`
	Labels         map[string]string `json:"labels,omitempty" doc:"Labels for billing."`
	Flags          map[string]string `json:"flags,omitempty" doc:"Any other Beam flags, by name, such as disk_size_gb."`
}

// Workers bounds Dataflow's autoscaling.
type Workers struct {
	Min       int     `json:"min,omitempty" doc:"The fewest workers."`
	Max       int     `json:"max,omitempty" doc:"The most workers."`
	TargetCPU float64 `json:"target_cpu,omitempty" doc:"The share of CPU that a stream aims to use, from 0.1 to 0.9."`
}

// Test is an example kept with a job.
type Test struct {
	Name     string              `json:"name" required:"true" doc:"What the example shows."`
	Events   []Object            `json:"events" required:"true" doc:"Events in order of arrival. An item {_watermark: TIME} moves the watermark. An event may have _published and _attributes, or be a list of events or raw text. _message gives those two to a list or a text."`
	Lookups  map[string][]Object `json:"lookups,omitempty" doc:"A map of a lookup's name to the rows of its table. Needed unless the table is a local file."`
	Rows     []Object            `json:"rows,omitempty" byName:"RowsOf" doc:"The rows that remain at the end. Columns that are left out are not compared. With aggregations, a map of name to rows."`
	Rejected []Object            `json:"rejected,omitempty" byName:"RejectedOf" doc:"The events that are rejected, as {cause: late} or {cause: malformed, reason: TEXT}. With aggregations, a map of name to these."`
	// RowsOf and RejectedOf take the place of Rows and Rejected in a job with aggregations.
	RowsOf, RejectedOf map[string][]Object `json:"-"`
}

// Object is a YAML value, held as JSON text with its keys in order.
type Object string
