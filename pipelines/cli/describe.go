package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/lookup"
	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
)

// describeJob says what a job will do.
func describeJob(j *job.Job, compiled []*engine.Plan, tables *lookup.Tables) report.CheckedJob {
	checked := report.CheckedJob{
		Job: j.Name, Kind: report.KindOf(j.Source().IsPubSub()), Warnings: unusedLookups(j, compiled),
	}
	input := report.PlaceName(j.Source(), "standard input")
	isSeveral := len(j.Aggregations) > 0
	var shared description
	shared.say(isSeveral, "Reads", "%s, once for %s", input, english.Plural(len(compiled), "aggregation", ""))
	shared.say(!isSeveral, "Reads", "%s, timed by %s", input, timeName(compiled[0]))
	shared.reading(j)
	if isSeveral {
		shared.rejects(j)
	}
	checked.Steps = shared.steps
	for i, one := range j.Each() {
		d := description{tables: tables.Snapshot()}
		d.say(isSeveral, "Times", "events by %s", timeName(compiled[i]))
		d.aggregation(one, compiled[i])
		if !isSeveral {
			d.rejects(j)
		}
		checked.Aggregations = append(checked.Aggregations, report.CheckedAggregation{
			Name: one.AggregationName(), Steps: d.steps, Columns: describeColumns(compiled[i]), Outputs: one.Output,
		})
	}
	return checked
}

// description gathers some of a job's steps.
type description struct {
	steps  []report.Step
	tables lookup.Snapshot
}

func timeName(plan *engine.Plan) string {
	return cmp.Or(plan.TimeName(), plan.Spec.Time.Attribute, "publish time")
}

func (d *description) say(applies bool, verb, format string, args ...any) {
	if applies {
		d.steps = append(d.steps, report.Step{Verb: verb, Text: fmt.Sprintf(format, args...)})
	}
}

func (d *description) reading(j *job.Job) {
	d.say(j.Payload != "", "Opens", "the message in %s", j.Payload)
	d.say(j.Format.Avro != "", "Decodes", "messages as Avro, by %s", j.Format.Avro)
	d.say(j.Format.Protobuf != "", "Decodes", "messages as Protobuf, by %s", j.Format.Protobuf)
}

func (d *description) rejects(j *job.Job) {
	d.say(true, "Writes", "rejected events to %s", report.PlaceName(j.Rejects(), "standard output"))
}

func (d *description) aggregation(j *job.Job, plan *engine.Plan) {
	stream := j.Source().IsPubSub()
	for _, list := range plan.Unnest {
		d.say(true, "Unnests", "%s, each item as %s", list.Path, list.Name)
	}
	d.lookups(plan, stream)
	d.say(j.Where != "", "Keeps", "events where %s", j.Where)
	d.say(plan.Dedupes(), "Drops", "repeats of %s", j.Dedupe.Field+j.Dedupe.Attribute)
	d.say(true, "Windows", "%s", j.Window)
	d.say(stream, "Waits", "%s", phrase.Wait(j.Aggregation))
	d.say(stream && plan.Early > 0, "Previews", "open windows every %s", j.Early)
	d.say(stream, "Corrects", "%s", phrase.Late(j.Aggregation, plan.Setting))
	d.say(j.Fill != "", "Fills", "empty windows with %s", j.Fill)
	d.say(j.Having != "", "Keeps", "rows having %s", j.Having)
	rankedIn := english.WordSeries(append([]string{"window"}, j.Top.Per...), "and")
	d.say(j.Top.N > 0, "Keeps", "the top %d of each %s by %s", j.Top.N, rankedIn, j.Top.By)
	for _, sink := range j.Sinks() {
		d.say(true, "Writes", "rows to %s", report.PlaceName(sink, "standard output"))
	}
}

func (d *description) lookups(plan *engine.Plan, stream bool) {
	for _, used := range plan.Lookups {
		written := plan.Spec.Lookups[used.Name]
		var keys []string
		for _, column := range written.Match {
			keys = append(keys, column.Name+" = "+column.Expr)
		}
		text := fmt.Sprintf("%s in %s", used.Name, used.From)
		if table := d.tables.For(used); table.Len() > 0 {
			rows := english.PluralWord(table.Len(), "row", "")
			text += fmt.Sprintf(" (%s %s)", humanize.Comma(int64(table.Len())), rows)
		}
		text += " by " + strings.Join(keys, " and ")
		if stream {
			text += fmt.Sprintf(", read again every %s", cmp.Or(written.Refresh, engine.DefaultRefresh))
		}
		d.say(true, "Looks up", "%s", text)
	}
}

func describeColumns(plan *engine.Plan) (columns []report.Column) {
	a := plan.Spec
	column := func(c record.Column, from string) {
		columns = append(columns, report.Column{Name: c.Name, Type: c.Kind.String(), From: from})
	}
	for _, c := range record.WindowColumns() {
		column(c, "the window")
	}
	for i, key := range a.GroupBy {
		column(plan.Schema.Keys[i], "key "+key.Expr)
	}
	for i, measure := range a.Measures {
		column(plan.Schema.Measures[i], measure.Expr)
	}
	if a.Top.Rank != "" {
		column(record.Column{Name: a.Top.Rank, Kind: record.Int}, "the row's position by "+a.Top.By+", from 1")
	}
	column(record.Column{Name: record.EventsColumn, Kind: record.Int}, "the number of events in the row")
	return columns
}

// unusedLookups returns a warning for each lookup that no expression reads, since its table is then never checked.
func unusedLookups(j *job.Job, compiled []*engine.Plan) (warnings []string) {
	isUsed := map[string]bool{}
	for _, plan := range compiled {
		for name := range plan.Spec.Lookups {
			isNamed := func(used *engine.Lookup) bool { return used.Name == name }
			isUsed[name] = isUsed[name] || slices.ContainsFunc(plan.Lookups, isNamed)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(isUsed)) {
		if !isUsed[name] && len(j.LeftOut()) == 0 {
			const warning = "nothing reads the lookup %s; use it as %[1]s.COLUMN, or remove it."
			warnings = append(warnings, fmt.Sprintf(warning, name))
		}
	}
	return warnings
}
