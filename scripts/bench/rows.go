package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// resultRow is a row from any contender. Its measures are in the order of the job.
type resultRow struct {
	// key holds the window and the group, spelt the same for every contender.
	key       string
	measures  []string
	isDeleted bool
}

// readLines returns the lines of all the files that a pattern matches.
func readLines(pattern string) ([][]byte, error) {
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	var lines [][]byte
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		lines = slices.AppendSeq(lines, bytes.Lines(data))
	}
	return lines, nil
}

// readRows returns the rows of a contender's last run, sorted by key.
func (w workload) readRows(c contender) ([]resultRow, error) {
	lines, err := readLines(c.output)
	if err != nil {
		return nil, err
	}
	rows := make([]resultRow, len(lines))
	for i, line := range lines {
		rows[i], err = w.parseRow(line)
		if err != nil {
			return nil, fmt.Errorf("%s gave %s: %w", c.name, bytes.TrimSpace(line), err)
		}
	}
	if w.hasRevisions {
		rows = standing(rows)
	}
	slices.SortFunc(rows, func(a, b resultRow) int { return strings.Compare(a.key, b.key) })
	return rows, nil
}

// standing returns the last revision of each row, unless that withdraws it.
func standing(revisions []resultRow) []resultRow {
	byKey := map[string]resultRow{}
	for _, r := range revisions {
		byKey[r.key] = r
		if r.isDeleted {
			delete(byKey, r.key)
		}
	}
	return slices.Collect(maps.Values(byKey))
}

func (w workload) parseRow(line []byte) (resultRow, error) {
	var cells map[string]json.RawMessage
	if err := json.Unmarshal(line, &cells); err != nil {
		return resultRow{}, err
	}
	columns := []string{"window_start", "window_end"}
	for _, column := range slices.Concat(w.job.GroupBy, w.job.Measures) {
		columns = append(columns, column.Name)
	}
	values := make([]string, len(columns))
	for i, name := range columns {
		cell, found := cells[name]
		if !found {
			return resultRow{}, fmt.Errorf("it has no %s", name)
		}
		values[i] = normalEscapes(cell)
	}
	values[0] = normalTime(values[0])
	values[1] = normalTime(values[1])
	keyLength := 2 + len(w.job.GroupBy)
	_, isDeleted := cells["_deleted"]
	return resultRow{key: strings.Join(values[:keyLength], " "), measures: values[keyLength:], isDeleted: isDeleted}, nil
}

// normalEscapes spells a text the same, whichever characters a contender chose to escape.
func normalEscapes(cell json.RawMessage) string {
	if cell[0] != '"' {
		return string(cell)
	}
	var text string
	_ = json.Unmarshal(cell, &text) // Its row was valid JSON.
	return strconv.Quote(text)
}

// normalTime spells a UTC time with a T, and with no Z or trailing zeros.
func normalTime(cell string) string {
	text := strings.Trim(cell, `"Z`)
	text = strings.Replace(text, " ", "T", 1)
	seconds, fraction, _ := strings.Cut(text, ".")
	fraction = strings.TrimRight(fraction, "0")
	if fraction == "" {
		return seconds
	}
	return seconds + "." + fraction
}
