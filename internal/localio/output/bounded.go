package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mullion/mullion/transforms/record"
)

// Bounded writes the outputs of a run over files at its end, sorted.
type Bounded struct {
	Config
	ctx context.Context //nolint:containedctx // Close has no place for it.
	run BoundedRun
	// batches has a list for each aggregation.
	batches [][]sortedBatch
	rejects spool
}

// BoundedRun is what tells whether a run would replace what it cannot make again.
type BoundedRun struct {
	// State is the folder in which the job would keep its state as a stream.
	State string
	// Covers is set if the run writes only some windows, and reports whether one is among them.
	Covers func(start, end int64) bool
}

// OpenBounded fails now if a file could not be written later, or must not be. Once ctx ends, no file is replaced.
func OpenBounded(ctx context.Context, c Config, run BoundedRun) (*Bounded, error) {
	w := &Bounded{Config: c, ctx: ctx, run: run, batches: make([][]sortedBatch, len(c.Rows))}
	w.rejects.beside = c.Rejects
	for _, path := range w.filesOfRows() {
		if err := tryWriting(path); err != nil {
			return nil, cannotWrite(path, err)
		}
	}
	if c.Rejects != "" && c.Rejects != Standard {
		if err := tryWriting(c.Rejects); err != nil {
			return nil, fmt.Errorf("%w; rejected events go there, so give another place with --rejected",
				cannotWrite(c.Rejects, err))
		}
	}
	return w, w.checkReplaceable()
}

func (w *Bounded) filesOfRows() (paths []string) {
	for _, rows := range w.Rows {
		paths = append(paths, rows.Paths...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == Standard })
}

// Write implements Writer.
func (w *Bounded) Write(batch record.Batch) error {
	i := w.placeOf(batch)
	if rows := &w.Rows[i]; len(rows.Paths) > 0 {
		for first := range rows.Schema.Rows(batch.Rows) {
			key := rows.Schema.AppendSortKey(nil, first)
			w.batches[i] = append(w.batches[i], sortedBatch{first.Start, first.End, key, batch.Rows})
			break
		}
	}
	if w.Rejects == "" {
		return nil
	}
	for _, reject := range batch.Rejects {
		if err := w.rejects.add(spooled{origin: reject.Origin, line: reject.AppendJSON(nil)}); err != nil {
			return cannotWrite(w.Rejects, err)
		}
	}
	return nil
}

// content is all that goes to one output.
type content struct {
	path  string
	write func(io.Writer) error
	// isPrivate says that it has events' payloads.
	isPrivate bool
}

// Close implements Writer. No old file is touched until every new one is whole.
func (w *Bounded) Close(complete bool) error {
	defer w.rejects.close()
	if w.ctx.Err() != nil && !complete { // The run's own error says why.
		return nil
	}
	var contents []content
	if complete {
		if err := w.checkReplaceable(); err != nil { // A stream may have started since.
			return err
		}
		contents = w.contentsOfRows()
	}
	rejects, settleRejects, err := w.contentsOfRejects(complete)
	if err != nil {
		return err
	}
	if err := w.replaceAll(append(rejects, contents...)); err != nil {
		return err
	}
	return settleRejects()
}

func (w *Bounded) contentsOfRows() (contents []content) {
	for i, rows := range w.Rows {
		batches := w.batches[i]
		slices.SortFunc(batches, compareBatches)
		for _, path := range rows.Paths {
			write := func(out io.Writer) error { return w.writeRows(out, rows, path, batches) }
			contents = append(contents, content{path: path, write: write})
		}
	}
	return contents
}

// replaceAll takes standard output first, since a closed pipe ends the process and would leave the drafts behind.
func (w *Bounded) replaceAll(contents []content) error {
	var files []content
	for _, c := range contents {
		if c.path != Standard {
			files = append(files, c)
		} else if err := w.print(c); err != nil {
			return err
		}
	}
	var drafts []*draft
	defer func() {
		for _, d := range drafts {
			d.discard()
		}
	}()
	for _, c := range files {
		d, err := newDraft(c.path, c.isPrivate)
		if err != nil {
			return cannotWrite(c.path, err)
		}
		drafts = append(drafts, d)
		err = errors.Join(c.write(untilDone{w.ctx, d}), d.Close())
		if err != nil || w.ctx.Err() != nil {
			return cmp.Or(context.Cause(w.ctx), cannotWrite(c.path, err))
		}
	}
	for i, d := range drafts {
		if err := errors.Join(d.replace(), dropClaim(files[i].path)); err != nil {
			return cannotWrite(files[i].path, err)
		}
	}
	return nil
}

// print does not wait for a pipe that nobody reads, once the run has been interrupted.
func (w *Bounded) print(c content) error {
	done := make(chan error, 1)
	go func() { done <- c.write(untilDone{w.ctx, w.Stdout}) }()
	select {
	case err := <-done:
		return cmp.Or(context.Cause(w.ctx), cannotWrite(Standard, err))
	case <-w.ctx.Done():
		return context.Cause(w.ctx)
	}
}

// untilDone is a writer that fails once its context has ended.
type untilDone struct {
	ctx context.Context //nolint:containedctx // Write has no place for it.
	out io.Writer
}

func (u untilDone) Write(text []byte) (int, error) {
	if err := context.Cause(u.ctx); err != nil {
		return 0, err
	}
	return u.out.Write(text)
}
