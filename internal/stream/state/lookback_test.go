package state_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/stream/pages"
	"github.com/mullion/mullion/internal/stream/state"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// counters is a stream of readings in windows of 10 s. Its times are in seconds.
type counters struct {
	*testing.T
	plan   *engine.Plan
	store  pages.Memory
	folder *fold.Folder
	shard  *state.Shard
}

// newCounters names the measures m0, m1 and so on.
func newCounters(t *testing.T, a spec.Aggregation, measures ...string) *counters {
	a.Time = spec.Time{Field: "t", Format: "unix_s"}
	a.Window = windows.Window{Type: "fixed", Size: "10s"}
	a.GroupBy = []spec.Column{{Name: "k", Expr: "k"}}
	for i, text := range measures {
		a.Measures = append(a.Measures, spec.Column{Name: fmt.Sprint("m", i), Expr: text})
	}
	plan, err := engine.Compile(a, engine.Setting{})
	if err != nil {
		t.Fatal(err)
	}
	c := &counters{T: t, plan: plan, store: pages.Memory{}, folder: fold.NewFolder(plan)}
	c.shard, err = state.Open(plan, c.store, state.DefaultLimits)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// add takes pairs of a time and a value.
func (c *counters) add(key string, pairs ...int) {
	for pair := range slices.Chunk(pairs, 2) {
		event := fmt.Appendf(nil, `{"t":%d,"k":%q,"x":%d}`, pair[0], key, pair[1])
		c.folder.QueueMessage(&record.Message{Data: event}, 0)
	}
	parts, _ := c.folder.Flush()
	for _, part := range parts {
		c.shard.Add(part.Block)
	}
}

// moveWrites checks the rows of a move. Each is its start, key and measures, after - if it is withdrawn.
func (c *counters) moveWrites(seconds int64, want ...string) {
	c.Helper()
	watermark := 1000 * seconds
	c.folder.Expired = watermark - c.plan.Late
	move := state.Move{
		Watermark: watermark, Forget: c.folder.Expired,
		Show: c.plan.Early > 0, Now: record.Forever, Cut: record.Forever,
	}
	var got []string
	for row := range finish.RowsOf(c.plan.Schema, c.shard.Advance(move)) {
		words := []string{fmt.Sprint(row.Start / 1000)}
		for _, v := range row.Values {
			words = append(words, strings.Trim(string(v.AppendJSON(nil)), `"`))
		}
		if row.Deleted {
			words[0] = "-" + words[0]
		}
		got = append(got, strings.Join(words, " "))
	}
	if !slices.Equal(got, want) {
		c.Errorf("at %d s: got %q, want %q", seconds, got, want)
	}
}

func TestStragglerCorrectsTheRowsThatLookBack(t *testing.T) {
	c := newCounters(t, spec.Aggregation{Late: "1h"}, "increase(x)", "previous(m0)")
	c.add("a", 1, 100, 11, 120, 21, 130, 31, 135)
	c.moveWrites(40, "0 a 0 null", "10 a 20 0", "20 a 10 20", "30 a 5 10")
	c.add("a", 5, 110)
	c.moveWrites(40, "0 a 10 null", "10 a 10 10", "20 a 10 10")
}

func TestOneMoveRevisesARowOnce(t *testing.T) {
	c := newCounters(t, spec.Aggregation{Late: "1h"}, "sum(x)", "previous(m0) + previous(previous(m0))")
	c.add("a", 1, 1, 11, 1, 21, 1)
	c.moveWrites(30, "0 a 1 null", "10 a 1 null", "20 a 1 2")
	c.add("a", 2, 10, 12, 100)
	c.moveWrites(30, "0 a 11 null", "10 a 101 null", "20 a 1 112")
}

func TestStragglerCorrectsALaterPartialRow(t *testing.T) {
	c := newCounters(t, spec.Aggregation{Late: "1h", Early: "1s"}, "time_weighted_mean(x)")
	c.add("a", 15, 10)
	c.moveWrites(16, "10 a 10")
	c.add("a", 9, 30)
	c.moveWrites(17, "0 a 30", "10 a 20")
}

func TestStragglerWithdrawsALaterAlert(t *testing.T) {
	c := newCounters(t, spec.Aggregation{Late: "1h", Having: "m0 > 2 * previous(m0)"}, "sum(x)")
	c.add("a", 1, 1, 11, 5)
	c.moveWrites(20, "10 a 5")
	c.add("a", 2, 3)
	c.moveWrites(20, "-10 a 5")
}

func TestStragglerChangesALaterTop(t *testing.T) {
	c := newCounters(t, spec.Aggregation{Late: "1h", Top: spec.Top{N: 1, By: "m0"}}, "increase(x)")
	c.add("a", 1, 0, 2, 9, 11, 20)
	c.add("b", 1, 0, 11, 5)
	c.moveWrites(20, "0 a 9", "10 a 11")
	c.add("a", 3, 19)
	c.moveWrites(20, "0 a 19", "10 b 5", "-10 a 11")
}

func TestStragglerCorrectsAFilledRow(t *testing.T) {
	c := newCounters(t, spec.Aggregation{Late: "1h", Fill: "zero"}, "sum(x)", "m0 - previous(m0)")
	c.add("a", 1, 5)
	c.moveWrites(10, "0 a 5 null")
	c.moveWrites(30, "10 a 0 -5", "20 a 0 null")
	c.add("a", 2, 1)
	c.moveWrites(30, "0 a 6 null", "10 a 0 -6")
}

func TestForgottenWindowsAreKeptWhileARowCanNeedThem(t *testing.T) {
	c := newCounters(t, spec.Aggregation{}, "increase(x)", "previous(m0)")
	c.add("a", 1, 100)
	c.moveWrites(10, "0 a 0 null")
	c.moveWrites(19)
	c.add("a", 19, 103)
	c.moveWrites(20, "10 a 3 0")
	c.moveWrites(29)
	c.add("a", 29, 110)
	c.moveWrites(30, "20 a 7 3")
	c.moveWrites(50)
	if names := slices.Collect(maps.Keys(c.store)); !slices.Equal(names, []string{"progress"}) {
		t.Errorf("the store still holds %v", names)
	}
}

func TestAStrayInTheFutureKeepsNoOldSlice(t *testing.T) {
	c := newCounters(t, spec.Aggregation{}, "increase(x)")
	c.add("a", 1_000_000, 1)
	strayAlone := c.shard.Weigh()
	c.add("a", 1, 100)
	c.moveWrites(10, "0 a 0")
	c.moveWrites(20)
	if held := c.shard.Weigh(); held != strayAlone {
		t.Errorf("%d bytes are held, where the stray takes %d", held, strayAlone)
	}
}
