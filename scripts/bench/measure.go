package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"
)

// sample is what one run cost. peak is resident memory in bytes.
type sample struct{ seconds, peak float64 }

// process is a running child.
type process struct {
	*exec.Cmd
	started time.Time
	said    bytes.Buffer
	// done is closed once the process has ended, and sample and err are set.
	done chan struct{}
	sample
	err error
}

// start samples the child's own high-water mark, because the peak in its rusage includes this program's.
func start(command *exec.Cmd) (*process, error) {
	p := &process{Cmd: command, started: time.Now(), done: make(chan struct{})}
	p.Stderr = &p.said
	if err := p.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error)
	go func() { ended <- p.Wait() }()
	go func() {
		defer close(p.done)
		for {
			select {
			case err := <-ended:
				if p.seconds = time.Since(p.started).Seconds(); err != nil {
					p.err = fmt.Errorf("%s: %w\n%s", p.Path, err, &p.said)
				}
				return
			case <-time.After(min(max(time.Since(p.started)/100, 5*time.Millisecond), 100*time.Millisecond)):
				p.peak = max(p.peak, float64(p.memory().VmHWM))
			}
		}
	}()
	return p, nil
}

// memory is zero where there is no /proc, and once the process has ended.
func (p *process) memory() (status procfs.ProcStatus) {
	if proc, err := procfs.NewProc(p.Process.Pid); err == nil {
		status, _ = proc.NewStatus()
	}
	return status
}

// stop waits for the process to end as on Ctrl-C.
func (p *process) stop() error {
	_ = p.Process.Signal(os.Interrupt) // It may have ended.
	<-p.done
	return p.err
}

// cpuSeconds returns the user and system time of all a process's threads, to 10 ms.
func cpuSeconds(pid int) (float64, error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return 0, err
	}
	stat, err := proc.Stat()
	return stat.CPUTime(), err
}

func timed(command *exec.Cmd) (sample, error) {
	p, err := start(command)
	if err != nil {
		return sample{}, err
	}
	<-p.done
	return p.sample, p.err
}

// contender is one way to compute some rows, which it leaves in the files that the pattern output matches.
type contender struct {
	name, output string
	run          func() (sample, error)
}

// race runs the contenders in turn, several times over, so that a slow spell hits them all. It returns their medians.
func race(contenders ...contender) (map[string]sample, error) {
	seconds, peaks := map[string][]float64{}, map[string][]float64{}
	for range *runs {
		for _, c := range contenders {
			s, err := c.run()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			seconds[c.name], peaks[c.name] = append(seconds[c.name], s.seconds), append(peaks[c.name], s.peak)
		}
	}
	medians := map[string]sample{}
	for name := range seconds {
		medians[name] = sample{quantile(seconds[name], 0.5), quantile(peaks[name], 0.5)}
	}
	return medians, nil
}

func quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	return values[min(int(q*float64(len(values))), len(values)-1)]
}

// figure shows three digits or so, and a dash for what was not measured.
func figure(x float64, unit string) string {
	places := 0
	switch {
	case x == 0:
		return "–"
	case x < 0.1:
		places = 3
	case x < 10:
		places = 2
	case x < 100:
		places = 1
	case x >= 1000:
		return count(int(x)) + unit
	}
	return strconv.FormatFloat(x, 'f', places, 64) + unit
}

func count(n int) string { return humanize.Comma(int64(n)) }

func times(a, b float64) string { return figure(a/b, "×") }

func (s sample) time() string { return figure(s.seconds, " s") }

func (s sample) memory() string { return figure(s.peak/1e6, " MB") }
