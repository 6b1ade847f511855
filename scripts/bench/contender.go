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
	seconds := map[string][]float64{}
	peaks := map[string][]float64{}
	for range *runs {
		for _, c := range contenders {
			s, err := c.run()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			seconds[c.name] = append(seconds[c.name], s.seconds)
			peaks[c.name] = append(peaks[c.name], s.peak)
		}
	}
	medians := map[string]sample{}
	for name := range seconds {
		medians[name] = sample{seconds: quantile(seconds[name], 0.5), peak: quantile(peaks[name], 0.5)}
	}
	return medians, nil
}

func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	return values[min(int(q*float64(len(values))), len(values)-1)]
}
