package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"golang.org/x/sync/errgroup"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
)

const topic = "projects/bench/topics/events"

func subscription(name string) string { return "projects/bench/subscriptions/" + name }

func bigQueryTable(name string) string { return "bq://bench.results." + name }

// threeKinds returns the wanted ones of a fixed, a sliding and a session workload.
func threeKinds(step time.Duration) (kinds []workload) {
	for _, w := range []workload{{name: "fixed", size: step, every: step}, {name: "sliding", size: 3 * step, every: step}, {name: "session", gap: step}} {
		if w.key, w.value = clicks.key, clicks.value; wanted(w.name) {
			kinds = append(kinds, w)
		}
	}
	return kinds
}

func startServices() (*emulate.Services, error) {
	return emulate.Start(emulate.Options{Lean: true, Discard: true})
}

// streamJob returns a command that runs a job on the subscription of its name, and the job's new state folder.
func streamJob(name string, a spec.Aggregation, output string, args ...string) (command *exec.Cmd, state string, err error) {
	job, err := writeJob(name, a, subscription(name), output)
	if err != nil {
		return nil, "", err
	}
	state, err = os.MkdirTemp(scratch, "state-")
	return exec.Command(*mullion, append([]string{"run", job, "--state", state}, args...)...), state, err
}

// subscribe makes a subscription, and starts its reader once fill has returned.
func subscribe(services *emulate.Services, name string, reader *exec.Cmd, fill func() error) (*process, error) {
	if err := errors.Join(services.CreateSubscription(subscription(name), topic, 0), fill()); err != nil {
		return nil, err
	}
	reader.Env = append(os.Environ(), services.Env()...)
	return start(reader)
}

func stream() error {
	const idle = "1s"
	shape := views("", viewLine, uniform(100_000))
	shape.span = 2 * time.Minute
	var backlog []record.Message
	for _, line := range shape.lines(*events) {
		backlog = append(backlog, record.Message{Data: fmt.Appendf(nil, `{"id":"e%d",%s`, len(backlog), line[1:])})
	}
	contenders := []contender{{name: "bare", run: func() (sample, error) {
		d, err := drain("bare", itself("run-bare"), backlog)
		return sample{d.acked, d.peak}, err
	}}}
	kinds, wholeRuns, rows := threeKinds(time.Minute), map[string][]float64{}, map[string]int{}
	jobs := map[string]spec.Aggregation{}
	if wanted("dedupe") {
		kinds = append(kinds, workload{name: "dedupe", size: time.Minute, every: time.Minute, key: clicks.key, value: clicks.value})
	}
	for _, w := range kinds {
		a := w.aggregation()
		a.Late = "1h"
		if w.name == "dedupe" {
			a.Dedupe.Field = "id"
		}
		jobs[w.name] = a
		contenders = append(contenders, contender{name: w.name, run: func() (sample, error) {
			command, state, err := streamJob(w.name, a, bigQueryTable(w.name), "--until-idle", idle)
			if err != nil {
				return sample{}, err
			}
			d, err := drain(w.name, command, backlog)
			if wholeRuns[w.name], rows[w.name] = append(wholeRuns[w.name], d.seconds), d.rows; err == nil && d.rows == 0 {
				err = errors.New("no row reached BigQuery")
			}
			return sample{d.acked, d.peak}, errors.Join(err, noRejects(w.name), os.RemoveAll(state))
		}})
	}
	m, err := race(contenders...)
	if err != nil || len(kinds) == 0 {
		return err
	}
	n, bare := float64(*events), m["bare"]
	table(fmt.Sprintf("A backlog of %s messages with 100,000 keys, with `late: 1h`, through the state folder and Prism into a BigQuery stand-in that discards rows; median of %d. "+
		"The stand-ins share the cores. The rate is from the start of the process to its last ack. "+
		"The whole run also has the %s of silence that ends it, and the writing of the rows that the backlog held back.", count(*events), *runs, idle),
		"Reader", "Messages a second", "Of the bare client's", "Whole run", "Rows", "Peak RSS")
	row("bare client, 8 pulls at once", figure(n/bare.seconds, ""), "100%", "–", "–", bare.memory())
	for _, w := range kinds {
		s := m[w.name]
		label := jobs[w.name].Window.String()
		if jobs[w.name].Dedupe.Field != "" {
			label += ", dedupe"
		}
		row(label, figure(n/s.seconds, ""), figure(100*bare.seconds/s.seconds, "%"),
			figure(quantile(wholeRuns[w.name], 0.5), " s"), count(rows[w.name]), s.memory())
	}
	return nil
}

// noRejects fails if a job left events out, which would flatter it.
func noRejects(name string) error {
	lines, err := contender{output: rejectsFile(name)}.lines()
	if len(lines) > 0 {
		return fmt.Errorf("%s rejected %d events, such as %s", name, len(lines), lines[0])
	}
	return err
}

type drained struct {
	sample
	// acked is the seconds until the last ack.
	acked float64
	rows  int
}

// drain runs a reader to its end on a fresh server that holds a backlog.
func drain(name string, reader *exec.Cmd, backlog []record.Message) (d drained, err error) {
	services, err := startServices()
	if err != nil {
		return d, err
	}
	defer services.Close()
	p, err := subscribe(services, name, reader, func() error { return services.Publish(topic, backlog) })
	if err != nil {
		return d, err
	}
	for services.Backlog(subscription(name)) > 0 {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-p.done:
			if left := services.Backlog(subscription(name)); left > 0 {
				return d, errors.Join(p.err, fmt.Errorf("it ended with %d messages unacked", left))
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
	ctx, name := context.Background(), subscription("bare")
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
			if err := client.Acknowledge(ctx, &pubsubpb.AcknowledgeRequest{Subscription: name, AckIds: ids}); err != nil {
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
