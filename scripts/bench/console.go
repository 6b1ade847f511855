package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/mullion/mullion/transforms/record"
)

// console runs the jobs of stream with no console, and with one whose page is open.
func console() error {
	backlog := newBacklog(*events)
	const caption = "The jobs of stream on %s messages; median of %d. The open page is a client that takes every snapshot."
	table(fmt.Sprintf(caption, count(*events), *runs),
		"Job", "Messages a second", "With the console", "Ratio", "CPU", "With the console", "Ratio")
	for _, job := range wantedStreamJobs(time.Minute) {
		closed := contender{name: "closed", run: func() (sample, error) {
			d, err := job.drain(backlog)
			return sample{seconds: d.acked, cpu: d.cpu}, err
		}}
		open := contender{name: "open", run: func() (sample, error) {
			d, err := job.drainWatched(backlog)
			return sample{seconds: d.acked, cpu: d.cpu}, err
		}}
		medians, err := race(closed, open)
		if err != nil {
			return err
		}
		without, with := medians[closed.name], medians[open.name]
		messages := float64(len(backlog))
		row(job.Window.String(),
			figure(messages/without.seconds, ""), figure(messages/with.seconds, ""), times(without.seconds, with.seconds),
			figure(without.cpu, " s"), figure(with.cpu, " s"), times(with.cpu, without.cpu))
	}
	return nil
}

func (job streamJob) drainWatched(backlog []record.Message) (drained, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return drained{}, err
	}
	address := listener.Addr().String()
	if err := listener.Close(); err != nil {
		return drained{}, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	watched := make(chan error)
	go func() { watched <- watch(ctx, address) }()
	d, err := job.drain(backlog, "--console", address)
	cancel()
	return d, errors.Join(err, <-watched)
}

// watch waits for a console to listen, and takes its snapshots until it ends.
func watch(ctx context.Context, address string) error {
	for ctx.Err() == nil {
		page, err := http.Get("http://" + address + "/snapshots")
		if err != nil {
			time.Sleep(20 * time.Millisecond)
			continue
		}
		defer page.Body.Close()
		if page.StatusCode != http.StatusOK {
			return fmt.Errorf("the console answered %s", page.Status)
		}
		_, err = io.Copy(io.Discard, page.Body)
		return err
	}
	return errors.New("the console never answered")
}
