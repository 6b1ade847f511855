package stages

import (
	"bytes"
	"context"
	"encoding/gob"

	"github.com/mullion/mullion/internal/fold"
	"github.com/mullion/mullion/transforms/record"
)

// Step is an element of a stream for one shard.
type Step struct {
	Part fold.Part
	// Drive is set by a local source, which owns the watermark. Without it, Beam's timers move the shard.
	Drive *Drive
}

// Drive is what a local source decided, so that a replay decides the same.
type Drive struct {
	Number    int64
	Watermark int64
	// ShowOpen writes the rows of open windows, marked partial.
	ShowOpen bool
	// Checkpoint puts the shard's state in the receipt, and Restore puts it back.
	Checkpoint bool
	Restore    *State
	// Muted rebuilds state without writing rows, which the sinks have already.
	Muted bool
	// Rest is the tally and rejects of the step's events.
	Rest record.Batch
}

// CutStep empties a folder with one shard into a step.
func CutStep(folder *fold.Folder, drive *Drive) Step {
	step := Step{Drive: drive}
	var parts []fold.Part
	if parts, drive.Rest = folder.Cut(); len(parts) > 0 {
		step.Part = parts[0]
	}
	return step
}

// State is all that a shard remembers.
type State struct {
	Progress fold.Progress
	Held     fold.Held
}

// Receipt follows a step's rows through the sinks, back to the source.
type Receipt struct {
	Number int64
	// State has Held only for a checkpoint.
	State State
}

// ReadReceipt decodes a batch's Receipt.
func ReadReceipt(data []byte) (r Receipt, err error) {
	return r, gob.NewDecoder(bytes.NewReader(data)).Decode(&r)
}

// store is where a shard's blocks are: in Beam's state or, on the direct runner, in memory.
type store interface {
	add(block []byte) error
	// take returns everything, and forgets the fresh blocks.
	take() (held fold.Held, fresh [][]byte, err error)
	put(fold.Held) error
}

// shard applies steps and timers to one shard's state.
type shard struct {
	plan     *fold.Plan
	store    store
	progress fold.Progress
	emit     func(record.Batch)
	// held is the state after the last advance.
	held fold.Held
}

func (s *shard) send(ctx context.Context, batches ...record.Batch) {
	for _, batch := range batches {
		count(ctx, batch.Tally)
		s.emit(batch)
	}
}

func (s *shard) accept(part *fold.Part) error {
	if len(part.Block) <= 1 {
		return nil
	}
	s.progress.Accept(part)
	return s.store.add(part.Block)
}

func (s *shard) advance(move fold.Move) ([]record.Batch, error) {
	held, fresh, err := s.store.take()
	if err != nil {
		return nil, err
	}
	rows, err := s.plan.Advance(&held, &s.progress, fresh, move)
	if s.held = held; err != nil {
		return nil, err
	}
	return rows, s.store.put(held)
}

func (s *shard) drive(ctx context.Context, step *Step) (err error) {
	d := step.Drive
	if d.Restore != nil {
		s.progress = d.Restore.Progress
		return s.store.put(d.Restore.Held)
	}
	if err := s.accept(&step.Part); err != nil {
		return err
	}
	var rows []record.Batch
	if s.progress.Due <= d.Watermark || s.progress.Bulky() || d.ShowOpen || d.Checkpoint {
		rows, err = s.advance(fold.Move{Watermark: d.Watermark, ShowOpen: d.ShowOpen, Cut: record.Forever})
	}
	if err != nil || d.Muted {
		return err
	}
	receipt := Receipt{d.Number, State{Progress: s.progress}}
	if d.Checkpoint {
		receipt.State.Held = s.held
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(receipt); err != nil {
		return err
	}
	d.Rest.Receipt = encoded.Bytes()
	s.send(ctx, append(rows, d.Rest)...)
	return nil
}
