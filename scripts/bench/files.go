package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

func files() error {
	withDuckDB := available("duckdb", duckdb, "-version")
	withFlink := available("flink", python, "-c", "from pyflink.version import __version__; print(__version__)")
	table(fmt.Sprintf("Whole process, median of %d. Flink's time is its job's, without start-up. A ratio is the peer's time over Mullion's on Prism. "+
		"The rows of every contender were compared; only Mullion sorts them.", *runs),
		"Workload", "Events", "Rows", "Prism", "Direct", "Peak RSS: Prism, direct", "DuckDB", "Its peak RSS", "Ratio", "Flink SQL", "Ratio")
	product, factors := 1.0, 0
	for i, w := range slices.Concat(four, variants) {
		if !wanted(w.name) {
			continue
		}
		n := min(*events, cmp.Or(w.most, *events))
		m, rows, err := w.raceOnFile(n, withDuckDB, withFlink && i < len(four))
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		prism, direct, duck, flink := m["prism"], m["direct"], m["duckdb"], m["flink"]
		row(w.name, count(n), count(rows), prism.time(), direct.time(), prism.memory()+", "+direct.memory(),
			duck.time(), duck.memory(), times(duck.seconds, prism.seconds), flink.time(), times(flink.seconds, prism.seconds))
		if withDuckDB && i < len(four) {
			product, factors = product*duck.seconds/prism.seconds, factors+1
		}
	}
	if factors == len(four) {
		fmt.Printf("\nGeometric mean over the first four: %s DuckDB's speed.\n", figure(math.Pow(product, 1/float64(factors)), "×"))
	}
	if listed(*peers, "stock") && slices.ContainsFunc(four, func(w workload) bool { return wanted(w.name) }) {
		return againstStock()
	}
	return nil
}

func (w workload) raceOnFile(n int, withDuckDB, withFlink bool) (medians map[string]sample, rows int, err error) {
	input, err := w.path(n)
	if err != nil {
		return nil, 0, err
	}
	contenders := []contender{byMullion("prism", "prism", w.aggregation(), input), byMullion("direct", "direct", w.aggregation(), input)}
	if withDuckDB {
		contenders = append(contenders, byDuckDB("duckdb", w, input, duckSketches))
	}
	if withFlink {
		contenders = append(contenders, byFlink(w, n))
	}
	if medians, err = race(contenders...); err != nil {
		return nil, 0, err
	}
	reference := contenders[0]
	if w.sketches && withDuckDB {
		reference = byDuckDB("exact", w, input, duckExact)
		if _, err := reference.run(); err != nil {
			return nil, 0, err
		}
	}
	want, err := reference.results()
	for i := 0; i < len(contenders) && err == nil; i++ {
		sketchError := 0.05
		if contenders[i].name == "duckdb" { // Its approx_count_distinct is much coarser.
			sketchError = 0.6
		}
		err = contenders[i].agrees(want, sketchError)
	}
	return medians, len(want), err
}

func againstStock() error {
	table("A stock Beam Go pipeline (textio, `encoding/json`, `WindowInto`, `CombinePerKey`) is too slow for the full inputs, "+
		"so here both sides read fewer events over the same span. A ratio is stock's time over Mullion's on the same runner.",
		"Workload, runner", "Events", "Mullion", "Its peak RSS", "Stock", "Its peak RSS", "Ratio")
	for _, w := range four {
		if !wanted(w.name) {
			continue
		}
		n := max(*events/w.stockShare, 1)
		input, err := w.path(n)
		if err != nil {
			return err
		}
		for _, runner := range []string{"prism", "direct"} {
			ours, stock := byMullion(runner, runner, w.aggregation(), input), byStock(runner, w, input)
			m, err := race(ours, stock)
			if err != nil {
				return err
			}
			want, err := ours.results()
			if err != nil {
				return err
			}
			a, b, remark := m[ours.name], m[stock.name], ""
			if err := stock.agrees(want, 0); err != nil && w.gap == 0 {
				return fmt.Errorf("%s: %w", w.name, err)
			} else if err != nil { // Beam's sessions merge across keys on the direct runner, and fragment on Prism.
				remark = " (wrong rows)"
			}
			row(w.name+", "+runner, count(n), a.time(), a.memory(), b.time()+remark, b.memory(), times(b.seconds, a.seconds))
		}
	}
	return nil
}

func scaling() error {
	table(fmt.Sprintf("Prism, whole process, median of %d. Each pair of rows has the same keys and span; ratios are to the first of the pair.", *runs),
		"Job", "Events", "Rows", "Time", "Ratio", "Peak RSS", "Ratio")
	overlap := func(n time.Duration) workload {
		return ticks.with(fmt.Sprintf("ticks, overlap %d", n), func(w *workload) { w.size = n * w.every })
	}
	if wanted("overlap") {
		if err := pair([2]workload{overlap(1), overlap(120)}, [2]int{*events, *events}); err != nil {
			return err
		}
	}
	for _, w := range four {
		if wanted(w.name) {
			if err := pair([2]workload{w, w}, [2]int{max(*events/10, 1), *events}); err != nil {
				return err
			}
		}
	}
	return nil
}

func pair(workloads [2]workload, n [2]int) error {
	var contenders []contender
	for i, w := range workloads {
		input, err := w.path(n[i])
		if err != nil {
			return err
		}
		contenders = append(contenders, byMullion(fmt.Sprint("job-", i), "prism", w.aggregation(), input))
	}
	m, err := race(contenders...)
	if err != nil {
		return err
	}
	for i, c := range contenders {
		lines, err := c.lines()
		if err != nil {
			return err
		}
		s, base := m[c.name], m[contenders[0].name]
		row(workloads[i].name, count(n[i]), count(len(lines)), s.time(), times(s.seconds, base.seconds), s.memory(), times(s.peak, base.peak))
	}
	return nil
}
