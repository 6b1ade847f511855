package report

import (
	"errors"
	"strings"

	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/spec"
)

// Failure is an error, with the mistakes in it. The zero value is no failure.
type Failure struct {
	Error    string    `json:"error,omitempty"`
	Mistakes []Mistake `json:"mistakes,omitempty"`
}

// Mistake is what is wrong with one setting. It has a file and a line where those are known.
type Mistake struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitzero"`
	Path    string `json:"path"`
	Message string `json:"message"`
}

// FailureOf takes an error apart.
func FailureOf(err error) Failure {
	if err == nil {
		return Failure{}
	}
	f := Failure{Error: strings.TrimSpace(err.Error())}
	if located, ok := errors.AsType[*job.Error](err); ok {
		for _, m := range located.Mistakes {
			f.Mistakes = append(f.Mistakes, Mistake{located.File, m.Line, m.Path, m.Message})
		}
		return f
	}
	found, _ := errors.AsType[spec.Mistakes](err)
	for _, m := range found {
		f.Mistakes = append(f.Mistakes, Mistake{Path: m.Path, Message: m.Message})
	}
	return f
}

func (f Failure) String() string { return term.SafeLines(f.Error) + "\n" }
