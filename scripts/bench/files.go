package main

import (
	"fmt"
	"math"
	"slices"
)

func files() error {
	workloads := wantedWorkloads()
	if len(workloads) == 0 {
		return nil
	}
	installed := findPeers()
	headings := []string{
		"Workload", "Events", "Rows", "Prism", "Direct", "Peak RSS: Prism, direct",
		"DuckDB", "Its peak RSS", "Ratio", "Flink SQL", "Ratio",
	}
	if *baseline != "" {
		headings = append(headings, "Baseline", "Ratio")
	}
	const caption = "Whole process, median of %d. Flink's time is its job's, without start-up. " +
		"A ratio is the other's time over Mullion's on Prism. " +
		"The rows of every contender were compared, and those of Mullion byte for byte; only Mullion sorts them."
	table(fmt.Sprintf(caption, *runs), headings...)

	duckDBRatios := map[string]float64{}
	for _, w := range workloads {
		medians, rows, err := w.raceAndCheck(installed)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		printFilesRow(w, rows, medians)
		if installed.duckDB {
			duckDBRatios[w.name] = medians["duckdb"].seconds / medians["prism"].seconds
		}
	}

	var four []workload
	for _, w := range mainWorkloads {
		four = append(four, w.workload)
	}
	printRatios("main workloads", four, duckDBRatios)
	printRatios("other shapes (without small)", shapes, duckDBRatios)
	return nil
}

// raceAndCheck returns each contender's median, and the number of rows on which they all agree.
func (w workload) raceAndCheck(installed peerSet) (map[string]sample, int, error) {
	input, err := w.prepare()
	if err != nil {
		return nil, 0, err
	}
	prism := byMullion("prism", *mullion, "prism", w.job, input)
	sameBytes := []contender{byMullion("direct", *mullion, "direct", w.job, input)}
	if *baseline != "" {
		sameBytes = append(sameBytes, byMullion("baseline", *baseline, "prism", w.job, input))
	}
	var sameRows []contender
	if installed.duckDB {
		sameRows = append(sameRows, byDuckDB("duckdb", w.duckDB, input))
	}
	if installed.flink && w.flink != nil {
		sameRows = append(sameRows, byFlink(w))
	}
	medians, err := race(slices.Concat([]contender{prism}, sameBytes, sameRows)...)
	if err != nil {
		return nil, 0, err
	}

	for _, c := range sameBytes {
		if err := checkBytes(c, prism); err != nil {
			return nil, 0, err
		}
	}
	reference := prism
	if installed.duckDB && w.exactDuckDB != "" {
		reference = byDuckDB("exact", w.exactDuckDB, input)
		if _, err := reference.run(); err != nil {
			return nil, 0, err
		}
		sameRows = append(sameRows, prism)
	}
	want, err := w.readRows(reference)
	if err != nil {
		return nil, 0, err
	}
	for _, c := range sameRows {
		if err := w.checkRows(c, want); err != nil {
			return nil, 0, err
		}
	}
	return medians, len(want), nil
}

func printFilesRow(w workload, rows int, medians map[string]sample) {
	prism := medians["prism"]
	direct := medians["direct"]
	duckDB := medians["duckdb"]
	flink := medians["flink"]
	cells := []string{
		w.name, count(w.events()), count(rows),
		prism.time(), direct.time(), prism.memory() + ", " + direct.memory(),
		duckDB.time(), duckDB.memory(), times(duckDB.seconds, prism.seconds),
		flink.time(), times(flink.seconds, prism.seconds),
	}
	if *baseline != "" {
		other := medians["baseline"]
		cells = append(cells, other.time(), times(other.seconds, prism.seconds))
	}
	row(cells...)
}

// printRatios sums up those of a group's workloads that were measured.
func printRatios(label string, group []workload, ratios map[string]float64) {
	product := 1.0
	measured := 0
	lowest := ""
	for _, w := range group {
		ratio, found := ratios[w.name]
		if !found {
			continue
		}
		product *= ratio
		measured++
		if lowest == "" || ratio < ratios[lowest] {
			lowest = w.name
		}
	}
	if measured == 0 {
		return
	}
	mean := math.Pow(product, 1/float64(measured))
	fmt.Printf("\nAgainst DuckDB, over %d of the %d %s: geometric mean %s, lowest %s (%s).\n",
		measured, len(group), label, figure(mean, "×"), figure(ratios[lowest], "×"), lowest)
}
