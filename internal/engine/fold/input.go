package fold

import (
	"cmp"

	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/internal/read"
)

// input is some records, and what is known of where they came from.
type input struct {
	records read.Records
	// envelopes has one for each record. It is empty for a file's own records.
	envelopes []envelope
	// file is nil for a queue.
	file read.Batch
	// opener is set if the records were inside those of the file or the queue.
	opener *read.Opener
}

var noEnvelope envelope

func (in *input) envelopeOf(number int) *envelope {
	if len(in.envelopes) == 0 {
		return &noEnvelope
	}
	return &in.envelopes[number]
}

// isArchive reports whether the records are messages from a file, which may hold the same one twice.
func (in *input) isArchive() bool { return in.file != nil && in.opener != nil }

// outermost returns the number of the file's or the queue's record that a record is, or was inside.
func (in *input) outermost(number int) int {
	if in.opener == nil {
		return number
	}
	return in.opener.Record(in.envelopes[number].outer)
}

func (in *input) origin(number int) string {
	e := in.envelopeOf(number)
	position := ""
	if in.opener != nil {
		position = in.opener.Position(e.outer)
	}
	switch {
	case in.file != nil:
		return in.file.Origin(in.outermost(number)) + position
	case e.outerID != "" || e.id != "":
		return "message " + cmp.Or(e.outerID, e.id) + position
	}
	return "element at " + phrase.Instant(e.stamp) + position
}
