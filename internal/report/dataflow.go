package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/term"
)

// DataflowStatus is a job on Dataflow.
type DataflowStatus struct {
	Job  Verbatim `json:"job"`
	Kind Kind     `json:"kind"`
	ID   Verbatim `json:"id"`
	// State is Dataflow's own, in lowercase.
	State        State              `json:"state"`
	Since        time.Time          `json:"since,omitzero"`
	Console      Verbatim           `json:"console"`
	Aggregations Counts             `json:"aggregations"`
	Retiring     []DataflowRetiring `json:"retiring"`
	// CannotUpdate says why an update would be refused.
	CannotUpdate string `json:"cannot_update,omitempty"`
	// Errors has the last few that Dataflow has logged.
	Errors []string `json:"errors"`
}

// Counts is what a job's counters say.
type Counts []Count

// Count is the ledger of an aggregation. Its retiring definitions share one more, with " (retiring)" after the name.
type Count struct {
	Name   string `json:"name"`
	Ledger Ledger `json:"ledger"`
}

func (c Counts) String() string {
	var lines []string
	for _, one := range c {
		lines = append(lines, strings.TrimPrefix(one.Name+": "+one.Ledger.String(), ": "))
	}
	return Section("Counts", lines...)
}

// DataflowRetiring is a definition from before an update. It has the windows that began before Until.
type DataflowRetiring struct {
	Name   string    `json:"name"`
	Window string    `json:"window"`
	Until  time.Time `json:"until"`
	// Finishes is the watermark at which it will be done. Sessions have none.
	Finishes time.Time `json:"finishes,omitzero"`
	Done     bool      `json:"done"`
}

func (d DataflowRetiring) String() string {
	fate := "it stays until the job is drained, since a session may never end"
	if d.Done {
		fate = "it has finished, and the next update deletes its steps"
	} else if !d.Finishes.IsZero() {
		fate = "it finishes once the watermark passes " + timeText(d.Finishes)
	}
	return fmt.Sprintf("%s (%s) has the windows that began before %s; %s",
		cmp.Or(d.Name, "the job"), d.Window, timeText(d.Until), fate)
}

func (s DataflowStatus) String() string {
	head := field("Name", fmt.Sprintf("%s (%s)", s.Job, s.Kind))
	head += field("Job", string(s.ID))
	head += field("State", fmt.Sprintf("%s since %s", s.State, timeText(s.Since)))
	head += field("Console", string(s.Console))
	text := Section("Retiring", texts(s.Retiring)...)
	if s.CannotUpdate != "" {
		text += Section("Cannot be updated", s.CannotUpdate)
	}
	text += s.Aggregations.String()
	text += Section("Errors", s.Errors...)
	return head + term.SafeLines(text)
}

// DryRun is what a submission to Dataflow would do.
type DryRun struct {
	Job       string            `json:"job"`
	Kind      Kind              `json:"kind"`
	Steps     []string          `json:"steps"`
	BeamFlags map[string]string `json:"beam_flags"`
	// Subscription, and what SQL makes, are made if they are missing.
	Subscription   string   `json:"subscription,omitempty"`
	SQL            []string `json:"sql"`
	WorkerRoles    []Grant  `json:"worker_roles"`
	SubmitterRoles []Grant  `json:"submitter_roles"`
	TemplateRoles  []Grant  `json:"template_roles"`
	// Needed is what would stop a real run.
	Needed Failure `json:"needed,omitzero"`
}

// Grant is a role, and where it is needed.
type Grant struct {
	Role string `json:"role"`
	On   string `json:"on"`
}

func (g Grant) String() string { return fmt.Sprintf("%-34s on %s", g.Role, g.On) }

func (d DryRun) String() string {
	text := fmt.Sprintf("Dry run of the %s %s. Nothing was sent.\n", d.Kind, d.Job)
	if d.Kind == Stream {
		text += "It is shown as a new job. An update would also have the steps of any definition that is retiring.\n"
	}
	var flags []string
	for _, name := range slices.Sorted(maps.Keys(d.BeamFlags)) {
		flags = append(flags, fmt.Sprintf("--%s=%s", name, d.BeamFlags[name]))
	}
	text += Section("Steps", d.Steps...)
	text += Section("Beam flags", flags...)
	if d.Subscription != "" {
		text += Section("Subscription, made if missing", d.Subscription)
	}
	text += Section("BigQuery, made if missing", d.SQL...)
	text += Section("Roles of the workers' service account", texts(d.WorkerRoles)...)
	text += Section("Roles of whoever submits", texts(d.SubmitterRoles)...)
	text += Section("More roles of the workers' service account, to launch a Flex Template", texts(d.TemplateRoles)...)
	if d.Needed.Error != "" {
		text += Section("Needed before a real run", d.Needed.Error)
	}
	return term.SafeLines(text)
}
