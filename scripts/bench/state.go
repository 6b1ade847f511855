package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"time"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/windows"
)

// largeJob is a stream with much state, which can be stopped and started again.
type largeJob struct {
	*process
	services    *emulate.Services
	name, state string
}

// withLargeJob runs a job into the BigQuery stand-in under GOMEMLIMIT=1GiB, and calls use.
func withLargeJob(job streamJob, use func(*largeJob) error) (err error) {
	j := &largeJob{name: job.name}
	j.services, err = startServices()
	if err != nil {
		return err
	}
	defer j.services.Close()
	job.Wait = "10s"
	command, state, err := job.command(bigQueryTable(job.name))
	if err != nil {
		return err
	}
	j.state = state
	if err := errors.Join(
		os.Setenv("GOMEMLIMIT", "1GiB"),
		j.services.CreateSubscription(subscription(job.name), topic, 0),
	); err != nil {
		return err
	}
	if err := j.start(command); err != nil {
		return err
	}
	err = use(j)
	return errors.Join(err, j.stop(), noRejects(job.name), os.RemoveAll(state))
}

func (j *largeJob) start(command *exec.Cmd) (err error) {
	command.Env = append(os.Environ(), j.services.Env()...)
	j.process, err = start(command)
	return err
}

// send publishes an event for each key from first up to after, and waits until the job has acked them.
func (j *largeJob) send(first, after int, eventTime func() time.Time) error {
	const atOnce = 500_000
	for ; first < after; first += atOnce {
		var messages []record.Message
		for key := first; key < min(first+atOnce, after); key++ {
			at := eventTime().UTC().Format(utcMillis)
			data := fmt.Appendf(nil, pageViewLine, at, key, rand.IntN(5000), "US", rand.IntN(90_000), true)
			messages = append(messages, record.Message{Data: data})
		}
		if err := j.services.Publish(topic, messages); err != nil {
			return err
		}
		if err := j.until(func() bool { return j.services.Backlog(subscription(j.name)) == 0 }); err != nil {
			return err
		}
	}
	return nil
}

func (j *largeJob) until(holds func() bool) error {
	for !holds() {
		select {
		case <-j.done:
			return errors.Join(j.err, fmt.Errorf("the %s job ended early", j.name))
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}

func largeState() error {
	const caption = "Sessions of 30m whose last events are spread over half an hour, so that they keep closing. " +
		"The job then reads 10 events a second for a minute. The start lasts until it has acked a new message. " +
		"All with GOMEMLIMIT=1GiB."
	table(caption,
		"Open sessions", "Closing a second", "Share of one core", "RSS", "Peak RSS, loading too",
		"State folder", "Stop", "Start")
	for _, sessions := range []int{*events, 10 * *events} {
		job := newStreamJob(fmt.Sprint("sessions", sessions), windows.Sessions(30*time.Minute))
		if !wanted(job.name) {
			continue
		}
		if err := withLargeJob(job, func(j *largeJob) error { return j.openSessions(sessions) }); err != nil {
			return err
		}
	}
	if !wanted("closed") {
		return nil
	}
	const closedCaption = "Fixed 1m windows with %s keys each, replayed in order, with the default late of 1h."
	table(fmt.Sprintf(closedCaption, count(*events)), "Closed windows", "RSS", "Peak RSS", "State folder")
	return withLargeJob(newStreamJob("closed", windows.Fixed(time.Minute)), (*largeJob).closedWindows)
}

func (j *largeJob) openSessions(sessions int) error {
	const settle, length = 15 * time.Second, time.Minute
	if err := j.send(0, sessions, func() time.Time { return time.Now().Add(-rand.N(30 * time.Minute)) }); err != nil {
		return err
	}
	if err := j.trickle(sessions, settle); err != nil {
		return err
	}
	rows := j.services.Appended()
	before, beforeErr := cpuSeconds(j.Process.Pid)
	err := j.trickle(sessions, length)
	after, afterErr := cpuSeconds(j.Process.Pid)
	if err := errors.Join(beforeErr, err, afterErr); err != nil {
		return err
	}
	closing := float64(j.services.Appended()-rows) / length.Seconds()
	memory := j.memory()
	folder := folderBytes(j.state)

	stopping := time.Now()
	if err := j.stop(); err != nil {
		return err
	}
	stopped := time.Since(stopping)
	if err := j.start(exec.Command(j.Path, j.Args[1:]...)); err != nil {
		return err
	}
	if err := j.send(0, 1, time.Now); err != nil {
		return err
	}
	row(
		count(sessions),
		count(int(closing)),
		fmt.Sprintf("%.1f%%", 100*(after-before)/length.Seconds()),
		megabytes(float64(memory.VmRSS)),
		megabytes(float64(memory.VmHWM)),
		megabytes(folder),
		figure(stopped.Seconds(), " s"),
		figure(time.Since(j.started).Seconds(), " s"),
	)
	return nil
}

// trickle publishes 10 events a second, each for one of some keys.
func (j *largeJob) trickle(keys int, length time.Duration) error {
	end := time.Now().Add(length)
	for now := range time.Tick(100 * time.Millisecond) {
		data := fmt.Appendf(nil, pageViewLine, now.UTC().Format(utcMillis), rand.IntN(keys), 1, "US", 1, true)
		if err := j.services.Publish(topic, []record.Message{{Data: data}}); err != nil || now.After(end) {
			return err
		}
	}
	return nil
}

func (j *largeJob) closedWindows() error {
	first := time.Now().Add(-24 * time.Hour).Truncate(time.Minute)
	for closed := range 61 {
		// Half a minute into a window is more than wait after the end of the one before.
		at := first.Add(time.Duration(closed)*time.Minute + 30*time.Second)
		if err := j.send(0, *events, func() time.Time { return at }); err != nil {
			return err
		}
		if err := j.until(func() bool { return int(j.services.Appended()) >= closed**events }); err != nil {
			return err
		}
		if closed == 2 || closed > 0 && closed%10 == 0 {
			memory := j.memory()
			row(
				count(closed),
				megabytes(float64(memory.VmRSS)),
				megabytes(float64(memory.VmHWM)),
				megabytes(folderBytes(j.state)),
			)
		}
	}
	return nil
}
