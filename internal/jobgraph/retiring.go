package jobgraph

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/handover"
	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/sink"
)

// PrepareRetiring returns the sinks of a definition that is older than all these, with their tables ready.
func (all Sinks) PrepareRetiring(ctx context.Context, d stream.Definition) (AggregationSinks, error) {
	k := all.forRetiring(d)
	for _, table := range k.Tables() {
		if err := all.prepareForRetiring(ctx, table, d.Plan.Schema); err != nil {
			return AggregationSinks{}, k.named(err)
		}
	}
	return k, nil
}

func (all Sinks) forRetiring(d stream.Definition) AggregationSinks {
	k := all[0]
	one := *k.Job
	one.Aggregation, one.Output = d.Aggregation, d.Outputs
	k.Job = &one
	k.Plan = d.Plan
	k.RunID = d.Run
	var outputs []string
	for _, place := range one.Sinks() {
		newer, isShared := all.writerOf(k.table(place))
		if place.Kind == job.BigQuery && isShared && !canShare(place, d.Plan.Schema, newer.Plan.Schema) {
			// Prepare has accepted the newer schema, so the table was made anew.
			slog.Warn(fmt.Sprintf("%s now has other keys or types, so an earlier definition of %s writes no more to it",
				place.Text, handover.Describe(d.Name)))
			continue
		}
		outputs = append(outputs, place.Text)
	}
	one.Output = outputs
	return k
}

// writerOf returns the first of the sinks that write to a table.
func (all Sinks) writerOf(table sink.Table) (writer AggregationSinks, found bool) {
	isSame := func(other sink.Table) bool { return other.String() == table.String() }
	for _, k := range all {
		if slices.ContainsFunc(k.Tables(), isSame) {
			return k, true
		}
	}
	return AggregationSinks{}, false
}

// prepareForRetiring leaves a table's view to the newest definition that writes there.
func (all Sinks) prepareForRetiring(ctx context.Context, table sink.Table, schema record.Schema) error {
	if _, isShared := all.writerOf(table); isShared {
		return table.AddColumns(ctx, schema)
	}
	return table.Prepare(ctx, schema)
}

// canShare reports whether a table that holds the rows of a newer schema can hold those of an older.
func canShare(place job.Place, older, newer record.Schema) bool {
	for _, a := range older.Columns() {
		for _, b := range newer.Columns() {
			if strings.EqualFold(a.Name, b.Name) && a.Kind != b.Kind && a.Kind != record.Any && b.Kind != record.Any {
				return false
			}
		}
	}
	return place.Direct || older.Sessions == newer.Sessions && slices.Equal(keyNames(older), keyNames(newer))
}

// keyNames is the same for two schemas whose keys are the same columns of a table.
func keyNames(schema record.Schema) (names []string) {
	for _, key := range schema.Keys {
		names = append(names, strings.ToLower(key.Name))
	}
	slices.Sort(names)
	return names
}
