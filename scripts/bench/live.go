package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/windows"
)

const liveWait = time.Second

// live is a job for each kind of window, all reading one topic.
type live struct {
	services *emulate.Services
	jobs     []liveJob
	sent     int
}

type liveJob struct {
	*process
	name, window, state string
}

// runLive starts the jobs, calls use, and stops them.
// Rows go to the writer that stdout gives for a job, or without it to BigQuery.
func runLive(step time.Duration, stdout func(name string) io.Writer, use func(*live) error) (err error) {
	services, err := startServices()
	if err != nil {
		return err
	}
	defer services.Close()
	l := &live{services: services}
	defer func() {
		for _, job := range l.jobs {
			err = errors.Join(err, job.stop(), noRejects(job.name))
		}
	}()
	for _, job := range wantedStreamJobs(step) {
		if err := l.start(job, stdout); err != nil {
			return err
		}
	}
	if len(l.jobs) == 0 {
		return nil
	}
	return use(l)
}

func (l *live) start(job streamJob, stdout func(name string) io.Writer) error {
	job.Wait = windows.Of(liveWait)
	output := bigQueryTable(job.name)
	if stdout != nil {
		output = "-"
	}
	command, state, err := job.command(output)
	if err != nil {
		return err
	}
	if stdout != nil {
		command.Stdout = stdout(job.name)
	}
	p, err := subscribe(l.services, job.name, command, nil)
	if err != nil {
		return err
	}
	l.jobs = append(l.jobs, liveJob{process: p, name: job.name, window: job.Window.String(), state: state})
	return nil
}

// publish sends events of the present moment for a while.
// About 100 keys are in use at a time, each for about 10 events.
func (l *live) publish(length time.Duration) error {
	began, before := time.Now(), l.sent
	for now := range time.Tick(10 * time.Millisecond) {
		var messages []record.Message
		for ; l.sent-before < int(now.Sub(began).Seconds()*float64(*rate)); l.sent++ {
			at := time.Now().UTC().Format(utcMillis)
			user := l.sent/10 + rand.IntN(100)
			data := fmt.Appendf(nil, pageViewLine, at, user, rand.IntN(5000), "US", rand.IntN(90_000), true)
			messages = append(messages, record.Message{Data: data})
		}
		if err := l.services.Publish(topic, messages); err != nil || now.Sub(began) >= length {
			return err
		}
		for _, job := range l.jobs {
			select {
			case <-job.done:
				return fmt.Errorf("the %s job ended early", job.name)
			default:
			}
		}
	}
	return nil
}

func folderBytes(folder string) (total float64) {
	_ = filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() { // The job removes files meanwhile.
			total += float64(info.Size())
		}
		return nil
	})
	return total
}

func soak() error {
	const samples, step = 15, 2 * time.Second
	length := time.Duration(*minutes * float64(time.Minute))
	return runLive(step, nil, func(l *live) error {
		headings := []string{"After", "Events", "Rows, all jobs"}
		for _, job := range l.jobs {
			headings = append(headings, job.window)
		}
		const caption = "Resident memory and size of the state folder, for jobs that run at once. " +
			"Each reads %s events a second, with a new key for every 10, waits %s, and writes to a BigQuery stand-in."
		table(fmt.Sprintf(caption, count(*rate), liveWait), headings...)
		for i := range time.Duration(samples) {
			if err := l.publish(length / samples); err != nil {
				return err
			}
			cells := []string{(length * (i + 1) / samples).String(), count(l.sent), count(int(l.services.Appended()))}
			for _, job := range l.jobs {
				cells = append(cells, megabytes(float64(job.memory().VmRSS))+", "+megabytes(folderBytes(job.state)))
			}
			row(cells...)
		}
		time.Sleep(5 * step) // The last windows close.
		return l.idle(min(length, time.Minute))
	})
}

func (l *live) idle(length time.Duration) (err error) {
	before := make([]float64, len(l.jobs))
	for i, job := range l.jobs {
		if before[i], err = cpuSeconds(job.Process.Pid); err != nil {
			return err
		}
	}
	time.Sleep(length)
	table(fmt.Sprintf("The same jobs over %s with no input.", length), "Window", "Share of one core")
	for i, job := range l.jobs {
		after, err := cpuSeconds(job.Process.Pid)
		if err != nil {
			return err
		}
		row(job.window, fmt.Sprintf("%.1f%%", 100*(after-before[i])/length.Seconds()))
	}
	return nil
}

// arrivals is a job's standard output.
// It notes how long after closing each row came, for windows that end in [from, until).
type arrivals struct {
	from, until time.Time
	unread      []byte
	millis      []float64
}

func (a *arrivals) Write(data []byte) (int, error) {
	now := time.Now()
	a.unread = append(a.unread, data...)
	for {
		line, rest, whole := bytes.Cut(a.unread, []byte("\n"))
		if !whole {
			return len(data), nil
		}
		var r struct {
			End time.Time `json:"window_end"`
		}
		if err := json.Unmarshal(line, &r); err != nil {
			return 0, err
		}
		a.unread = rest
		if !r.End.Before(a.from) && r.End.Before(a.until) {
			a.millis = append(a.millis, now.Sub(r.End.Add(liveWait)).Seconds()*1000)
		}
	}
}

func latency() error {
	// The step is no multiple of a round period, so that windows close at every phase of a job's polling.
	const step, warmUp, tail = 230 * time.Millisecond, 10 * time.Second, liveWait + 2*time.Second
	from, outputs := time.Now().Add(warmUp), map[string]*arrivals{}
	until := from.Add(time.Duration(*closes) * step)
	var jobs []liveJob
	err := runLive(step, func(name string) io.Writer {
		outputs[name] = &arrivals{from: from, until: until}
		return outputs[name]
	}, func(l *live) error {
		jobs = l.jobs
		return l.publish(time.Until(until) + tail)
	})
	if err != nil {
		return err
	}
	const caption = "From a window's end plus `wait` until its row is read from the job's standard output, " +
		"over %d steps of %s after %s of warm-up. The jobs run at once, each on %s events a second."
	table(fmt.Sprintf(caption, *closes, step, warmUp, count(*rate)), "Window", "Rows", "p50", "p99", "Longest")
	for _, job := range jobs {
		millis := outputs[job.name].millis
		if len(millis) == 0 {
			return fmt.Errorf("the %s job wrote no row", job.name)
		}
		at := func(q float64) string { return fmt.Sprintf("%.0f ms", quantile(millis, q)) }
		row(job.window, count(len(millis)), at(0.5), at(0.99), at(1))
	}
	return nil
}
