package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"golang.org/x/sync/errgroup"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

const topic = "projects/bench/topics/events"

func subscription(name string) string { return "projects/bench/subscriptions/" + name }

func bigQueryTable(name string) string { return "bq://bench.results." + name }

// streamJob is a summary of page views, which it reads from the subscription of its name.
type streamJob struct {
	spec.Aggregation
	name string
}

func newStreamJob(name string, window windows.Window) streamJob {
	return streamJob{Aggregation: summaryJob(window, "user", "bytes"), name: name}
}

// wantedStreamJobs returns those of a fixed, a sliding and a session job that -only lets through.
func wantedStreamJobs(step time.Duration) []streamJob {
	jobs := []streamJob{
		newStreamJob("fixed", windows.Fixed(step)),
		newStreamJob("sliding", windows.Sliding(3*step, step)),
		newStreamJob("session", windows.Sessions(step)),
	}
	return slices.DeleteFunc(jobs, func(job streamJob) bool { return !wanted(job.name) })
}

// command returns a command that runs the job, and its new state folder.
func (job streamJob) command(output string) (*exec.Cmd, string, error) {
	path, err := writeJob(job.name, job.Aggregation, subscription(job.name), output)
	if err != nil {
		return nil, "", err
	}
	state, err := os.MkdirTemp(scratch, "state-")
	if err != nil {
		return nil, "", err
	}
	return exec.Command(*mullion, "run", path, "--state", state), state, nil
}

func startServices() (*emulate.Services, error) {
	return emulate.Start(emulate.Options{Lean: true, Discard: true})
}

// subscribe makes a subscription, publishes any backlog, and then starts the reader.
func subscribe(services *emulate.Services, name string, reader *exec.Cmd, backlog []record.Message) (*process, error) {
	if err := services.CreateSubscription(subscription(name), topic, 0); err != nil {
		return nil, err
	}
	if len(backlog) > 0 {
		if err := services.Publish(topic, backlog); err != nil {
			return nil, err
		}
	}
	reader.Env = append(os.Environ(), services.Env()...)
	return start(reader)
}

// untilIdle is the silence that ends a job once it has read the backlog.
const untilIdle = "1s"

func stream() error {
	jobs := wantedStreamJobs(time.Minute)
	if wanted("dedupe") {
		job := newStreamJob("dedupe", windows.Fixed(time.Minute))
		job.Dedupe.Field = "id"
		jobs = append(jobs, job)
	}
	if len(jobs) == 0 {
		return nil
	}
	backlog := newBacklog(*events)
	contenders := []contender{{name: "bare", run: func() (sample, error) {
		d, err := drain("bare", itself("run-bare"), backlog)
		return sample{seconds: d.acked, peak: d.peak}, err
	}}}
	wholeRuns := map[string][]float64{}
	rows := map[string]int{}
	for _, job := range jobs {
		contenders = append(contenders, contender{name: job.name, run: func() (sample, error) {
			d, err := job.drain(backlog)
			wholeRuns[job.name] = append(wholeRuns[job.name], d.seconds)
			rows[job.name] = d.rows
			return sample{seconds: d.acked, peak: d.peak}, err
		}})
	}
	medians, err := race(contenders...)
	if err != nil {
		return err
	}

	const caption = "A backlog of %s messages with 100,000 keys, with `late: 1h`, through the state folder and Prism " +
		"into a BigQuery stand-in that discards rows; median of %d. The stand-ins share the cores. " +
		"The rate is from the start of the process to its last ack. The whole run also has " +
		"the %s of silence that ends it, and the writing of the rows that the backlog held back."
	table(fmt.Sprintf(caption, count(*events), *runs, untilIdle),
		"Reader", "Messages a second", "Of the bare client's", "Whole run", "Rows", "Peak RSS")
	messages := float64(len(backlog))
	bare := medians["bare"]
	row("bare client, 8 pulls at once", figure(messages/bare.seconds, ""), "100%", "–", "–", bare.memory())
	for _, job := range jobs {
		label := job.Window.String()
		if job.Dedupe.Field != "" {
			label += ", dedupe"
		}
		s := medians[job.name]
		wholeRun := quantile(wholeRuns[job.name], 0.5)
		row(label, figure(messages/s.seconds, ""), figure(100*bare.seconds/s.seconds, "%"),
			figure(wholeRun, " s"), count(rows[job.name]), s.memory())
	}
	return nil
}

// newBacklog returns page views, each with an id.
func newBacklog(n int) []record.Message {
	views := input{span: 2 * time.Minute, generator: pageViews(pageViewLine, uniform(100_000))}
	backlog := make([]record.Message, 0, n)
	for _, line := range views.lines(n) {
		data := fmt.Appendf(nil, `{"id":"e%d",%s`, len(backlog), line[1:])
		backlog = append(backlog, record.Message{Data: data})
	}
	return backlog
}

func (job streamJob) drain(backlog []record.Message, moreFlags ...string) (drained, error) {
	job.Late = "1h"
	command, state, err := job.command(bigQueryTable(job.name))
	if err != nil {
		return drained{}, err
	}
	command.Args = slices.Concat(command.Args, []string{"--until-idle", untilIdle}, moreFlags)
	d, err := drain(job.name, command, backlog)
	if err == nil && d.rows == 0 {
		err = errors.New("no row reached BigQuery")
	}
	return d, errors.Join(err, noRejects(job.name), os.RemoveAll(state))
}

type drained struct {
	sample
	// acked is the seconds until the last ack.
	acked float64
	rows  int
}

// drain runs a reader to its end on a fresh server that holds a backlog.
func drain(name string, reader *exec.Cmd, backlog []record.Message) (drained, error) {
	services, err := startServices()
	if err != nil {
		return drained{}, err
	}
	defer services.Close()
	return drainFrom(services, name, reader, backlog)
}

func drainFrom(services *emulate.Services, name string, reader *exec.Cmd, backlog []record.Message) (drained, error) {
	p, err := subscribe(services, name, reader, backlog)
	if err != nil {
		return drained{}, err
	}
	for services.Backlog(subscription(name)) > 0 {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-p.done:
			if left := services.Backlog(subscription(name)); left > 0 {
				return drained{}, errors.Join(p.err, fmt.Errorf("it ended with %d messages unacked", left))
			}
		}
	}
	acked := time.Since(p.started).Seconds()
	<-p.done
	return drained{p.sample, acked, int(services.Appended())}, p.err
}

// pullAndAck is the bare client: the most that any reader could get from the server. It ends when a pull is empty.
func pullAndAck() error {
	if os.Getenv(gcp.PubSubHost) == "" {
		return errors.New("the bare client reads only a stand-in")
	}
	ctx := context.Background()
	name := subscription("bare")
	options, err := gcp.GRPC(gcp.PubSubHost)
	if err != nil {
		return err
	}
	client, err := pubsub.NewSubscriptionAdminClient(ctx, options...)
	if err != nil {
		return err
	}
	pull := func() error {
		for {
			answer, err := client.Pull(ctx, &pubsubpb.PullRequest{Subscription: name, MaxMessages: 1000})
			if err != nil || len(answer.ReceivedMessages) == 0 {
				return err
			}
			ids := make([]string, len(answer.ReceivedMessages))
			for i, m := range answer.ReceivedMessages {
				ids[i] = m.AckId
			}
			request := &pubsubpb.AcknowledgeRequest{Subscription: name, AckIds: ids}
			if err := client.Acknowledge(ctx, request); err != nil {
				return err
			}
		}
	}
	var pullers errgroup.Group
	for range 8 {
		pullers.Go(pull)
	}
	return errors.Join(pullers.Wait(), client.Close())
}
