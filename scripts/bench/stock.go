package main

import (
	"fmt"
	"os"
	"os/exec"
)

func stock() error {
	const caption = "A stock Beam Go pipeline (textio, `encoding/json`, `WindowInto`, `CombinePerKey`) " +
		"is too slow for the full inputs, so here both sides read fewer events over the same span. " +
		"A ratio is stock's time over Mullion's on the same runner."
	table(caption, "Workload, runner", "Events", "Mullion", "Its peak RSS", "Stock", "Its peak RSS", "Ratio")
	for _, w := range mainWorkloads {
		if !wanted(w.name) {
			continue
		}
		w.percent = w.stockPercent
		for _, runner := range []string{"prism", "direct"} {
			if err := w.raceStock(runner); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
	}
	return nil
}

func (w mainWorkload) raceStock(runner string) error {
	input, err := w.input.path(w.events())
	if err != nil {
		return err
	}
	ours := byMullion("mullion", *mullion, runner, w.job, input)
	theirs := byProgram("stock", func(output string) *exec.Cmd {
		command := itself("run-stock", runner, w.name, input, output)
		command.Env = append(os.Environ(), "TMPDIR="+scratch) // Beam leaves files there.
		return command
	})
	medians, err := race(ours, theirs)
	if err != nil {
		return err
	}
	want, err := w.readRows(ours)
	if err != nil {
		return err
	}
	remark := ""
	if err := w.checkRows(theirs, want); err != nil {
		if !w.hasSessions() {
			return err
		}
		// Beam's sessions merge across keys on the direct runner, and fragment on Prism.
		remark = " (wrong rows)"
	}
	a := medians[ours.name]
	b := medians[theirs.name]
	row(w.name+", "+runner, count(w.events()),
		a.time(), a.memory(), b.time()+remark, b.memory(), times(b.seconds, a.seconds))
	return nil
}
