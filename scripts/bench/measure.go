package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/prometheus/procfs"
)

// sample is what one run cost. cpu is its user and system seconds, and peak its resident memory in bytes.
type sample struct{ seconds, cpu, peak float64 }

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
				p.seconds = time.Since(p.started).Seconds()
				p.cpu = (p.ProcessState.UserTime() + p.ProcessState.SystemTime()).Seconds()
				if err != nil {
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
