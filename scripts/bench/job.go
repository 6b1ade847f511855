package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/goccy/go-yaml"

	"github.com/mullion/mullion/transforms/spec"
)

// jobFile is an aggregation with its places. Its columns hide the aggregation's, which are lists.
type jobFile struct {
	Input string `json:"input,omitempty"`
	spec.Aggregation
	Lookups  map[string]lookupSection `json:"lookups,omitempty"`
	Unnest   columnMap                `json:"unnest,omitempty"`
	GroupBy  columnMap                `json:"group_by,omitempty"`
	Measures columnMap                `json:"measures"`
	Output   string                   `json:"output"`
	Rejected string                   `json:"rejected,omitempty"`
}

type lookupSection struct {
	From  string    `json:"from"`
	Match columnMap `json:"match"`
}

// severalFile is a job with several aggregations.
type severalFile struct {
	Input        string             `json:"input"`
	Aggregations map[string]jobFile `json:"aggregations"`
	Rejected     string             `json:"rejected"`
}

// columnMap is written as a map from name to expression, in order.
type columnMap []spec.Column

func (columns columnMap) MarshalJSON() ([]byte, error) {
	text := []byte("{")
	for i, column := range columns {
		if i > 0 {
			text = append(text, ',')
		}
		text = fmt.Appendf(text, "%q:%q", column.Name, column.Expr)
	}
	return append(text, '}'), nil
}

func newJobFile(job spec.Aggregation, input, output string) jobFile {
	file := jobFile{
		Input: input, Aggregation: job, Unnest: job.Unnest, GroupBy: job.GroupBy, Measures: job.Measures, Output: output,
		Lookups: map[string]lookupSection{},
	}
	for name, lookup := range job.Lookups {
		file.Lookups[name] = lookupSection{lookup.From, lookup.Match}
	}
	return file
}

func (f jobFile) write(path string) error { return writeYAML(path, f) }

func writeYAML[F jobFile | severalFile](path string, f F) error {
	asJSON, err := json.Marshal(f)
	if err != nil {
		return err
	}
	asYAML, err := yaml.JSONToYAML(asJSON)
	if err != nil {
		return err
	}
	return os.WriteFile(path, asYAML, 0o600)
}

// writeJob writes a job file for this run alone, and returns its path.
func writeJob(name string, job spec.Aggregation, input, output string) (string, error) {
	file := newJobFile(job, input, output)
	file.Rejected = rejectsFile(name)
	path := filepath.Join(scratch, name+".yaml")
	return path, file.write(path)
}

func rejectsFile(job string) string { return filepath.Join(scratch, job+".rejected.jsonl") }

// noRejects fails if a job left events out, which would flatter it.
func noRejects(job string) error {
	lines, err := readLines(rejectsFile(job))
	if len(lines) > 0 {
		return fmt.Errorf("%s rejected %d events, such as %s", job, len(lines), lines[0])
	}
	return err
}
