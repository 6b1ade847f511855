// Package replay joins a local source to the sinks of its pipeline.
//
// A local runner forgets everything when it stops, so the source keeps its messages and gives them again.
// It may drop one only when the sinks have written every row that depends on it,
// and the sinks must know which windows have lost messages in that way.
package replay

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/transforms/record"
)

// ErrOtherProcess is the error of a step that looks for its source in the wrong process.
var ErrOtherProcess = errors.New("this pipeline was built to read Pub/Sub on the direct runner or on Prism, " +
	"inside the process that built it, and is running somewhere else; " +
	"for Dataflow, pass --runner=dataflow and call flag.Parse before you build the pipeline")

// Source is a local source, as its sinks see it.
type Source interface {
	// Watermarks is a PCollection<int64> with the source's watermark now and then, and record.Forever at its end.
	Watermarks() beam.PCollection
	// AddSink is called while the graph is built, and returns the sink's number.
	AddSink(sink Sink) int
	// Reaches measures the steps that follow the source so far.
	Reaches() Reaches

	// Coverage says which windows the source has given whole.
	Coverage(ctx context.Context) (Coverage, error)
	// Written returns its memory of what the sinks have written.
	Written(ctx context.Context) (Written, error)
	// NoteWindow says that a sink has had a row of a window with this end.
	NoteWindow(ctx context.Context, end int64) error
	// Confirm says that a sink has written all that is stamped before a time.
	Confirm(ctx context.Context, sink int, written int64) error
}

// Sink is a step whose receipts a source waits for before it drops a message.
type Sink struct {
	// Amend is set for a table of rows. It is called with each receipt, before the source acts on that.
	Amend func(ctx context.Context, written int64) error
}

// Written is a *stream.Written, which this package must not link.
type Written interface {
	NoteRows(table string, schema record.Schema, batches []record.Batch) error
	Amendments(
		table string, schema record.Schema, isWhole func(start, end int64) bool, written int64,
	) (tombstones, replacements []byte, err error)
	NewRejects(table string, rejects []record.Reject) ([]record.Reject, error)
	NoteRejects(table string, rejects []record.Reject) error
}

// Reader is the DoFn of a Source.
type Reader interface{ SourceID() ID }

// ID stands for a Source in a DoFn, which Prism passes through JSON. It means nothing in another process.
type ID string

var sources sync.Map

// Register returns the id of a new source. That lasts, since a pipeline may be run more than once.
func Register(source Source) ID {
	id := ID(rand.Text())
	sources.Store(id, source)
	return id
}

// Find returns the source that id stands for.
func (id ID) Find() (Source, error) {
	found, _ := sources.Load(id)
	source, ok := found.(Source)
	if !ok {
		return nil, ErrOtherProcess
	}
	return source, nil
}

// Sources is the local sources of a collection.
type Sources []ID

// SourcesOf returns the local sources that a collection descends from.
func SourcesOf(l lineage.Lineage) (ids Sources) {
	for _, reader := range lineage.Find[Reader](l) {
		ids = append(ids, reader.SourceID())
	}
	return ids
}

func (ids Sources) find() (found []Source, err error) {
	for _, id := range ids {
		source, err := id.Find()
		if err != nil {
			return nil, err
		}
		found = append(found, source)
	}
	return found, nil
}

// Written returns that of each source.
func (ids Sources) Written(ctx context.Context) (all []Written, err error) {
	sources, err := ids.find()
	for _, source := range sources {
		written, err := source.Written(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, written)
	}
	return all, err
}
