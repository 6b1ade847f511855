package stages

import (
	"context"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/mullion/mullion/internal/combiners"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/transforms/record"
)

// folding folds a bundle of events for every aggregation, and emits their blocks at the end.
type folding struct {
	Configs configs
	Sources localSources `json:",omitzero"`

	scanner *fold.Scanner
	// emitters has one for each of the scanner's folders. They all use out.
	emitters []emitter
	out      outputs
	// parts is memory for flush.
	parts  []fold.Part
	counts pendingCounts
	// earliest is the least timestamp in the bundle, once that has begun.
	earliest beam.EventTime
	hasBegun bool
	// hasFlushed is false only in the first bundle.
	hasFlushed bool
	// failure waits for the bundle's end, since Beam charges each element for an error that it might return.
	failure error
}

func (f *folding) setup() error {
	if err := f.Configs.setup(); err != nil {
		return err
	}
	tables, err := f.Configs.tables(context.Background())
	if err != nil {
		return err
	}
	f.scanner = f.Configs.newScanner(context.Background(), tables)
	f.counts = newPendingCounts(f.Configs)
	f.emitters = f.Configs.emitters(&f.out)
	for i, folder := range f.scanner.Folders {
		folder.Divert = func(event fold.Single, stamp int64) {
			f.measureChains(i, event.Parts[0].Block)
			f.emitters[i].divert(event, beam.EventTime(stamp))
		}
	}
	return nil
}

func (f *folding) env() *Environment { return &f.Configs[0].Env }

func (f *folding) foldQueue() {
	for i, folder := range f.scanner.Folders {
		f.Configs[i].choosePayloads(folder, f.Sources.watermarkLimit())
	}
	f.scanner.FoldQueue()
}

// closeSettled makes the next event late for the windows that a local source cannot restore.
func (f *folding) closeSettled(pane beam.PaneInfo) {
	settled := f.Sources.settledFor(pane)
	for _, folder := range f.scanner.Folders {
		folder.Expired = settled
	}
}

func (f *folding) add(at beam.EventTime, event beam.T) {
	if f.failure != nil {
		return
	}
	if !f.hasBegun { // StartBundle would add a tenth to the cost of a small bundle.
		f.hasBegun = true
		f.earliest = at
	}
	f.earliest = min(f.earliest, at)
	f.queue(event, at.Milliseconds())
}

func (f *folding) isFull() bool { return f.scanner.QueueIsFull() && f.failure == nil }

func (f *folding) makeRoom(out outputs) {
	f.out = out
	f.failure = f.foldFullQueue()
}

func (f *folding) foldFullQueue() (err error) {
	defer combiners.Catch(&err)
	const mostGroups, mostPayloadBytes = 1 << 20, 1 << 20
	f.foldQueue()
	if f.scanner.Groups() > mostGroups || f.scanner.PayloadBytes() > mostPayloadBytes {
		return f.flush()
	}
	return f.scanner.Err()
}

func (f *folding) queue(event beam.T, stamp int64) {
	if f.env().Stream && f.env().ByPublishTime {
		for i, folder := range f.scanner.Folders {
			folder.Expired = f.Configs[i].expiredAt(stamp)
		}
	}
	var m record.Message
	switch event := event.(type) {
	case record.Message:
		m = event
	case []byte:
		m.Data = event
	case string:
		m.Data = []byte(event)
	default:
		f.scanner.QueueStruct(reflect.ValueOf(event), stamp)
		return
	}
	if f.env().ByPublishTime {
		m.Published = stamp
	}
	f.scanner.QueueMessage(&m, stamp)
}

func (f *folding) finishBundle(ctx context.Context, out outputs) (err error) {
	defer combiners.Catch(&err)
	if f.failure != nil || !f.hasBegun {
		return f.failure
	}
	f.hasBegun = false
	f.out = out
	if err := f.flush(); err != nil {
		return err
	}
	f.counts.endBundle(ctx, time.Since(started))
	return nil
}

func (f *folding) flush() error {
	f.foldQueue()
	if err := f.scanner.Err(); err != nil { // Beam drops a DoFn that has failed, and tries its bundle on a new one.
		return err
	}
	for i, folder := range f.scanner.Folders {
		parts, ledger := folder.FlushReusing(f.parts)
		for _, part := range parts {
			f.measureChains(i, part.Block)
			f.emitters[i].toGather(part, f.earliest)
		}
		if !f.hasFlushed {
			f.emitters[i].wakeShards(f.earliest)
		}
		clear(parts)
		f.parts = parts
		f.counts.tallies[i].Add(ledger.Tally)
		if len(ledger.Rejects) > 0 || f.env().Tallies && ledger.Tally.Read() > 0 {
			f.out.batch(f.earliest, ledger)
		}
	}
	f.hasFlushed = true
	return nil
}
