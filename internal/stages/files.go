package stages

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/localio/files"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	register.DoFn6x1[context.Context, []string, emitBlock, emitPart, emitSingle, emitBatch, error](&readFn{})
	register.Function3x1(listFiles)
	register.Emitter1[[]string]()
}

// Files aggregates the events in the files that patterns match.
func (f Form) Files(s beam.Scope, patterns []string) Output {
	read := s.Scope("Read")
	lists := beam.Create(read, patterns)
	if f.Distributed {
		f.Behind = f.plan.Dedupes()
		lists = beam.Reshuffle(read, beam.ParDo(read, listFiles, lists))
	}
	return f.gather(s, beam.ParDoN(read, &readFn{Form: f}, lists), !f.Distributed)
}

func listFiles(ctx context.Context, patterns []string, emit func([]string)) error {
	names, err := files.List(ctx, patterns...)
	for _, name := range names {
		emit([]string{name})
	}
	return err
}

// readFn folds files on all cores. Reading and folding are one step so that no event becomes an element.
type readFn struct{ Form Form }

func (fn *readFn) Setup() error { return fn.Form.setup() }

func (fn *readFn) ProcessElement(ctx context.Context, names []string, block emitBlock, whole emitPart, single emitSingle, batch emitBatch) (err error) {
	plan, cores := fn.Form.plan, runtime.GOMAXPROCS(0)
	r := fileRun{out: outlet{&fn.Form, block, whole, single, batch}}
	if !fn.Form.Distributed {
		if names, err = files.List(ctx, names...); err != nil {
			return err
		}
		if r.repeats = plan.NewRepeats(); r.repeats != nil {
			cores = 1 // Which of two repeats counts must not depend on a race.
		}
	}
	r.reading = cmp.Or(fn.Form.reading, &Reading{})
	r.reader = files.Reader{Names: names, Wanted: plan.Paths(), Count: &r.reading.Bytes}
	defer r.reader.Close()
	fold.OnCores(cores, func() { r.work(ctx) })
	if !errors.Is(r.err, io.EOF) {
		return r.err
	}
	if r.tally.Counted == 0 && r.tally.Malformed > 0 || fn.Form.Distributed { // The rejects say more; or other files may have the field.
		return nil
	}
	return plan.CheckFields(r.reading.Survey)
}

// fileRun is what the cores share.
type fileRun struct {
	reading *Reading
	repeats fold.Repeats

	readLock sync.Mutex
	reader   files.Reader
	err      error

	emitLock sync.Mutex
	out      outlet
	tally    record.Tally
}

func (r *fileRun) work(ctx context.Context) {
	folder := r.out.form.plan.NewFolder()
	folder.Routing, folder.Repeats = r.out.form.routes, r.repeats
	folder.Divert = func(event fold.Single) {
		r.emitLock.Lock()
		defer r.emitLock.Unlock()
		r.out.divert(event, 0)
	}
	for chunk := new(read.Chunk); r.next(ctx, chunk); {
		if folder.Chunk(chunk); folder.Ripe() {
			r.flush(ctx, folder)
		}
	}
	r.flush(ctx, folder)
}

func (r *fileRun) next(ctx context.Context, chunk *read.Chunk) bool {
	r.readLock.Lock()
	defer r.readLock.Unlock()
	if r.err == nil {
		r.err = r.reader.Next(ctx, chunk)
	}
	return r.err == nil
}

func (r *fileRun) flush(ctx context.Context, folder *fold.Folder) {
	parts, rest := folder.Cut()
	r.emitLock.Lock()
	defer r.emitLock.Unlock()
	for _, part := range parts {
		r.out.part(part, 0)
	}
	folder.Survey(&r.reading.Survey)
	r.tally.Add(rest.Tally)
	count(ctx, rest.Tally)
	r.out.batch(0, rest)
}
