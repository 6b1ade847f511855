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
// Runs vary by more than the console costs, so each is set against the one beside it.
func console() error {
	backlog := newBacklog(*events)
	const caption = "The jobs of stream on %s messages, in %d pairs of runs. The open page is a client that takes every snapshot. " +
		"A ratio is of the run with the console to the one without: the median, and the middle half of the pairs."
	table(fmt.Sprintf(caption, count(*events), *runs), "Job", "Messages a second", "CPU", "Peak RSS")
	for _, job := range wantedStreamJobs(time.Minute) {
		var rates, cpu, peaks []float64
		for pair := range *runs {
			without, with, err := job.drainPair(backlog, pair%2 == 0)
			if err != nil {
				return err
			}
			rates = append(rates, without.acked/with.acked)
			cpu = append(cpu, with.cpu/without.cpu)
			peaks = append(peaks, with.peak/without.peak)
		}
		row(job.Window.String(), spread(rates), spread(cpu), spread(peaks))
	}
	return nil
}

func spread(ratios []float64) string {
	return fmt.Sprintf("%.3f× (%.2f to %.2f)", quantile(ratios, 0.5), quantile(ratios, 0.25), quantile(ratios, 0.75))
}

func (job streamJob) drainPair(backlog []record.Message, watchedFirst bool) (without, with drained, err error) {
	var first, second error
	if watchedFirst {
		with, first = job.drainWatched(backlog)
		without, second = job.drain(backlog)
	} else {
		without, first = job.drain(backlog)
		with, second = job.drainWatched(backlog)
	}
	return without, with, errors.Join(first, second)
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
