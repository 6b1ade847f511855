package files

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mullion/mullion/internal/parallel"
	"github.com/mullion/mullion/internal/read"
)

// Reader shares the batches of several files among the cores, each of which has a Cursor.
//
// A file is one or more pieces. A cursor has a piece to itself while there are others to begin: events mostly come
// in time order, so the cores then have different slices, and make fewer partial results. After that, it joins one.
type Reader struct {
	// Names are the files still to open.
	Names []string
	// Query says which columns to read, and helps to find a header.
	Query *read.Query
	// Count, if set, is kept at the number of bytes read, before unpacking. Columns that are not in use count too.
	Count *atomic.Int64
	// Rounds, if not zero, gives each batch a turn with so many, in the order of the files. A table has no order.
	Rounds int

	// ctx ends, with the first failure as its cause, when cancel is called. That stops even a cursor that is waiting.
	ctx    context.Context //nolint:containedctx // Open files keep it too.
	cancel context.CancelCauseFunc

	// lock guards the rest, and the users of each file. No piece's lock is taken while it is held.
	lock   sync.Mutex
	opener opener
	files  []*openFile
	// waiting holds the pieces that no cursor has begun, and begun the others that have not ended.
	waiting, begun []*piece
	turns          parallel.Queue
}

// openFile is closed once its pieces have ended, and no cursor has one of its batches, whose payloads may need it.
type openFile struct {
	*input
	users int
}

type piece struct {
	file *openFile
	// lock guards source, which is nil once it has ended.
	lock   sync.Mutex
	source read.Source
}

// Cursor is one goroutine's way to the batches.
type Cursor struct {
	// Batch lasts until the next call of Next.
	Batch read.Batch
	// Turn is the batch's, if the reader has Rounds. It must be taken or left.
	Turn *parallel.Turn

	reader *Reader
	piece  *piece
}

// Cursor returns a new cursor. The context of the first is that of all.
func (r *Reader) Cursor(ctx context.Context) *Cursor {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.ctx == nil {
		r.ctx, r.cancel = context.WithCancelCause(ctx)
		r.opener = opener{
			query:      r.Query,
			count:      cmp.Or(r.Count, new(atomic.Int64)),
			pieces:     2 * runtime.GOMAXPROCS(0),
			keepsOrder: r.Rounds > 0,
		}
	}
	return &Cursor{reader: r}
}

// Next gets a batch, unless the input is over or has failed. Reader.Close tells which.
func (c *Cursor) Next() bool {
	r := c.reader
	for r.ctx.Err() == nil {
		if c.piece != nil && c.readPiece() {
			return true
		}
		c.piece = r.nextPiece(c.piece)
		if c.piece == nil {
			break
		}
	}
	return false
}

func (c *Cursor) readPiece() bool {
	r, p := c.reader, c.piece
	parallel.Lock(&p.lock)
	defer p.lock.Unlock()
	if p.source == nil {
		return false
	}
	batch, err := p.source.Next(c.Batch)
	if err != nil {
		p.source = nil
		if err != io.EOF {
			r.fail(err)
		}
		return false
	}
	c.Batch = batch
	if p.file.share != nil {
		r.opener.count.Add(p.file.share(batch))
	}
	if r.Rounds > 0 {
		parallel.Lock(&r.lock)
		defer r.lock.Unlock()
		c.Turn = r.turns.Join(r.Rounds)
	}
	return true
}

func (r *Reader) fail(err error) {
	if err != nil {
		r.cancel(err)
	}
}

// nextPiece takes the piece that a cursor has seen end, if any. It returns nil if nothing is left to read.
func (r *Reader) nextPiece(ended *piece) *piece {
	parallel.Lock(&r.lock)
	defer r.lock.Unlock()
	if ended != nil {
		r.leave(ended)
	}
	for r.needsFile() {
		r.fail(r.openNext())
	}
	var next *piece
	switch {
	case len(r.waiting) > 0:
		next = r.waiting[0]
		r.waiting = r.waiting[1:]
	case len(r.begun) > 0:
		next = r.begun[0]
		r.begun = r.begun[1:]
	default:
		return nil
	}
	r.begun = append(r.begun, next) // The next cursor joins another.
	next.file.users++
	return next
}

func (r *Reader) needsFile() bool {
	mustWait := r.Rounds > 0 && len(r.begun) > 0
	return len(r.waiting) == 0 && len(r.Names) > 0 && !mustWait && r.ctx.Err() == nil
}

func (r *Reader) openNext() error {
	name := r.Names[0]
	r.Names = r.Names[1:]
	in, err := r.opener.open(r.ctx, name)
	if err != nil {
		return err
	}
	file := &openFile{input: in, users: len(in.pieces)}
	r.files = append(r.files, file)
	for _, source := range in.pieces {
		r.waiting = append(r.waiting, &piece{file: file, source: source})
	}
	in.pieces = nil // Each is let go when it ends.
	return nil
}

// leave takes a cursor off a piece that has ended.
func (r *Reader) leave(p *piece) {
	if i := slices.Index(r.begun, p); i >= 0 {
		r.begun = slices.Delete(r.begun, i, i+1)
		p.file.users--
	}
	p.file.users--
	if p.file.users == 0 {
		r.fail(p.file.close())
		r.files = slices.DeleteFunc(r.files, func(f *openFile) bool { return f == p.file })
	}
}

// Close closes all that is still open, and returns the first failure, if any. No cursor may be in use.
func (r *Reader) Close() error {
	if r.ctx == nil {
		return nil
	}
	for _, file := range r.files {
		r.fail(file.close())
	}
	r.files = nil
	r.opener.cloud.close()
	defer r.cancel(nil)
	return context.Cause(r.ctx)
}
