package pipelines_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/transforms/record"
)

// runOnFile returns the output file of a job over some events.
func runOnFile(t *testing.T, runner string, j oracle.Job, events []byte) (string, record.Tally, error) {
	folder, fileJob := t.TempDir(), asJob(j)
	output := filepath.Join(folder, "rows.jsonl")
	fileJob.Input, fileJob.Output, fileJob.Rejected = filepath.Join(folder, "events.jsonl"), []string{output}, filepath.Join(folder, "rejected.jsonl")
	if err := os.WriteFile(fileJob.Input, events, 0o600); err != nil {
		t.Fatal(err)
	}
	tally, err := pipelines.Run(t.Context(), fileJob, pipelines.Options{Runner: runner})
	rows, _ := os.ReadFile(output) // A run that fails writes none.
	return string(rows), tally, err
}

func TestFileOutputEqualsOracleByteForByte(t *testing.T) {
	for i, shape := range oracle.Shapes {
		g := oracle.Seed(i)
		j := g.Job(shape)
		j.Measures = []string{"sum(x)", "count()", "last(s)", "mean(d)"}
		j.By = 0
		j.Rank = false
		events, want := g.Events(j.Window, 300, 12), j.NewStream()
		for i := 0; j.Fill == "" && i < 100; i++ { // Far apart, so that Beam gives their rows in no order.
			events[i].Time += int64(i%4) * 100 * min(j.Window.Step(), 1e9)
		}
		want.Add(events...)
		schema := record.Schema{Keys: []record.Column{{Name: "k"}}, Measures: []record.Column{{Name: "m0"}, {Name: "m1"}, {Name: "m2"}, {Name: "m3"}}}
		var lines []byte
		for _, row := range want.Rows() {
			lines = append(schema.JSONEncoder()(lines, &row.Row), '\n')
			want.Tally.Rows++
		}
		for _, runner := range []string{pipelines.Prism, pipelines.Direct} {
			got, tally, err := runOnFile(t, runner, j, oracle.Lines(events))
			if err != nil || tally != want.Tally || got != string(lines) {
				t.Errorf("%+v on %s: %v\n got %+v %.300s\nwant %+v %.300s", j, runner, err, tally, got, want.Tally, lines)
			}
		}
	}
}

func TestRunsThatFail(t *testing.T) {
	j := oracle.Job{Window: oracle.Window{Type: "fixed", Size: 1000}, Measures: []string{"sum(x)"}}
	for _, runner := range []string{pipelines.Prism, pipelines.Direct} {
		if rows, tally, err := runOnFile(t, runner, j, []byte(`{"t":"soon","k":"a","x":1}`)); !errors.Is(err, pipelines.ErrNothingCounted) || tally.Malformed != 1 || rows != "" {
			t.Errorf("%s, with only a malformed event: %q, %+v, %v", runner, rows, tally, err)
		}
		rows, _, err := runOnFile(t, runner, j, []byte(`{"t":1,"k":"a","X":1}`))
		if want := `no event has the field "x"; did you mean "X"?`; !strings.HasSuffix(fmt.Sprint(err), want) || strings.Contains(err.Error(), "\n") || rows != "" {
			t.Errorf("%s, with a misspelt field: %q, %v", runner, rows, err)
		}
	}
}
