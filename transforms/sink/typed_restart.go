package sink

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/mullion/mullion/internal/replay"
	"github.com/mullion/mullion/transforms/record"
)

// A local source gives its journal again at each start. What is here keeps a table as if there had been no stop.

// noteRows is called before batches are written.
func (w *writer) noteRows(ctx context.Context, batches []record.Batch) error {
	if len(w.Sources) == 0 || len(batches) == 0 {
		return nil
	}
	written, err := w.Sources.Written(ctx)
	if err != nil {
		return err
	}
	shared := w.Place.shared()
	shared.withdrawing.Lock()
	defer shared.withdrawing.Unlock()
	hidden, err := written[0].NoteRows(w.Place.Table.String(), w.Place.Schema, batches)
	if hidden > 0 && !w.hasWarnedOfHidden {
		w.hasWarnedOfHidden = true
		slog.Warn(fmt.Sprintf("%s goes on showing rows that an earlier run wrote with more events; "+
			"if the program now counts fewer, write to a new table to see them", w.Place.Table))
	}
	return err
}

// withdrawStale writes a tombstone for each row that an earlier run gave, and that this one has not by a watermark.
func (p place) withdrawStale(ctx context.Context, sources replay.Sources, watermark int64) error {
	coverage, err := sources.Coverage(ctx)
	if err != nil {
		return err
	}
	written, err := sources.Written(ctx)
	if err != nil {
		return err
	}
	shared := p.shared()
	shared.withdrawing.Lock()
	defer shared.withdrawing.Unlock()
	tombstones, err := written[0].Withdrawals(p.Table.String(), p.Schema, coverage.Cut, watermark)
	if err != nil || len(tombstones) == 0 {
		return err
	}
	p.Table.Run = coverage.Run
	out, err := p.open(ctx)
	if err != nil {
		return err
	}
	defer out.Teardown()
	return out.write(ctx, []record.Batch{{Rows: tombstones}})
}

// writeNewRejects writes the rejects that no earlier run has. Every source is told, since any may have had the event.
func (w *writer) writeNewRejects(ctx context.Context, out *bigQueryFn, rejects []record.Reject) error {
	all, err := w.Sources.Written(ctx)
	if err != nil {
		return err
	}
	table := out.Table.String()
	for _, written := range all {
		rejects, err = written.NewRejects(table, rejects)
		if err != nil {
			return err
		}
	}
	if len(rejects) == 0 {
		return nil
	}
	if err := out.write(ctx, []record.Batch{{Rejects: rejects}}); err != nil {
		return err
	}
	for _, written := range all {
		if err := written.NoteRejects(table, rejects); err != nil {
			return err
		}
	}
	return nil
}
