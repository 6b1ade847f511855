package state_test

import (
	"fmt"
	"testing"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/internal/stream/pages"
	"github.com/mullion/mullion/internal/stream/state"
	"github.com/mullion/mullion/transforms/record"
)

const minute = 60_000

// meteredShard is a shard whose store counts the bytes that are read.
type meteredShard struct {
	*state.Shard
	pages.Memory
	plan *engine.Plan
	read int
}

func (m *meteredShard) Get(name string) []byte {
	m.read += len(m.Memory.Get(name))
	return m.Memory.Get(name)
}

func newMeteredShard(t *testing.T, job oracle.Job) *meteredShard {
	job.Measures = []string{"count()"}
	plan, err := engine.Compile(job.Spec(), engine.Setting{})
	if err != nil {
		t.Fatal(err)
	}
	m := &meteredShard{Memory: pages.Memory{}, plan: plan}
	m.Shard, err = state.Open(plan, m, state.DefaultLimits)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// add gives each of some keys an event, at the time that when says.
func (m *meteredShard) add(keys int, when func(key int) int64) {
	folder := fold.NewFolder(m.plan)
	for key := range keys {
		folder.QueueMessage(&record.Message{Data: fmt.Appendf(nil, `{"t":%d,"k":"key%d"}`, when(key), key)}, 0)
	}
	parts, _ := folder.Flush()
	for _, part := range parts {
		m.Add(part.Block)
	}
}

func (m *meteredShard) advance(move state.Move) (rows int64) {
	move.Cut = record.Forever
	for _, batch := range m.Advance(move) {
		rows += batch.Tally.Rows
	}
	return rows
}

func (m *meteredShard) size() (bytes int) {
	for _, page := range m.Memory {
		bytes += len(page)
	}
	return bytes
}

func TestAStepReadsLittleOfALargeState(t *testing.T) {
	const keys = 300_000
	for name, job := range map[string]oracle.Job{
		"sessions":       {Window: oracle.Window{Type: "session", Gap: 30 * minute}},
		"early sessions": {Window: oracle.Window{Type: "session", Gap: 30 * minute}, Early: 1000},
		"fixed":          {Window: oracle.Window{Type: "fixed", Size: 10 * minute}},
		"top":            {Window: oracle.Window{Type: "fixed", Size: 10 * minute}, Top: 3},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMeteredShard(t, job)
			m.add(keys, func(key int) int64 { return int64(key) * 30 * minute / keys })
			move := state.Move{Watermark: 31 * minute, Forget: -record.Forever, Show: job.Early > 0, Now: record.Forever}
			m.advance(move)
			m.read = 0
			m.add(2, func(key int) int64 { return int64(key) * 31 * minute }) // A straggler, and an event on time.
			move.Watermark += 20
			if rows := m.advance(move); rows == 0 || m.read > m.size()/20 {
				t.Errorf("for %d rows it read %d of %d bytes", rows, m.read, m.size())
			}
		})
	}
}

func TestOfAKeysFutureWindowsOnlyTheNextIsShown(t *testing.T) {
	m := newMeteredShard(t, oracle.Job{Window: oracle.Window{Type: "cumulative", Size: 24 * 60 * minute, Every: minute}})
	m.add(100, func(int) int64 { return 1 })
	if rows := m.advance(state.Move{Watermark: 0, Show: true, Now: 2*minute + 1}); rows != 300 {
		t.Errorf("%d rows were shown, want those of two windows that have ended and the next", rows)
	}
}

func TestForgottenSessionsLeaveQuietPages(t *testing.T) {
	m := newMeteredShard(t, oracle.Job{Window: oracle.Window{Type: "session", Gap: minute}})
	m.add(50_000, func(int) int64 { return 0 })
	m.advance(state.Move{Watermark: 2 * minute, Forget: -record.Forever})
	before := m.size()
	for now := int64(3 * minute); now < 70*minute; now += minute / 2 {
		m.add(1, func(int) int64 { return now })
		m.advance(state.Move{Watermark: now, Forget: now})
	}
	if m.size() > before/100 {
		t.Errorf("%d of %d bytes are left", m.size(), before)
	}
}
