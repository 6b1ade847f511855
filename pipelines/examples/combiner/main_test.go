package main

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mullion/mullion/pipelines/job"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"mullion": main}) }

// TestExamples runs every example with this program, since it knows the built-in combiners too.
// Each sample holds the events of its job's first test, and so must give that test's rows.
func TestExamples(t *testing.T) {
	t.Setenv("GCE_METADATA_HOST", "127.0.0.1:1")
	paths, err := filepath.Glob("../*/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	for _, path := range paths {
		j, err := job.Load(path, job.Overrides{})
		if err != nil {
			t.Fatal(err)
		}
		t.Run(j.Name, func(t *testing.T) {
			mullion(t, "test", path)
			rejected := filepath.Join(t.TempDir(), "rejected.jsonl")
			if len(j.Aggregations) == 0 {
				checkRows(t, mullion(t, "run", path, "--rejected", rejected), j.Tests[0].Rows)
			}
			for _, a := range j.Aggregations {
				printed := mullion(t, "run", path, "--rejected", rejected, "--only", a.Name)
				checkRows(t, printed, j.Tests[0].RowsOf[a.Name])
			}
		})
	}
}

func checkRows(t *testing.T, output string, wanted []job.Object) {
	t.Helper()
	rows := slices.Collect(strings.Lines(output))
	if len(rows) != len(wanted) {
		t.Fatalf("the sample gave %d rows, want %d:\n%s", len(rows), len(wanted), output)
	}
	for i, want := range wanted {
		got := columns(t, rows[i])
		for name, value := range columns(t, string(want)) {
			if diff := cmp.Diff(string(value), string(got[name])); diff != "" {
				t.Errorf("row %d, %s (-want +got):\n%s", i, name, diff)
			}
		}
	}
}

func mullion(t *testing.T, args ...string) string {
	t.Helper()
	var messages strings.Builder
	cmd := exec.CommandContext(t.Context(), "mullion", args...)
	cmd.Stderr = &messages
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("mullion %v: %v\n%s%s", args, err, out, &messages)
	}
	return string(out)
}

func columns(t *testing.T, row string) (columns map[string]json.RawMessage) {
	t.Helper()
	if err := json.Unmarshal([]byte(row), &columns); err != nil {
		t.Fatalf("%s: %v", row, err)
	}
	return columns
}
