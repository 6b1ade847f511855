package output

import (
	"errors"
	"slices"

	"github.com/mullion/mullion/internal/writing"
	"github.com/mullion/mullion/transforms/record"
)

// Stream appends a stream's rows to files, each exactly once: a restart cuts off what it will write again.
type Stream struct {
	Config
	// rows has a list for each aggregation.
	rows     [][]*growing
	rejects  *growing
	stopping bool
}

// OpenStream claims each file for a job, and cuts it back to its mark if it has one.
func OpenStream(c Config, owner Owner, marks []Mark) (*Stream, error) {
	s := &Stream{Config: c, rows: make([][]*growing, len(c.Rows))}
	for i, rows := range c.Rows {
		for _, path := range rows.Paths {
			g := &growing{path: path, aggregation: rows.Aggregation}
			g.header, g.render = c.renderer(rows, path, true)
			s.rows[i] = append(s.rows[i], g)
		}
	}
	if c.Rejects != "" {
		s.rejects = &growing{path: c.Rejects, holdsRejects: true}
	}
	for _, g := range s.files() {
		if err := g.resume(owner, marks); err != nil {
			return nil, g.output().Named(cannotWrite(g.path, err))
		}
	}
	return s, nil
}

// withRejects returns some outputs of rows, after that of rejects if there is one.
func (s *Stream) withRejects(rows []*growing) []*growing {
	if s.rejects == nil {
		return rows
	}
	return append([]*growing{s.rejects}, rows...)
}

func (s *Stream) files() (files []*growing) {
	for _, g := range s.withRejects(slices.Concat(s.rows...)) {
		if g.path != Standard {
			files = append(files, g)
		}
	}
	return files
}

// BeginStop says that any partial rows from now on are those of this run's stop.
func (s *Stream) BeginStop() { s.stopping = true }

// ClosedReceipt is that of a batch whose windows have closed. Its rows stay in a file, even if they are partial.
const ClosedReceipt = "closed"

// Write takes a batch. An aggregation's files have it once a batch of theirs with a receipt has been written.
func (s *Stream) Write(batch record.Batch) error {
	const mostWaiting = 8 << 20
	i := s.placeOf(batch)
	settled, parting := s.divide(s.Rows[i], batch)
	for _, g := range s.withRejects(s.rows[i]) {
		switch {
		case g.holdsRejects:
			g.text = append(g.text, renderRejects(batch.Rejects)...)
		case g.path == Standard:
			g.text = g.render(g.text, batch.Rows)
		default:
			g.text = g.render(g.text, settled)
			g.parting = g.render(g.parting, parting)
		}
		if len(batch.Receipt) > 0 || len(g.text)+len(g.parting) > mostWaiting {
			if err := s.flush(g); err != nil {
				return err
			}
		}
	}
	return nil
}

// divide returns the rows that stay in a file, and the partial rows of a stop, which come after all of those.
func (s *Stream) divide(of Rows, batch record.Batch) (settled, parting []byte) {
	if of.Early || len(of.Paths) == 0 || string(batch.Receipt) == ClosedReceipt {
		return batch.Rows, nil
	}
	for row := range of.Schema.Rows(batch.Rows) {
		if !row.Partial {
			settled = of.Schema.AppendRow(settled, row)
		} else if s.stopping && !row.Deleted {
			parting = of.Schema.AppendRow(parting, row)
		}
	}
	return settled, parting
}

func (s *Stream) flush(g *growing) error {
	if len(g.text)+len(g.parting) == 0 {
		return nil
	}
	return writing.To(g.output(), func() error { return cannotWrite(g.path, s.writeText(g)) })
}

func (s *Stream) writeText(g *growing) error {
	if g.path != Standard {
		return g.append()
	}
	_, err := s.Stdout.Write(g.text)
	g.text = nil
	return err
}

// Marks returns how much of each file is written for good, as the files are now.
func (s *Stream) Marks() (marks []Mark) {
	for _, g := range s.files() {
		marks = append(marks, g.currentMark())
	}
	return marks
}

// Close gives up the claim on each file that was never made.
func (s *Stream) Close(bool) (err error) {
	for _, g := range s.files() {
		err = errors.Join(err, cannotWrite(g.path, releaseUnused(g.path)))
	}
	return err
}
