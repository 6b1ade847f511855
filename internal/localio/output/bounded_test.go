package output

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mullion/mullion/transforms/record"
)

// Each run has several times the rejects that a spool holds in memory.
func TestManyRejectsAreSortedAndJoinedWithThoseOfAnEarlierRun(t *testing.T) {
	const lines = 6000
	path := filepath.Join(t.TempDir(), "rejected.jsonl")
	reject := func(line int, reason string, names ...string) record.Reject {
		return record.Reject{
			Cause: record.Malformed, Reason: reason, Origin: fmt.Sprint("events.jsonl:", line),
			Payload: []byte(strings.Repeat("x", 4000)), Aggregations: names,
		}
	}
	run := func(name, leftOut string, every int) {
		config := Config{Rows: []Rows{{Aggregation: name}}, Rejects: path, LeftOut: []string{leftOut}}
		w, err := OpenBounded(t.Context(), config, BoundedRun{State: t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		batch := record.Batch{Aggregation: name}
		for _, line := range rand.New(rand.NewPCG(1, 1)).Perm(lines) {
			if line%every == 0 {
				batch.Rejects = append(batch.Rejects, reject(line, "no "+name, name))
			}
		}
		if err := errors.Join(w.Write(batch), w.Close(true)); err != nil {
			t.Fatal(err)
		}
	}
	run("a", "b", 2)
	run("b", "a", 3)

	var want []record.Reject
	for line := range lines {
		switch {
		case line%6 == 0:
			want = append(want, reject(line, "no b. Earlier: no a", "b", "a"))
		case line%2 == 0:
			want = append(want, reject(line, "no a", "a"))
		case line%3 == 0:
			want = append(want, reject(line, "no b", "b"))
		}
	}
	got, err := os.ReadFile(path)
	if err != nil || string(got) != string(renderRejects(want)) {
		t.Errorf("got %d lines that differ from the %d wanted: %v", strings.Count(string(got), "\n"), len(want), err)
	}
}
