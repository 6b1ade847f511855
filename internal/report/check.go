package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/internal/term"
)

// Check is the verdict on some job files.
type Check struct {
	OK   bool         `json:"ok"`
	Jobs []CheckedJob `json:"jobs"`
}

// CheckedJob has a failure, or else says what the job will do.
type CheckedJob struct {
	File string `json:"file"`
	OK   bool   `json:"ok"`
	Failure
	Job  string `json:"job,omitempty"`
	Kind Kind   `json:"kind,omitempty"`
	// Steps are those that its aggregations share.
	Steps        []Step               `json:"steps"`
	Aggregations []CheckedAggregation `json:"aggregations"`
	Warnings     []string             `json:"warnings"`
}

// CheckedAggregation is what one aggregation will do, and what it made of the sample if there was one.
type CheckedAggregation struct {
	Name    string   `json:"name"`
	Steps   []Step   `json:"steps"`
	Columns []Column `json:"columns"`
	Outputs []string `json:"outputs"`
	Sample  *Sample  `json:"sample,omitzero"`
}

// Step is a sentence, such as "Keeps" and "events where x > 0".
type Step struct {
	Verb string `json:"verb"`
	Text string `json:"text"`
}

// Column is one of a row's.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	From string `json:"from"`
}

// Sample is what became of the events that were read.
type Sample struct {
	Ledger  Ledger `json:"ledger"`
	Summary string `json:"summary"`
}

// String describes the jobs that passed. The mistakes of the others are the command's error.
func (c Check) String() string {
	var passed []string
	for _, j := range c.Jobs {
		if j.OK {
			passed = append(passed, j.String())
		}
	}
	return strings.Join(passed, "\n")
}

func (j CheckedJob) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s has no mistakes.\n\n", term.Safe(j.File))
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	writeSteps(table, j.Steps)
	for _, a := range j.Aggregations {
		if a.Name != "" {
			fmt.Fprintf(table, "\n%s\n\n", Heading(a.Name))
		}
		writeSteps(table, a.Steps)
		fmt.Fprint(table, "\nColumn\tType\tFrom\n")
		for _, c := range a.Columns {
			fmt.Fprintf(table, "%s\t%s\t%s\n", c.Name, c.Type, term.Message(c.From))
		}
	}
	_ = table.Flush() // A Builder takes everything.
	text.WriteString("\n")
	for _, line := range j.findings() {
		fmt.Fprintln(&text, term.Message(line))
	}
	return text.String()
}

func writeSteps(w io.Writer, steps []Step) {
	for _, step := range steps {
		fmt.Fprintf(w, "%s\t%s\n", step.Verb, term.Message(step.Text))
	}
}

func (j CheckedJob) findings() (lines []string) {
	for _, a := range j.Aggregations {
		if a.Sample != nil {
			lines = append(lines, phrase.Named(a.Name, a.Sample.Summary))
		}
	}
	if len(lines) == 0 {
		lines = []string{"Fields and types were not checked against data; give --input SAMPLE for that."}
	}
	for _, warning := range j.Warnings {
		lines = append(lines, "Warning: "+warning)
	}
	return lines
}
