package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// feature changes a workload's aggregation, and reports whether it applies to that workload.
type feature struct {
	name  string
	apply func(workload, *spec.Aggregation) bool
}

// measured adds a fifth measure. In its call, $x stands for the workload's value, $w for a weight and $s for text.
func measured(call string) feature {
	name, _, _ := strings.Cut(call, "(")
	return feature{name, func(w workload, a *spec.Aggregation) bool {
		expr := strings.NewReplacer("$x", w.value, "$s", w.label, "$w", cmp.Or(w.whole, "humidity")).Replace(call)
		a.Measures = append(a.Measures, spec.Column{Name: "extra", Expr: expr})
		return true
	}}
}

func typedSum(kind string, field func(workload) string) feature {
	return feature{kind + "-sum", func(w workload, a *spec.Aggregation) bool {
		a.Fields = map[string]string{field(w): kind}
		return field(w) != "" && measured("sum("+field(w)+")").apply(w, a)
	}}
}

func always(name string, change func(workload, *spec.Aggregation)) feature {
	return feature{name, func(w workload, a *spec.Aggregation) bool { change(w, a); return true }}
}

func unlessSessions(name string, change func(workload, *spec.Aggregation)) feature {
	return feature{name, func(w workload, a *spec.Aggregation) bool { change(w, a); return w.gap == 0 }}
}

var allFeatures = []feature{
	measured("count($s)"), measured("count_if($x > 50)"), measured("sum($x)"), measured("stddev($x)"), measured("variance($x)"),
	measured("weighted_mean($x, $w)"), measured("first($x)"), measured("last($x)"), measured("min_by($s, $x)"), measured("max_by($s, $x)"),
	measured("distinct($s)"), measured("approx_distinct($s)"), measured("quantile($x, 0.95)"), measured("median($x)"),
	measured("top_k($s, 3)"), measured("duration()"), measured("rate()"),
	typedSum("int", func(w workload) string { return w.whole }), typedSum("decimal", func(w workload) string { return w.value }),
	always("where", func(w workload, a *spec.Aggregation) { a.Where = w.value + ` > 10 && ` + w.label + ` != "US"` }),
	unlessSessions("offset", func(_ workload, a *spec.Aggregation) { a.Window.Offset = "7s" }),
	unlessSessions("zone", func(_ workload, a *spec.Aggregation) { a.Window.Zone = "Europe/Berlin" }),
	always("month", func(_ workload, a *spec.Aggregation) {
		a.Window = windows.Window{Type: windows.TypeFixed, Size: "1mo", Zone: "Europe/Berlin"}
	}),
	unlessSessions("cumulative", func(w workload, a *spec.Aggregation) { a.Window = windows.Cumulative(12*w.every, w.every) }),
	always("global", func(_ workload, a *spec.Aggregation) { a.Window = windows.Global() }),
	{"max_length", func(w workload, a *spec.Aggregation) bool { a.Window.MaxLength = "1h"; return w.gap > 0 }},
	unlessSessions("fill", func(_ workload, a *spec.Aggregation) { a.Fill = "zero" }),
	always("having", func(_ workload, a *spec.Aggregation) { a.Having = "n > 1" }),
	unlessSessions("top", func(_ workload, a *spec.Aggregation) { a.Top = spec.Top{N: 10, By: "n"} }),
}

func features() error {
	table(fmt.Sprintf("Time over that of the plain workload, which is run in turn with it: Prism, whole process, %s events, median of %d. "+
		"A combiner is added to count, mean, min and max. Those that count or pick values read the page, site or venue.", count(*events), *runs),
		"Feature", clicks.name, sensors.name, ticks.name, visits.name)
	for _, f := range allFeatures {
		if !wanted(f.name) {
			continue
		}
		cells := []string{f.name}
		for _, w := range four {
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

func (f feature) cost(w workload) (string, error) {
	a := w.aggregation()
	if !f.apply(w, &a) {
		return "–", nil
	}
	input, err := w.path(*events)
	if err != nil {
		return "", err
	}
	plain, changed := byMullion("plain", "prism", w.aggregation(), input), byMullion("changed", "prism", a, input)
	m, err := race(plain, changed)
	if err != nil {
		return "", err
	}
	cell := times(m[changed.name].seconds, m[plain.name].seconds)
	before, err1 := plain.lines()
	after, err2 := changed.lines()
	if 2*len(after) > 3*len(before) {
		cell += " (" + times(float64(len(after)), float64(len(before))) + " the rows)"
	}
	return cell, cmp.Or(err1, err2)
}
