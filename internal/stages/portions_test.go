package stages

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // Mullion supports it.

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/local"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

// runInPortions returns a line for each row and reject of a distributed run, and how many batches the fold flushed.
func runInPortions(t *testing.T, plan *engine.Plan, path string, size int64) (lines []string, flushes int) {
	t.Helper()
	defer func(usual int64) { portionBytes = usual }(portionBytes)
	portionBytes = size
	var lock sync.Mutex
	encode := plan.Schema.JSONEncoder()
	deliver := local.Share(Deliver(func(batch record.Batch) error {
		lock.Lock()
		defer lock.Unlock()
		if batch.Tally.Read() > 0 {
			flushes++
		}
		for row := range plan.Schema.Rows(batch.Rows) {
			lines = append(lines, string(encode(nil, row)))
		}
		for _, reject := range batch.Rejects {
			lines = append(lines, string(reject.AppendJSON(nil)))
		}
		return nil
	}))
	defer deliver.Release()
	p, s := beam.NewPipelineWithRoot()
	out := Files(s, []*engine.Plan{plan}, Environment{Distributed: true}, []string{path})
	DeliverTo(s, deliver, out.Rejects)
	DeliverTo(s, deliver, out.Branches[0].Rows)
	if _, err := direct.Execute(t.Context(), p); err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	return lines, flushes
}

func TestAFileInPortionsGivesTheRowsAndRejectsOfTheWhole(t *testing.T) {
	for seed := range uint64(8) {
		r := rand.New(rand.NewPCG(seed, 2))
		data, format := "", `{"t":%s,"k":"k%d","id":%d,"note":"%d"}`+"\n"
		if seed%2 == 1 {
			data, format = "t,k,id,note\n", "%s,k%d,%d,\"%d\nmore\"\n"
		}
		for i := range 400 {
			at := fmt.Sprint(1772445600000 + 1000*r.IntN(300))
			if r.IntN(20) == 0 {
				at = "soon"
			}
			data += fmt.Sprintf(format, at, r.IntN(4), r.IntN(200), i)
		}
		path := filepath.Join(t.TempDir(), "events")
		if err := os.WriteFile(path, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		plan := testPlan(t, func(a *spec.Aggregation) {
			if seed%4 > 1 {
				a.Dedupe.Field = "id"
			}
		})
		want, _ := runInPortions(t, plan, path, 1<<30)
		got, flushes := runInPortions(t, plan, path, int64(len(data)/7))
		if !slices.Equal(got, want) || len(want) < 20 || flushes < 7 {
			t.Errorf("seed %d: %d portions gave\n%s\nwant\n%s", seed, flushes, got, want)
		}
	}
}

// loggedWarnings is a logger of Beam's.
type loggedWarnings []string

func (l *loggedWarnings) Log(_ context.Context, severity log.Severity, _ int, message string) {
	if severity == log.SevWarn {
		*l = append(*l, message)
	}
}

func TestAWorkerLogsWarningsAboutItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events.jsonl")
	events := `{"t":"2025-11-02 01:30","k":"a"}`
	if err := os.WriteFile(path, []byte(events), 0o600); err != nil {
		t.Fatal(err)
	}
	var warnings loggedWarnings
	log.SetLogger(&warnings)
	defer log.SetLogger(&log.Standard{})
	inNewYork := func(a *spec.Aggregation) { a.Time = spec.Time{Field: "t", Zone: "America/New_York"} }
	runInPortions(t, testPlan(t, inNewYork), path, 1<<30)
	for _, want := range []string{"in " + path + ": 1 local time fell where", `no event has the field "note"`} {
		if !strings.Contains(strings.Join(warnings, "\n"), want) {
			t.Errorf("no %q in %q", want, warnings)
		}
	}
}
