// Package report holds what the commands say of a job. Each report is one value, whose String is for people and whose
// JSON is for programs. docs/service.md promises the JSON keys.
package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mullion/mullion/internal/secrets"
	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/pipelines/job"
)

// Verbatim is text in which no secret is hidden, such as a link, which must stay whole.
type Verbatim string

// Write writes a report as text, or as a line of JSON.
func Write(w io.Writer, report fmt.Stringer, asJSON bool) error {
	if !asJSON {
		_, err := io.WriteString(w, report.String())
		return err
	}
	line, err := JSON(report)
	if err != nil {
		return err
	}
	_, err = w.Write(append(line, '\n'))
	return err
}

var hideSecrets = json.MarshalToFunc(func(e *jsontext.Encoder, text string) error {
	return e.WriteToken(jsontext.String(secrets.Hide(text)))
})

// JSON encodes a report on one line. Like its text, that shows none of the job's secrets and cannot steer a terminal.
func JSON(report fmt.Stringer) ([]byte, error) {
	encoded, err := json.Marshal(report,
		json.WithMarshalers(hideSecrets), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	var safe bytes.Buffer
	for _, r := range string(encoded) {
		if term.Obeys(r) { // It can only be inside a string.
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.Bytes(), err
}

// Section returns some lines under a title, or nothing if there are none.
func Section(title string, lines ...string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n" + title + "\n  " + strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n  ") + "\n"
}

// Heading begins what a command says of one aggregation.
func Heading(aggregation string) string { return "== " + aggregation + " ==" }

// PlaceName returns a place as the job has it, or standard for "-".
func PlaceName(p job.Place, standard string) string {
	if p.Kind == job.Standard {
		return standard
	}
	return p.Text
}

func texts[T fmt.Stringer](items []T) (lines []string) {
	for _, item := range items {
		lines = append(lines, item.String())
	}
	return lines
}

// Kind says what a job reads.
type Kind string

// A backfill is any run over files or tables.
const (
	Stream   Kind = "stream"
	Backfill Kind = "backfill"
)

// KindOf returns Stream or Backfill.
func KindOf(isStream bool) Kind {
	if isStream {
		return Stream
	}
	return Backfill
}
