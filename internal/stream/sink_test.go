package stream_test

import (
	"cmp"
	"slices"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/oracle"
	"github.com/mullion/mullion/transforms/record"
)

// sink is the output of one aggregation.
type sink struct {
	plan *engine.Plan
	// log holds every row written, in order.
	log   []record.Row
	tally record.Tally
}

// write is the sinks. In a slow step, one aggregation's is slow and the others answer at once.
func (w *world) write(batches []record.Batch) {
	p := &w.process
	isSlow := !p.stopped && w.random.Float64() < w.slowSink
	slowOne := batches[w.random.IntN(len(batches))].Aggregation
	for _, batch := range batches {
		w.rejects = append(w.rejects, batch.Rejects...)
		to := w.sinks[batch.Aggregation]
		to.tally.Add(batch.Tally)
		if isSlow && batch.Aggregation == slowOne {
			p.unconfirmed = append(p.unconfirmed, batch)
			continue
		}
		rows, _ := oracle.Log(to.plan.Schema, []record.Batch{batch})
		to.log = append(to.log, rows...)
		p.stream.Confirm(batch)
	}
	if isSlow {
		w.writeSlowly(w.sinks[slowOne])
	}
}

// writeSlowly has stored some of the rows, perhaps twice, if the process dies meanwhile.
func (w *world) writeSlowly(to *sink) {
	p := &w.process
	rows, _ := oracle.Log(to.plan.Schema, p.unconfirmed)
	p.confirmAt = w.now + 1 + w.random.Int64N(2*minute)
	to.log = append(to.log, rows[:w.random.IntN(len(rows)+1)]...)
	if p.confirmAt < p.until-2*w.longestJump || p.stop != nil {
		to.log = append(to.log, rows...)
	} else {
		p.confirmAt = engine.Never
	}
}

// view is what BigQuery's view would show of the log: the row with most events, then a final one, then the latest.
func (s *sink) view() []record.Row {
	isFinal := map[bool]int{false: 1}
	byVersion := slices.Clone(s.log)
	slices.SortStableFunc(byVersion, func(a, b record.Row) int {
		return cmp.Or(cmp.Compare(a.Events, b.Events), isFinal[a.Partial]-isFinal[b.Partial])
	})
	return oracle.ViewOf(s.plan.Schema, byVersion)
}

func (w *world) wantRows(want []oracle.Row) {
	w.Helper()
	w.wantRowsOf(w.plan.Name(), want)
}

func (w *world) wantRowsOf(name string, want []oracle.Row) {
	w.Helper()
	if diff := oracle.Diff(want, w.sinks[name].view()); diff != "" {
		w.Errorf("view %s: %s", name, diff)
	}
}

func (w *world) wantNoRejects() {
	w.Helper()
	if len(w.rejects) > 0 {
		w.Errorf("%d rejected, the first because %s", len(w.rejects), w.rejects[0].Reason)
	}
}
