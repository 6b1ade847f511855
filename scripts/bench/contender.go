package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/mullion/mullion/transforms/spec"
)

// contender is one way to compute some rows, which it leaves in the files that the pattern output matches.
type contender struct {
	name, output string
	run          func() (sample, error)
}

func byMullion(name, binary, runner string, job spec.Aggregation, input string) contender {
	output := filepath.Join(scratch, name+".jsonl")
	run := func() (sample, error) {
		path, err := writeJob(name, job, input, output)
		if err != nil {
			return sample{}, err
		}
		if err := os.RemoveAll(output); err != nil {
			return sample{}, err
		}
		s, err := timed(exec.Command(binary, "run", path, "--runner", runner))
		if err != nil {
			return sample{}, err
		}
		return s, noRejects(name)
	}
	return contender{name: name, output: output, run: run}
}

func byProgram(name string, command func(output string) *exec.Cmd) contender {
	output := filepath.Join(scratch, name+".jsonl")
	run := func() (sample, error) {
		if err := os.RemoveAll(output); err != nil {
			return sample{}, err
		}
		return timed(command(output))
	}
	return contender{name: name, output: output, run: run}
}

// itself returns a command that runs this program again.
func itself(args ...string) *exec.Cmd {
	path, _ := os.Executable() // Without a path, the command fails.
	return exec.Command(path, args...)
}

// race runs the contenders in turn, several times over, so that a slow spell hits them all.
// It returns their medians by name.
func race(contenders ...contender) (map[string]sample, error) {
	runtime.GC() // Or collecting the last check's rows would take a core from the first contender.
	samples := map[string][]sample{}
	for range *runs {
		for _, c := range contenders {
			s, err := c.run()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			samples[c.name] = append(samples[c.name], s)
		}
	}
	return quantiles(samples, 0.5), nil
}

// quantiles returns, for each name, a quantile of each figure of its samples.
func quantiles(samples map[string][]sample, q float64) map[string]sample {
	picked := map[string]sample{}
	for name, all := range samples {
		var seconds, cpu, peaks []float64
		for _, s := range all {
			seconds = append(seconds, s.seconds)
			cpu = append(cpu, s.cpu)
			peaks = append(peaks, s.peak)
		}
		picked[name] = sample{seconds: quantile(seconds, q), cpu: quantile(cpu, q), peak: quantile(peaks, q)}
	}
	return picked
}

func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	return values[min(int(q*float64(len(values))), len(values)-1)]
}
