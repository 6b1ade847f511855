package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// feature is a change to a workload's job.
type feature struct {
	name    string
	applies func(mainWorkload) bool
	change  func(mainWorkload, *spec.Aggregation)
}

func always(mainWorkload) bool { return true }

func unlessSessions(w mainWorkload) bool { return !w.hasSessions() }

func hasIntField(w mainWorkload) bool { return w.intField != "" }

func addMeasure(job *spec.Aggregation, expr string) {
	job.Measures = slices.Concat(job.Measures, []spec.Column{{Name: "extra", Expr: expr}})
}

// combiner adds a fifth measure. In its call, $x stands for the workload's value, $w for a weight and $s for text.
func combiner(call string) feature {
	name, _, _ := strings.Cut(call, "(")
	return feature{name, always, func(w mainWorkload, job *spec.Aggregation) {
		fields := strings.NewReplacer("$x", w.valueField, "$s", w.textField, "$w", cmp.Or(w.intField, "humidity"))
		addMeasure(job, fields.Replace(call))
	}}
}

var allFeatures = []feature{
	combiner("count($s)"),
	combiner("count_if($x > 50)"),
	combiner("sum($x)"),
	combiner("stddev($x)"),
	combiner("variance($x)"),
	combiner("weighted_mean($x, $w)"),
	combiner("first($x)"),
	combiner("last($x)"),
	combiner("min_by($s, $x)"),
	combiner("max_by($s, $x)"),
	combiner("distinct($s)"),
	combiner("approx_distinct($s)"),
	combiner("quantile($x, 0.95)"),
	combiner("median($x)"),
	combiner("top_k($s, 3)"),
	combiner("duration()"),
	combiner("rate()"),
	combiner("funnel($x > 10, $x > 50, $x > 20)"),
	combiner("sequence($s, 10)"),
	combiner("increase($x)"),
	combiner("time_weighted_mean($x)"),
	{"previous", unlessSessions, func(_ mainWorkload, job *spec.Aggregation) { addMeasure(job, "n - previous(n)") }},
	{"int-sum", hasIntField, func(w mainWorkload, job *spec.Aggregation) {
		job.Fields = map[string]string{w.intField: "int"}
		addMeasure(job, "sum("+w.intField+")")
	}},
	{"decimal-sum", always, func(w mainWorkload, job *spec.Aggregation) {
		job.Fields = map[string]string{w.valueField: "decimal"}
		addMeasure(job, "sum("+w.valueField+")")
	}},
	{"where", always, func(w mainWorkload, job *spec.Aggregation) {
		job.Where = fmt.Sprintf(`%s > 10 && %s != "US"`, w.valueField, w.textField)
	}},
	{"offset", unlessSessions, func(_ mainWorkload, job *spec.Aggregation) { job.Window.Offset = "7s" }},
	{"zone", unlessSessions, func(_ mainWorkload, job *spec.Aggregation) { job.Window.Zone = "Europe/Berlin" }},
	{"month", always, func(_ mainWorkload, job *spec.Aggregation) {
		job.Window = windows.Window{Type: windows.TypeFixed, Size: "1mo", Zone: "Europe/Berlin"}
	}},
	{"cumulative", unlessSessions, func(w mainWorkload, job *spec.Aggregation) {
		job.Window = windows.Cumulative(12*w.step, w.step)
	}},
	{"global", always, func(_ mainWorkload, job *spec.Aggregation) { job.Window = windows.Global() }},
	{"max_length", mainWorkload.hasSessions, func(_ mainWorkload, job *spec.Aggregation) {
		job.Window.MaxLength = "1h"
	}},
	{"fill", unlessSessions, func(_ mainWorkload, job *spec.Aggregation) { job.Fill = "zero" }},
	{"having", always, func(_ mainWorkload, job *spec.Aggregation) { job.Having = "n > 1" }},
	{"top", unlessSessions, func(_ mainWorkload, job *spec.Aggregation) { job.Top = spec.Top{N: 10, By: "n"} }},
}

func features() error {
	const caption = "Time over that of the plain workload, which is run in turn with it: " +
		"Prism, whole process, %s events, median of %d. A combiner is added to count, mean, min and max. " +
		"Those that count or pick values read the page, site or venue."
	table(fmt.Sprintf(caption, count(*events), *runs), "Feature", clicks.name, sensors.name, ticks.name, visits.name)
	for _, f := range allFeatures {
		if !wanted(f.name) {
			continue
		}
		cells := []string{f.name}
		for _, w := range mainWorkloads {
			cell, err := f.cost(w)
			if err != nil {
				return fmt.Errorf("%s on %s: %w", f.name, w.name, err)
			}
			cells = append(cells, cell)
		}
		row(cells...)
	}
	return nil
}

func (f feature) cost(w mainWorkload) (string, error) {
	if !f.applies(w) {
		return "–", nil
	}
	input, err := w.input.path(w.events())
	if err != nil {
		return "", err
	}
	job := w.job
	f.change(w, &job)
	plain := byMullion("plain", *mullion, "prism", w.job, input)
	changed := byMullion("changed", *mullion, "prism", job, input)
	medians, err := race(plain, changed)
	if err != nil {
		return "", err
	}
	before, err := readLines(plain.output)
	if err != nil {
		return "", err
	}
	after, err := readLines(changed.output)
	if err != nil {
		return "", err
	}
	cell := times(medians[changed.name].seconds, medians[plain.name].seconds)
	growth := float64(len(after)) / float64(len(before))
	if growth > 1.5 {
		cell += " (" + figure(growth, "×") + " the rows)"
	}
	return cell, nil
}
