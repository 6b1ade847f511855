package fold

import (
	"cmp"
	"slices"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/lookup"
	"github.com/mullion/mullion/internal/parallel"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/schemas"
)

// Scanner decodes each batch once, and gives it to a folder for each aggregation. It is for one goroutine.
type Scanner struct {
	// Folders has one for each plan.
	Folders []*Folder
	// Decoders reads the messages that have a schema. Set its Fetch for those that name one.
	Decoders schemas.Decoders
	// Tables holds those of the plans' lookups. All folders see the same snapshot of them in one batch.
	Tables   *lookup.Tables
	snapshot lookup.Snapshot

	// reader is that of the first folder. Only a retiring plan can have another.
	reader *read.Reader
	// opener is nil unless the job has a payload. opened holds the messages that it finds.
	opener        *read.Opener
	queue, opened queue
	malformed     []read.Fault
	err           error
	// hasWithheld says that some folder was not given a reject, since that names other aggregations.
	hasWithheld bool
}

// NewScanner takes plans that were compiled together.
func NewScanner(plans []*engine.Plan) *Scanner {
	first := plans[0]
	s := &Scanner{Decoders: schemas.Decoders{Own: first.Format}, reader: read.NewReader(first.Query)}
	if first.Envelopes != nil {
		s.opener = first.Envelopes.NewOpener()
	}
	for _, plan := range plans {
		s.Folders = append(s.Folders, newFolder(s, plan))
	}
	s.linkSessions()
	return s
}

func (s *Scanner) readerFor(query *read.Query) *read.Reader {
	if len(s.Folders) == 0 || s.Folders[0].plan.Query == query {
		return s.reader
	}
	return read.NewReader(query)
}

// LookAhead lets the scanner settle, from a whole file, whether its dates have the day or the month first.
func (s *Scanner) LookAhead(l *read.Lookahead) { s.reader.LookAhead(l) }

// Survey adds the fields that events have had to a survey.
func (s *Scanner) Survey(survey *read.Survey) {
	s.reader.AddTo(survey)
	survey.IsOfFew = survey.IsOfFew || s.hasWithheld
}

// Groups returns how many partial results the folders hold.
func (s *Scanner) Groups() (groups int) {
	for _, f := range s.Folders {
		groups += len(f.table.groups)
	}
	return groups
}

// Opened returns how many of the envelopes so far were Mullion's own rejects, and how many were anything else.
func (s *Scanner) Opened() (rejects, others int64) {
	if s.opener == nil {
		return 0, 0
	}
	return s.opener.Rejects, s.opener.Others
}

// Remove stops giving batches to a retiring plan's folder. Every folder must just have been flushed.
func (s *Scanner) Remove(folder *Folder) {
	s.Folders = slices.DeleteFunc(s.Folders, func(f *Folder) bool { return f == folder })
	s.linkSessions()
}

// FoldChunk folds part of a file. Scanners whose folders share their Repeats each give their chunk's turn, with a round
// for each such folder, so that the first of two repeats in the file is the one that counts. Otherwise turn is nil.
func (s *Scanner) FoldChunk(chunk read.Batch, turn *parallel.Turn) {
	defer turn.Leave()
	for _, f := range s.Folders {
		f.batch.trackSeen(0)
		if f.Observe != nil {
			f.batch.trackSeen(chunk.Len())
		}
	}
	s.foldInput(input{records: chunk, file: chunk}, turn)
}

func (s *Scanner) fold(in input, turn *parallel.Turn) {
	s.snapshot = s.Tables.Snapshot()
	var scanned *read.Reader
	for _, f := range s.Folders {
		if f.hasRetired() {
			continue
		}
		if f.reader != scanned {
			scanned = f.reader
			s.malformed = append(s.malformed[:0], scanned.Scan(in.records)...)
			s.err = cmp.Or(s.err, scanned.Err())
		}
		f.foldScanned(in, s.malformed, turn)
	}
	s.keepRejects()
}

// foldInput takes the messages out of their envelopes first, if the job has a payload.
func (s *Scanner) foldInput(in input, turn *parallel.Turn) {
	if s.opener == nil {
		s.fold(in, turn)
		return
	}
	inner := &s.opened
	if in.file != nil {
		inner.messages.File = in.file.Name()
	}
	for opened := range s.opener.Open(in.records) {
		e := in.envelopeOf(s.opener.Record(opened.Event)).holding(opened)
		if opened.IsBare { // So one job reads a stream, its archive, and a file of plain events.
			e.item = int64(s.opener.Number(opened.Event))
		}
		if in.file != nil && e.published == 0 {
			e.stamp = noTime
		}
		isOwnPayload := opened.IsBare && in.file == nil
		var decoder read.Decoder
		switch {
		case opened.IsJSON && !isOwnPayload:
		case opened.Decoder != nil:
			decoder = opened.Decoder
		case opened.Err != nil && !isOwnPayload:
			decoder = read.Refusal{Err: opened.Err}
			e.isUnopened = true
		default:
			decoder = s.decoderFor(e.attributes)
		}
		inner.addMessage(opened.Data, decoder, e)
	}
	s.fold(input{records: &inner.messages, envelopes: inner.envelopes, file: in.file, opener: s.opener}, turn)
	s.err = cmp.Or(s.err, s.opener.Err())
	inner.reset()
}

// holding returns the envelope of a message that was inside this one's.
func (e envelope) holding(opened *read.Opened) envelope {
	e.outer = opened.Event
	e.outerID = e.id
	e.isBare = opened.IsBare
	if opened.IsBare {
		return e
	}
	e.id = opened.ID
	e.published = cmp.Or(opened.Published, e.published)
	e.stamp = cmp.Or(opened.Published, e.stamp)
	e.publishedErr = opened.PublishedErr
	if opened.Attributes != nil {
		e.attributes = opened.Attributes
	}
	e.rejected = opened.Rejected
	if e.rejected != nil {
		e.item = e.rejected.Item
	}
	return e
}
