package stages

import (
	"cmp"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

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

func listFiles(ctx context.Context, patterns []string, emit func([]string)) error {
	names, err := files.List(ctx, patterns...)
	for _, name := range names {
		emit([]string{name})
	}
	return err
}

// readFn folds files on all cores. Reading and folding are one step so that no event becomes an element.
type readFn struct{ Config config }

func (fn *readFn) Setup() error { return fn.Config.setup() }

func (fn *readFn) ProcessElement(
	ctx context.Context, names []string, block emitBlock, part emitPart, single emitSingle, batch emitBatch,
) (err error) {
	plan, cores := fn.Config.plan, runtime.GOMAXPROCS(0)
	r := fileRun{out: emitter{&fn.Config, block, part, single, batch}}
	if !fn.Config.Env.Distributed {
		if names, err = files.List(ctx, names...); err != nil {
			return err
		}
		if r.repeats = plan.NewRepeats(); r.repeats != nil {
			cores = 1 // Which of two repeats counts must not depend on a race.
		}
	}
	r.shared = cmp.Or(fn.Config.shared, &SharedMemory{})
	r.reader = files.Reader{Names: names, Wanted: plan.Paths(), Count: &r.shared.BytesRead}
	defer r.reader.Close()
	fold.OnCores(cores, func() { r.work(ctx) })
	if !errors.Is(r.err, io.EOF) {
		return r.err
	}
	// The rejects say more; or other files may have the field.
	if r.tally.Counted == 0 && r.tally.Malformed > 0 || fn.Config.Env.Distributed {
		return nil
	}
	return plan.CheckFields(r.shared.Survey)
}

// fileRun is what the cores share.
type fileRun struct {
	shared  *SharedMemory
	repeats fold.Repeats

	readLock sync.Mutex
	reader   files.Reader
	err      error

	emitLock sync.Mutex
	out      emitter
	tally    record.Tally
}

func (r *fileRun) work(ctx context.Context) {
	folder := r.out.config.plan.NewFolder()
	folder.Routing, folder.Repeats = r.out.config.Gathering.Routing, r.repeats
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
		r.out.toGather(part, 0)
	}
	folder.Survey(&r.shared.Survey)
	r.tally.Add(rest.Tally)
	count(ctx, rest.Tally)
	r.out.batch(0, rest)
}
