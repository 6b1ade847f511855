package sink

import (
	"context"
	"crypto/rand"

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
	shared.amending.Lock()
	defer shared.amending.Unlock()
	return written[0].NoteRows(w.Place.Table.String(), w.Place.Schema, batches)
}

// amend withdraws or lowers each row of an earlier run that this one has not matched by a watermark.
func (p place) amend(ctx context.Context, sources replay.Sources, watermark int64) error {
	coverage, err := sources.Coverage(ctx)
	if err != nil {
		return err
	}
	written, err := sources.Written(ctx)
	if err != nil {
		return err
	}
	shared := p.shared()
	shared.amending.Lock()
	defer shared.amending.Unlock()
	tombstones, replacements, err := written[0].Amendments(p.Table.String(), p.Schema, coverage.IsRestored, watermark)
	if err != nil {
		return err
	}
	p.Table.Run = coverage.Run
	if err := p.writeOnce(ctx, tombstones); err != nil {
		return err
	}
	// Within a run the view prefers the row with most events. A backfill's row replaces all that were written before.
	p.Table.Run += "/" + rand.Text()
	p.Table.Backfill = true
	return p.writeOnce(ctx, replacements)
}

// writeOnce writes some encoded rows on a connection of their own.
func (p place) writeOnce(ctx context.Context, rows []byte) error {
	if len(rows) == 0 {
		return nil
	}
	out, err := p.open(ctx)
	if err != nil {
		return err
	}
	defer out.Teardown()
	return out.write(ctx, []record.Batch{{Rows: rows}})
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
