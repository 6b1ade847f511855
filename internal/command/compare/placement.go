package compare

import (
	"math"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/layout"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// placement says that an event is in the windows numbered first to last, the first of which is [start, end).
type placement struct{ first, last, start, end int64 }

// windows is zero for an event that falls between two.
func (p placement) windows() int64 { return max(p.last-p.first+1, 0) }

func placeOnGrid(grid *layout.Grid, t int64) (p placement) {
	p.first, p.last = grid.Windows(grid.Slice(t))
	p.start, p.end = grid.Bounds(p.first)
	return p
}

// place returns a placement for each time of each key.
func (s *Sample) place(plan *engine.Plan) ([][]placement, error) {
	if plan.Layout.Grid == nil {
		return s.placeInSessions(plan.Spec.Window)
	}
	placements := make([][]placement, len(s.keys))
	for i, key := range s.keys {
		for _, t := range key.times {
			placements[i] = append(placements[i], placeOnGrid(plan.Layout.Grid, t))
		}
	}
	return placements, nil
}

// placeInSessions has the engine find the sessions, with no having to hide any. A session's number is its start.
func (s *Sample) placeInSessions(w windows.Window) ([][]placement, error) {
	plan, err := engine.Compile(spec.Aggregation{
		Window:   w,
		Fields:   map[string]string{"key": "int"},
		GroupBy:  spec.Keys("key"),
		Measures: []spec.Column{{Name: "n", Expr: "count()"}},
	}, engine.Setting{})
	if err != nil {
		return nil, err
	}
	numbered := make([]fold.Event, len(s.events))
	for i, e := range s.events {
		numbered[i] = fold.Event{Time: e.Time, Values: []record.Value{record.IntValue(int64(e.key))}}
	}
	blocks := foldToBlocks(fold.NewFolder(plan), numbered)
	batches, err := finish.Rows(plan, blocks, finish.Windows(-record.Forever, record.Forever))
	if err != nil {
		return nil, err
	}
	placements := make([][]placement, len(s.keys))
	for _, batch := range batches {
		for row := range plan.Schema.Rows(batch.Rows) {
			key := row.Values[0].Int()
			session := placement{first: row.Start, last: row.Start, start: row.Start, end: row.End}
			for range row.Events {
				placements[key] = append(placements[key], session)
			}
		}
	}
	return placements, nil
}

func foldToBlocks(folder *fold.Folder, events []fold.Event) (blocks [][]byte) {
	folder.FoldEvents(events)
	parts, _ := folder.Flush()
	for _, part := range parts {
		blocks = append(blocks, part.Block)
	}
	return blocks
}

// measurePlacements sets Overlap, Delay and Cut.
func (c *Choice) measurePlacements(s *Sample, plan *engine.Plan, placements [][]placement, bursts []burst) {
	var placed, memberships, delay float64
	for i, key := range s.keys {
		for j, p := range placements[i] {
			if p.windows() > 0 {
				placed++
				memberships += float64(p.windows())
				delay += float64(p.end + plan.Wait - key.times[j])
			}
		}
	}
	c.Overlap = memberships / float64(len(s.events))
	c.Delay = delay / placed
	if plan.Layout.Type == windows.TypeGlobal {
		c.Delay = math.NaN()
	}

	var cut float64
	for _, b := range bursts {
		if placements[b.key][b.last].first > placements[b.key][b.first].last {
			cut++
		}
	}
	c.Cut = cut / float64(len(bursts))
}
