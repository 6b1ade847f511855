package main

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"os"
	"slices"
	"strconv"
)

// The shares by which a value may be off.
const (
	floatTolerance        = 1e-9
	sketchTolerance       = 0.05
	duckDBSketchTolerance = 0.6 // Its approx_count_distinct is much coarser.
)

// checkRows fails unless a contender gave the wanted rows, in any order.
func (w workload) checkRows(c contender, want []resultRow) error {
	if len(want) == 0 {
		return errors.New("the reference gave no rows")
	}
	got, err := w.readRows(c)
	if err != nil {
		return err
	}
	if len(got) != len(want) {
		return fmt.Errorf("%s gave %d rows, and the reference %d", c.name, len(got), len(want))
	}
	for i, g := range got {
		if g.key != want[i].key {
			return fmt.Errorf("%s gave a row for %s, and the reference for %s", c.name, g.key, want[i].key)
		}
		for j, column := range w.job.Measures {
			wantValue := want[i].measures[j]
			if !sameValue(g.measures[j], wantValue, w.tolerance(c, column.Name)) {
				return fmt.Errorf("%s gave %s as %s for %s, and the reference %s",
					c.name, g.measures[j], column.Name, g.key, wantValue)
			}
		}
	}
	return nil
}

func (w workload) tolerance(c contender, column string) float64 {
	isSketch := slices.Contains(w.sketches, column)
	switch {
	case isSketch && c.name == "duckdb":
		return duckDBSketchTolerance
	case isSketch:
		return sketchTolerance
	case slices.Contains(w.floats, column):
		return floatTolerance
	}
	return 0
}

// sameValue compares numbers by value, and anything else by its spelling.
func sameValue(got, want string, tolerance float64) bool {
	if got == want {
		return true
	}
	if tolerance == 0 {
		return equalNumbers(got, want)
	}
	a, errA := strconv.ParseFloat(got, 64)
	b, errB := strconv.ParseFloat(want, 64)
	return errA == nil && errB == nil && math.Abs(a-b) <= tolerance*math.Abs(b)
}

// equalNumbers avoids floats, which would hide a wrong last digit of a decimal or a long integer.
func equalNumbers(got, want string) bool {
	a, okA := new(big.Rat).SetString(got)
	b, okB := new(big.Rat).SetString(want)
	return okA && okB && a.Cmp(b) == 0
}

// checkBytes fails unless two contenders wrote the same file.
func checkBytes(c, reference contender) error {
	got, err := os.ReadFile(c.output)
	if err != nil {
		return err
	}
	want, err := os.ReadFile(reference.output)
	if err != nil {
		return err
	}
	if bytes.Equal(got, want) {
		return nil
	}
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	newline := []byte("\n")
	lineStart := bytes.LastIndex(got[:same], newline) + 1
	gotLine, _, _ := bytes.Cut(got[lineStart:], newline)
	wantLine, _, _ := bytes.Cut(want[lineStart:], newline)
	lineNumber := bytes.Count(got[:same], newline) + 1
	return fmt.Errorf("the outputs differ at line %d:\n%s: %s\n%s: %s",
		lineNumber, c.name, gotLine, reference.name, wantLine)
}
