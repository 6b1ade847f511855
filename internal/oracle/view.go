package oracle

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mullion/mullion/transforms/record"
)

// Log returns the rows of some batches, in order, and the sum of their tallies.
func Log(schema record.Schema, batches []record.Batch) (log []record.Row, tally record.Tally) {
	for _, batch := range batches {
		tally.Add(batch.Tally)
		for row := range schema.Rows(batch.Rows) {
			log = append(log, *row)
			log[len(log)-1].Values = slices.Clone(row.Values)
		}
	}
	return log, tally
}

// View reduces a log of rows with one key column, in the order written, to the
// last row of each window and key that no tombstone withdrew. It sorts them.
func View(log []record.Row) []record.Row { return view(1, log) }

// ViewOf is View for rows with one key column or two.
func ViewOf(schema record.Schema, log []record.Row) []record.Row { return view(len(schema.Keys), log) }

func view(keys int, log []record.Row) []record.Row {
	type id struct {
		span
		key [2]record.Value
	}
	standing := map[id]record.Row{}
	for _, r := range log {
		at := id{span: span{r.Start, r.End}}
		copy(at.key[:], r.Values[:keys])
		standing[at] = r
		if r.Deleted {
			delete(standing, at)
		}
	}
	return slices.SortedFunc(maps.Values(standing), func(a, b record.Row) int { return compareRows(keys, a, b) })
}

func compareRows(keys int, a, b record.Row) int {
	byKey := slices.CompareFunc(a.Values[:keys], b.Values[:keys], compare)
	return cmp.Or(compareSpans(span{a.Start, a.End}, span{b.Start, b.End}), byKey)
}

// Diff describes the first place where got is not want, or returns "". It ignores Partial.
func Diff(want []Row, got []record.Row) string {
	for i := range max(len(want), len(got)) {
		switch place := fmt.Sprintf("row %d (want %d, got %d)", i+1, len(want), len(got)); {
		case i == len(got):
			return fmt.Sprintf("%s is missing: %s", place, Text(want[i].Row))
		case i == len(want):
			return fmt.Sprintf("%s is extra: %s", place, Text(got[i]))
		case !want[i].matches(got[i]):
			return fmt.Sprintf("%s differs:\nwant %s\n got %s", place, Text(want[i].Row), Text(got[i]))
		}
	}
	return ""
}

func (r Row) matches(got record.Row) bool {
	isSameWindow := r.Start == got.Start && r.End == got.End
	if !isSameWindow || r.Events != got.Events || got.Deleted || len(r.Values) != len(got.Values) {
		return false
	}
	for i, want := range r.Values {
		v := got.Values[i]
		if v != want && (v.Kind() != want.Kind() || r.slack[i] == 0 || math.Abs(v.Float()-want.Float()) > r.slack[i]) {
			return false
		}
	}
	return true
}

// Text describes a row for a test's message.
func Text(r record.Row) string {
	values := make([]string, len(r.Values))
	for i, v := range r.Values {
		values[i] = string(v.AppendJSON(nil))
	}
	return fmt.Sprintf("[%d,%d) %s events=%d partial=%t deleted=%t",
		r.Start, r.End, strings.Join(values, " "), r.Events, r.Partial, r.Deleted)
}
