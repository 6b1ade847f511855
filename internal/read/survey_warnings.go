package read

import "github.com/mullion/mullion/internal/read/timeformat"

// findings is what one reader had seen when it was added to a Survey. Its later reading changes none of it.
type findings struct {
	doubts       timeformat.Doubts
	file         fileSurvey
	earlierFiles []fileSurvey
}

func (r *Reader) findings() findings {
	f := findings{file: r.survey.fileSoFar(), earlierFiles: r.survey.earlierFiles}
	f.doubts.Note("", &r.writer.clock)
	for i := range r.fields {
		f.doubts.Note(r.fields[i].Path, &r.fields[i].Clock)
	}
	return f
}

// Warnings describes what was read without a fault, but perhaps not as it was meant.
// They are the same however the events were shared among readers.
func (s Survey) Warnings() []string { return append(s.lackingFiles(), s.doubts().Warnings()...) }

// DoubtfulTimes returns the number of times that Warnings speaks of.
func (s Survey) DoubtfulTimes() int64 { return s.doubts().Count() }

func (s Survey) doubts() (all timeformat.Doubts) {
	for _, f := range s.findings {
		all.Add(f.doubts)
	}
	return all
}
