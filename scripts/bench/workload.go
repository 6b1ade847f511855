package main

import (
	"os/exec"
	"slices"

	"github.com/mullion/mullion/transforms/spec"
)

// workload is an input, a job, and the same job in each peer's SQL.
// To add one, write a file like orders.go and list it in shapes.
type workload struct {
	name  string
	input input
	// percent is the input's size as a share of -events, and maxEvents an optional limit on it.
	percent   int
	maxEvents int
	// asParquet has DuckDB convert the input, so the workload needs that.
	asParquet bool

	job spec.Aggregation
	// duckDB is a query on the file $input. It gives the job's columns under the same names.
	duckDB string
	// flink, if any, is statements on the folders $input and $output. The last one is timed.
	flink []string

	// hasRevisions says that a row replaces any earlier one for its window and key, or withdraws it.
	hasRevisions bool
	// floats are the columns whose last digits depend on the order of addition.
	floats []string
	// sketches are the columns that are estimates, and exactDuckDB is a query for their true values.
	sketches    []string
	exactDuckDB string
}

// shapes are the workloads that show whether the speed of the four main ones holds in general.
var shapes = []workload{
	csvClicks(),
	gzipClicks(),
	wideClicks(),
	nestedClicks(),
	shuffledClicks(),
	millionKeys(),
	hotKey(),
	compoundKey(),
	filteredClicks(),
	sketchedClicks(),
	web,
	ragged,
	orders,
	nexmark5,
	nexmark15,
	nexmark17,
	dedupe,
}

// wantedWorkloads returns those that -only lets through, in the order of the table.
func wantedWorkloads() []workload {
	var all []workload
	for _, w := range mainWorkloads {
		all = append(all, w.workload)
	}
	all = append(all, shapes...)
	all = append(all, formats...)
	all = append(all, smallClicks())
	_, noDuckDB := exec.LookPath(duckDBProgram)
	return slices.DeleteFunc(all, func(w workload) bool { return !wanted(w.name) || w.asParquet && noDuckDB != nil })
}

// events returns the size of the input under the present -events.
func (w workload) events() int {
	n := max(*events*w.percent/100, 1)
	if w.maxEvents > 0 {
		return min(n, w.maxEvents)
	}
	return n
}
