package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// result is a row, from any contender.
type result struct {
	Start string  `json:"window_start"`
	End   string  `json:"window_end"`
	K     string  `json:"k"`
	K2    string  `json:"k2,omitempty"`
	N     float64 `json:"n"`
	Mean  float64 `json:"mean"`
	Lo    float64 `json:"lo"`
	Hi    float64 `json:"hi"`
	Users float64 `json:"users,omitempty"`
	P95   float64 `json:"p95,omitempty"`
}

func byWindowAndKey(a, b result) int {
	return cmp.Or(strings.Compare(a.Start, b.Start), strings.Compare(a.End, b.End), strings.Compare(a.K, b.K), strings.Compare(a.K2, b.K2))
}

// sameSpelling writes a UTC time with a T and three places, however a contender spelt it.
func sameSpelling(t string) string {
	seconds, fraction, _ := strings.Cut(strings.TrimSuffix(strings.Replace(t, " ", "T", 1), "Z"), ".")
	return seconds + "." + (fraction + "000")[:3]
}

func (c contender) lines() (lines [][]byte, err error) {
	paths, err := filepath.Glob(c.output)
	for i := 0; i < len(paths) && err == nil; i++ {
		var data []byte
		data, err = os.ReadFile(paths[i])
		lines = slices.AppendSeq(lines, bytes.Lines(data))
	}
	return lines, err
}

// results returns the rows of the last run, sorted.
func (c contender) results() ([]result, error) {
	lines, err := c.lines()
	rows := make([]result, len(lines))
	for i := 0; i < len(lines) && err == nil; i++ {
		err = json.Unmarshal(lines[i], &rows[i])
		rows[i].Start, rows[i].End = sameSpelling(rows[i].Start), sameSpelling(rows[i].End)
	}
	slices.SortFunc(rows, byWindowAndKey)
	return rows, err
}

// agrees fails unless the contender's rows are the wanted ones, with its sketches off by at most the share sketchError.
func (c contender) agrees(want []result, sketchError float64) error {
	got, err := c.results()
	if err != nil {
		return fmt.Errorf("%s: %w", c.name, err)
	} else if len(got) != len(want) || len(got) == 0 {
		return fmt.Errorf("%s gave %d rows, and the reference %d", c.name, len(got), len(want))
	}
	near := func(a, b, share float64) bool { return math.Abs(a-b) <= share*math.Abs(b) }
	for i, g := range got {
		w := want[i]
		if byWindowAndKey(g, w) != 0 || g.N != w.N || g.Lo != w.Lo || g.Hi != w.Hi || !near(g.Mean, w.Mean, 1e-9) ||
			!near(g.Users, w.Users, sketchError) || !near(g.P95, w.P95, sketchError) {
			return fmt.Errorf("%s gave %+v, and the reference %+v", c.name, g, w)
		}
	}
	return nil
}
