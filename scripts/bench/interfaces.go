package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/fake/emulate"
)

// route is one way for a user to get a trial's rows.
type route struct {
	isLibrary, isStream bool
	runner              string
}

// routes are the columns of the table.
var routes = []route{
	{false, false, "direct"}, {false, false, "prism"}, {false, true, "direct"}, {false, true, "prism"},
	{true, false, "direct"}, {true, false, "prism"}, {true, true, "direct"}, {true, true, "prism"},
}

func (r route) String() string {
	words := []string{"Job", "file", r.runner}
	if r.isLibrary {
		words[0] = "Library"
	}
	if r.isStream {
		words[1] = "Pub/Sub"
	}
	return strings.Join(words, ", ")
}

const (
	// fewEvents is the small size.
	fewEvents = 1000
	// briefIdle is the silence that ends a stream here. If one ends too soon, its unacked messages fail the benchmark.
	briefIdle = 200 * time.Millisecond
)

// costs holds a trial's medians by the names of its routes.
type costs map[string]sample

// interfaces runs each trial by every route, on -events and on a few.
func interfaces() error {
	trials := slices.DeleteFunc(fleetTrials(), func(t trial) bool { return !wanted(t.name) })
	if len(trials) == 0 {
		return nil
	}
	if err := writeFleetFiles(); err != nil {
		return err
	}
	const caption = "Milliseconds of CPU / of wall time, for the whole process on %s events, median of %d. " +
		"A stream's wall time includes the %s of silence that ends it. In each row, every route gave the same rows."
	headings := []string{"Feature"}
	for _, r := range routes {
		headings = append(headings, r.String())
	}
	table(fmt.Sprintf(caption, count(*events), *runs, briefIdle), headings...)

	var onFew []costs
	for _, t := range trials {
		large, err := t.measure(*events)
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		printCosts(t.name, large)
		if *events <= fewEvents {
			continue
		}
		small, err := t.measure(fewEvents)
		if err != nil {
			return fmt.Errorf("%s, on %s events: %w", t.name, count(fewEvents), err)
		}
		onFew = append(onFew, small)
	}
	if len(onFew) > 0 {
		printCosts(count(fewEvents)+" events: median", overTrials(onFew, 0.5))
		printCosts(count(fewEvents)+" events: most", overTrials(onFew, 1))
	}
	return nil
}

func printCosts(label string, byRoute costs) {
	cells := []string{label}
	for _, r := range routes {
		cell := "–"
		if s, found := byRoute[r.String()]; found {
			cell = fmt.Sprintf("%.0f / %.0f", 1000*s.cpu, 1000*s.seconds)
		}
		cells = append(cells, cell)
	}
	row(cells...)
}

// overTrials returns a quantile of each route's costs.
func overTrials(all []costs, q float64) costs {
	samples := map[string][]sample{}
	for _, byRoute := range all {
		for name, s := range byRoute {
			samples[name] = append(samples[name], s)
		}
	}
	return quantiles(samples, q)
}

// measure fails unless all of a trial's routes give the same rows.
func (t trial) measure(events int) (costs, error) {
	tables, err := startServices()
	if err != nil {
		return nil, err
	}
	defer tables.Close()
	supplied, err := t.origin.supply(events, tables, t.aggregations[0].Format)
	if err != nil {
		return nil, err
	}
	var contenders []contender
	for i, r := range routes {
		if t.origin.has(r) {
			folder := filepath.Join(scratch, fmt.Sprint("route-", i))
			contenders = append(contenders, attempt{t, r, supplied, folder}.contender(tables))
		}
	}
	medians, err := race(contenders...)
	if err != nil {
		return nil, err
	}
	return medians, checkAgreement(contenders)
}

func checkAgreement(contenders []contender) error {
	columns := workload{job: perVan(""), hasRevisions: true}
	want, err := columns.readRows(contenders[0])
	if err != nil {
		return err
	}
	for _, c := range contenders[1:] {
		if err := columns.checkRows(c, want); err != nil {
			return err
		}
	}
	return nil
}

// attempt is a trial by one route. Its folder holds the job file, the state and the rows.
type attempt struct {
	trial
	route    route
	supplied supply
	folder   string
}

func (a attempt) jobPath() string { return filepath.Join(a.folder, "job.yaml") }

// outputs is a pattern, since each aggregation of a job has a file.
func (a attempt) outputs() string { return filepath.Join(a.folder, "rows-*.jsonl") }

func outputOf(pattern, name string) string {
	return filepath.Join(filepath.Dir(pattern), strings.Replace(filepath.Base(pattern), "*", name, 1))
}

func (a attempt) contender(tables *emulate.Services) contender {
	run := func() (sample, error) {
		if err := errors.Join(os.RemoveAll(a.folder), os.Mkdir(a.folder, 0o750)); err != nil {
			return sample{}, err
		}
		if a.route.isStream {
			return a.readMessages()
		}
		return a.readBounded(tables)
	}
	return contender{name: a.route.String(), output: a.outputs(), run: run}
}

func (a attempt) readBounded(tables *emulate.Services) (sample, error) {
	if err := a.writeJob(a.jobPath(), a.supplied.bounded, a.outputs()); err != nil {
		return sample{}, err
	}
	command := a.command()
	command.Env = append(os.Environ(), tables.Env()...)
	s, err := timed(command)
	return s, errors.Join(err, noRejects(a.name))
}

// readMessages returns the sum of a run for each backlog.
func (a attempt) readMessages() (total sample, err error) {
	const name = "fleet"
	if err := a.writeJob(a.jobPath(), subscription(name), a.outputs()); err != nil {
		return total, err
	}
	services, err := startServices()
	if err != nil {
		return total, err
	}
	defer services.Close()
	if a.origin.hasStragglers { // A second run first waits out the deadline, for messages that may be in transit.
		if err := services.CreateSubscription(subscription(name), topic, time.Second); err != nil {
			return total, err
		}
	}
	for _, backlog := range a.supplied.backlogs {
		d, err := drainFrom(services, name, a.command(), backlog)
		if err != nil {
			return total, err
		}
		total.cpu += d.cpu
		total.seconds += d.seconds
	}
	return total, noRejects(a.name)
}

func (a attempt) command() *exec.Cmd {
	state := filepath.Join(a.folder, "state")
	if a.route.isLibrary {
		return itself("run-library", a.route.runner, a.jobPath(), state, outputOf(a.outputs(), "library"))
	}
	command := exec.Command(*mullion, "run", a.jobPath(), "--runner", a.route.runner)
	if a.route.isStream {
		command.Args = append(command.Args, "--state", state, "--until-idle", briefIdle.String())
	}
	return command
}
