package read

import (
	"errors"
	"io"
	"iter"
	"sync"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// Lookahead settles the times that could be read in two ways, by reading a file once more when one is first met.
// Goroutines may share it.
type Lookahead struct {
	reread func(name string, visit func(Source) error) error
	// lock is held during a search, since the other cores are mostly in the same file.
	lock     sync.Mutex
	evidence map[fileField]*timeformat.Evidence
}

type fileField struct {
	file, path string
	clock      timeformat.Key
}

// NewLookahead takes a function that opens a file anew, by the Name of its batches.
func NewLookahead(reread func(name string, visit func(Source) error) error) *Lookahead {
	return &Lookahead{reread: reread, evidence: map[fileField]*timeformat.Evidence{}}
}

// LookAhead lets the reader settle such times in the batches of files.
func (r *Reader) LookAhead(l *Lookahead) { r.lookahead = l }

// parseTime is Clock.Read, with the help of the file that is being read.
func (r *Reader) parseTime(text string, field *Field) (record.Value, error) {
	file, isFile := r.records.(Batch)
	if !isFile || r.lookahead == nil || !field.Clock.NeedsEvidence(text) {
		return field.Clock.Read(text)
	}
	key := fileField{file.Name(), field.Path, field.Clock.Key()}
	if r.evidenceOf != key { // This spares each value the lock.
		r.evidenceOf = key
		r.evidence = r.lookahead.find(key, r.query, field)
	}
	return field.Clock.ReadBy(r.evidence, text)
}

func (l *Lookahead) find(key fileField, q *Query, field *Field) *timeformat.Evidence {
	l.lock.Lock()
	defer l.lock.Unlock()
	if l.evidence[key] == nil {
		e := &timeformat.Evidence{}
		e.Err = l.reread(key.file, func(source Source) error { return gatherEvidence(e, source, q, field) })
		l.evidence[key] = e
	}
	return l.evidence[key]
}

// gatherEvidence reads to the end, since the last date could contradict the others.
func gatherEvidence(e *timeformat.Evidence, source Source, q *Query, field *Field) error {
	r := NewReader(q)
	var batch Batch
	for !e.IsContradictory() {
		var err error
		batch, err = source.Next(batch)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for text := range r.dateTexts(field, r.WellFormed(r.Scan(batch))) {
			e.Note(&field.Clock, text)
		}
	}
	return nil
}

// dateTexts yields what some events of a scanned batch have, as text, where a field has its date or its count.
func (r *Reader) dateTexts(field *Field, rows []int32) iter.Seq[string] {
	if len(field.Parts) > 0 {
		field = &field.Parts[0]
	}
	return func(yield func(string) bool) {
		place := r.query.placeOf(field)
		if place == nil {
			return
		}
		t := &r.tables[place.table]
		if t != r.top {
			rows = column.All(nil, t.rows)
		}
		for _, row := range rows {
			value := *t.at(int(row), place.slot)
			if (textual | literals | binaryNumbers).has(value.kind) && !yield(r.textOf(r.spelt(value))) {
				return
			}
		}
	}
}
