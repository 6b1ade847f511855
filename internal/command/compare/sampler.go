package compare

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/windows"
)

// DefaultLimit is how many events a sample reads unless it is told otherwise.
const DefaultLimit = 200_000

// So that neither large events nor many aggregations can fill memory, each eventBytes that are read count as
// one event against the limit, and so does each eventCopies that are kept.
const (
	eventBytes  = 1 << 10
	eventCopies = 8
)

// ErrFull says that a sample has reached its limit, and that the input has more.
var ErrFull = errors.New("the sample is full")

// Sampler takes a sample for each of a job's aggregations, from one read.
type Sampler struct {
	// Scanner must be given what the job needs beside its input, such as tables.
	Scanner *fold.Scanner
	// Samples has one for each plan.
	Samples []*Sample

	remaining int64
}

// NewSampler returns one that takes about limit events, for plans that were compiled together.
func NewSampler(plans []*engine.Plan, limit int) (*Sampler, error) {
	var definitions []engine.Definition
	for _, plan := range plans {
		gapless := plan.Definition() // The job's own windows may leave events out.
		gapless.Aggregation.Window = windows.Fixed(time.Hour)
		definitions = append(definitions, gapless)
	}
	readers, err := engine.CompileTogether(definitions)
	if err != nil {
		return nil, err
	}
	s := &Sampler{Scanner: fold.NewScanner(readers), remaining: int64(limit)}
	for i, folder := range s.Scanner.Folders {
		sample := &Sample{plan: plans[i], keyNumbers: map[string]int{}}
		folder.Repeats = fold.NewRepeats(readers[i])
		folder.Observe = sample.keep
		s.Samples = append(s.Samples, sample)
	}
	return s, nil
}

// Read adds a file's events. It returns ErrFull if it had to leave some.
func (s *Sampler) Read(f read.Source) (err error) {
	var chunk read.Batch
	for {
		chunk, err = f.Next(chunk)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if s.remaining <= 0 {
			for _, sample := range s.Samples {
				sample.Full = true
			}
			return ErrFull
		}
		s.Scanner.FoldChunk(chunk, nil)
		if err := s.Scanner.Err(); err != nil {
			return err
		}
		s.remaining -= max(s.flush(), int64(chunk.Bytes()/eventBytes))
	}
}

// flush moves the folders' ledgers to the samples, and returns how many events count against the limit.
func (s *Sampler) flush() (events int64) {
	var kept int64
	for i, folder := range s.Scanner.Folders {
		_, batch := folder.Flush()
		s.Samples[i].Tally.Add(batch.Tally)
		events = max(events, batch.Tally.Read())
		kept += batch.Tally.Counted
		for _, reject := range batch.Rejects {
			s.noteFault(reject)
		}
	}
	return max(events, kept/eventCopies)
}

func (s *Sampler) noteFault(reject record.Reject) {
	for _, sample := range s.Samples {
		if name := sample.plan.Name(); name == "" || slices.Contains(reject.Aggregations, name) {
			sample.noteFault(reject)
		}
	}
}

// Survey returns the fields that the events had.
func (s *Sampler) Survey() (survey read.Survey) {
	s.Scanner.Survey(&survey)
	return survey
}
