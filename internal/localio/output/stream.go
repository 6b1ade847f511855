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
	// all has each output once. Two definitions may write to one.
	all []*streamOutput
	// rows has a list for each of Rows.
	rows     [][]renderedOutput
	rejects  *streamOutput
	stopping bool
}

// renderedOutput is an output and the way in which one definition's rows are written there.
type renderedOutput struct {
	*streamOutput
	render func(dst, rows []byte) []byte
}

// OpenStream claims each file for a job, and cuts it back to its mark if it has one.
func OpenStream(c Config, owner Owner, marks []Mark) (*Stream, error) {
	s := &Stream{Config: c, rows: make([][]renderedOutput, len(c.Rows))}
	if c.Rejects != "" {
		s.rejects = &streamOutput{path: c.Rejects, holdsRejects: true}
		s.all = append(s.all, s.rejects)
	}
	for i, rows := range c.Rows {
		for _, path := range rows.Paths {
			s.rows[i] = append(s.rows[i], renderedOutput{streamOutput: s.outputFor(rows, path)})
		}
	}
	for _, o := range s.files() {
		if err := o.resume(owner, marks); err != nil {
			return nil, o.output().Named(cannotWrite(o.path, err))
		}
	}
	for _, o := range s.files() { // Only now that no file is refused.
		if err := o.begin(); err != nil {
			return nil, o.output().Named(cannotWrite(o.path, err))
		}
	}
	for i, outputs := range s.rows {
		for j, o := range outputs {
			if o.columns != nil {
				outputs[j].render = o.columns.renderer(c.Rows[i].Schema)
			} else {
				_, outputs[j].render = c.renderer(c.Rows[i], o.path)
			}
		}
	}
	return s, nil
}

// outputFor adds an output for some rows, unless a newer definition has that file.
func (s *Stream) outputFor(rows Rows, path string) *streamOutput {
	at := slices.IndexFunc(s.all, func(o *streamOutput) bool { return o.path == path && path != Standard })
	if at < 0 {
		at = len(s.all)
		s.all = append(s.all, &streamOutput{path: path, aggregation: rows.Aggregation})
		if separator := separatorOf(path); separator != 0 {
			s.all[at].columns = &columns{separator: separator}
		}
	}
	o := s.all[at]
	o.isEarly = o.isEarly || rows.Early
	if o.columns != nil {
		o.columns.include(record.Names(rows.Schema.Columns()))
	}
	return o
}

func (s *Stream) files() (files []*streamOutput) {
	for _, o := range s.all {
		if o.path != Standard {
			files = append(files, o)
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
	if s.rejects != nil {
		s.rejects.text = append(s.rejects.text, renderRejects(batch.Rejects)...)
		if err := s.flushIfDue(s.rejects, batch); err != nil {
			return err
		}
	}
	i := s.placeOf(batch)
	for _, o := range s.rows[i] {
		settled, atStop := batch.Rows, []byte(nil)
		if o.path != Standard && !o.isEarly && string(batch.Receipt) != ClosedReceipt {
			settled, atStop = s.divide(s.Rows[i], batch)
		}
		o.text = o.render(o.text, settled)
		o.stopText = o.render(o.stopText, atStop)
		if err := s.flushIfDue(o.streamOutput, batch); err != nil {
			return err
		}
	}
	return nil
}

// divide returns the rows that stay in a file, and the partial rows of a stop, which come after all of those.
func (s *Stream) divide(of Rows, batch record.Batch) (settled, atStop []byte) {
	for row := range of.Schema.Rows(batch.Rows) {
		if !row.Partial {
			settled = of.Schema.AppendRow(settled, row)
		} else if s.stopping && !row.Deleted {
			atStop = of.Schema.AppendRow(atStop, row)
		}
	}
	return settled, atStop
}

func (s *Stream) flushIfDue(o *streamOutput, batch record.Batch) error {
	const mostWaiting = 8 << 20
	waiting := len(o.text) + len(o.stopText)
	if waiting == 0 || len(batch.Receipt) == 0 && waiting <= mostWaiting {
		return nil
	}
	return writing.To(o.output(), func() error { return cannotWrite(o.path, s.writeText(o)) })
}

func (s *Stream) writeText(o *streamOutput) error {
	if o.path != Standard {
		return o.append()
	}
	_, err := s.Stdout.Write(o.text)
	o.text = nil
	return err
}

// Marks returns how much of each file is written for good, as the files are now.
func (s *Stream) Marks() (marks []Mark) {
	for _, o := range s.files() {
		marks = append(marks, o.currentMark())
	}
	return marks
}

// Close gives up the claim on each file that was never made.
func (s *Stream) Close(bool) (err error) {
	for _, o := range s.files() {
		err = errors.Join(err, cannotWrite(o.path, releaseUnused(o.path)))
	}
	return err
}
