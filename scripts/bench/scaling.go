package main

import (
	"fmt"
	"time"

	"github.com/mullion/mullion/transforms/windows"
)

func scaling() error {
	const caption = "Prism, whole process, median of %d. " +
		"Each pair of rows has the same keys and span; ratios are to the first of the pair."
	table(fmt.Sprintf(caption, *runs), "Job", "Events", "Rows", "Time", "Ratio", "Peak RSS", "Ratio")
	if wanted("overlap") {
		if err := compareToFirst(ticksWithOverlap(1), ticksWithOverlap(120)); err != nil {
			return err
		}
	}
	for _, w := range mainWorkloads {
		if !wanted(w.name) {
			continue
		}
		tenth := w.workload
		tenth.percent = 10
		if err := compareToFirst(tenth, w.workload); err != nil {
			return err
		}
	}
	return nil
}

func ticksWithOverlap(overlap int) workload {
	w := ticks.workload
	w.name = fmt.Sprintf("ticks, overlap %d", overlap)
	w.job.Window = windows.Sliding(time.Duration(overlap)*ticks.step, ticks.step)
	if overlap == 1 {
		w.job.Window = windows.Fixed(ticks.step)
	}
	return w
}

func compareToFirst(workloads ...workload) error {
	var contenders []contender
	for i, w := range workloads {
		input, err := w.input.path(w.events())
		if err != nil {
			return err
		}
		contenders = append(contenders, byMullion(fmt.Sprint("job-", i), *mullion, "prism", w.job, input))
	}
	medians, err := race(contenders...)
	if err != nil {
		return err
	}
	first := medians[contenders[0].name]
	for i, c := range contenders {
		lines, err := readLines(c.output)
		if err != nil {
			return err
		}
		w := workloads[i]
		s := medians[c.name]
		row(w.name, count(w.events()), count(len(lines)),
			s.time(), times(s.seconds, first.seconds), s.memory(), times(s.peak, first.peak))
	}
	return nil
}
