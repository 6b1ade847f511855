package dataflow_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/fake/standin"
	"github.com/mullion/mullion/internal/report"
)

// printed decodes the one line of JSON among what a command said.
func printed[T any](t *testing.T, said string) (value T) {
	t.Helper()
	var found []string
	for line := range strings.Lines(said) {
		if strings.HasPrefix(line, "{") {
			found = append(found, line)
		}
	}
	if len(found) != 1 {
		t.Fatalf("want one line of JSON in:\n%s", said)
	}
	must(t, json.Unmarshal([]byte(found[0]), &value))
	return value
}

func TestDryRunAsJSON(t *testing.T) {
	p := newProject(t, edit(", staging: gs://stage/jobs", ""))
	dry := printed[report.DryRun](t, p.submit(0, "--dry-run", "--json"))
	equal(t, "job_name", dry.BeamFlags["job_name"], "page-views")
	equal(t, "a role", dry.WorkerRoles[0], report.Grant{Role: "roles/bigquery.dataEditor", On: "dataset acme.web"})
	equal(t, "what is needed", dry.Needed.Mistakes[0].Path, "dataflow.staging")
	holds(t, dry.SQL[0], "`acme.web.views_log`")
}

func TestStatusAsJSON(t *testing.T) {
	p := newProject(t, stream)
	holds(t, printed[report.Failure](t, p.mullion(1, "status", "--json")).Error, "no job named page-views")

	p.Dataflow.Behave(standin.Behaviour{Counters: map[string]int64{
		"mullion/counted": 1, "mullion/filtered": 2, "mullion/duplicate": 3, "mullion/late": 4, "mullion/malformed": 5,
		"mullion/no_window": 6, "mullion/unmatched": 7, "mullion/rows": 8, "mullion/refused": 9,
	}})
	equal(t, "id", printed[report.DataflowStatus](t, p.submit(0, "--json")).ID, report.Verbatim(p.last().Id))
	p.Dataflow.Force(p.last().Id, "JOB_STATE_FAILED")
	status := printed[report.DataflowStatus](t, p.mullion(1, "status", "--json"))
	equal(t, "state", status.State, report.Failed)
	equal(t, "counts", status.Aggregations, report.Counts{{Ledger: report.Ledger{
		Read: 21, Counted: 1, Filtered: 2, Duplicate: 3, Late: 4, Malformed: 5, NoWindow: 6, Unmatched: 7, Rows: 8, Refused: 9,
	}}})
}
