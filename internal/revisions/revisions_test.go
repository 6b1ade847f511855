package revisions_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mullion/mullion/internal/revisions"
	"github.com/mullion/mullion/transforms/record"
)

var schema = record.Schema{Keys: []record.Column{{Name: "k", Kind: record.String}}}

func row(key string, events int64) record.Row {
	return record.Row{End: 10, Values: []record.Value{record.StringValue(key)}, Events: events}
}

func tombstone(key string, events int64) record.Row {
	r := row(key, events)
	r.Deleted = true
	return r
}

func describe(rows []record.Row) string {
	text := ""
	for _, r := range rows {
		text += fmt.Sprintf("%s%d ", r.Values[0], r.Events)
	}
	return text
}

func TestOrderOfWritingAndVersionsAgree(t *testing.T) {
	for want, written := range map[string][]record.Row{
		"a2 b1 ": {row("b", 1), row("a", 1), row("a", 2)},
		"b1 ":    {row("a", 1), row("b", 1), row("a", 2), tombstone("a", 2)},
		"a1 ":    {row("a", 1), tombstone("a", 1), row("a", 1)},
	} {
		view := revisions.NewView(schema)
		var batches []record.Batch
		for _, r := range written {
			view.Apply(&r)
			batches = append(batches, record.Batch{Rows: schema.AppendRow(nil, &r)})
		}
		if got := describe(view.Rows()); got != want {
			t.Errorf("the view has %q, want %q", got, want)
		}
		slices.Reverse(batches)
		if got := describe(revisions.Unordered(schema, batches)); got != want {
			t.Errorf("out of order, %q stand, want %q", got, want)
		}
	}
}

func TestOfOneVersionTheLastFormStands(t *testing.T) {
	ranked := record.Schema{Keys: schema.Keys, Measures: []record.Column{{Name: "rank", Kind: record.Int}}}
	write := func(r record.Row, rank int64) record.Batch {
		r.Values = append(r.Values, record.IntValue(rank))
		return record.Batch{Rows: ranked.AppendRow(nil, &r)}
	}
	rows := revisions.Unordered(ranked, []record.Batch{
		write(row("a", 1), 2), write(row("a", 1), 1),
		write(row("b", 1), 1), write(row("b", 1), 2), write(tombstone("b", 1), 2),
	})
	if describe(rows) != "a1 " || rows[0].Values[1] != record.IntValue(1) {
		t.Errorf("%v stand, want only a with rank 1", rows)
	}
}
