package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"reflect"
	"sync"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx"

	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/aggregate"
	_ "github.com/mullion/mullion/transforms/cloud" // For bq:// input.
	"github.com/mullion/mullion/transforms/failure"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/source"
	"github.com/mullion/mullion/transforms/spec"
)

func init() {
	beam.RegisterType(reflect.TypeFor[fleetRow]())
	register.Function1x0(printFleetRow)
	register.Function1x1(failOnReject)
}

// fleetRow is a row of any trial.
type fleetRow struct {
	WindowStart, WindowEnd time.Time
	Depot, K               string
	N, Events              int64
	// V is a number or JSON, as text.
	V *string
}

// libraryOutput takes the rows of runLibrary, whose steps all run in this process.
var libraryOutput struct {
	sync.Mutex
	*bufio.Writer
}

func printFleetRow(r fleetRow) {
	const format = `{"window_start":%q,"window_end":%q,"depot":%q,"k":%q,"n":%d,"v":%s}` + "\n"
	value := "null"
	if r.V != nil {
		value = *r.V
	}
	start := r.WindowStart.UTC().Format(time.RFC3339)
	end := r.WindowEnd.UTC().Format(time.RFC3339)
	libraryOutput.Lock()
	defer libraryOutput.Unlock()
	fmt.Fprintf(libraryOutput.Writer, format, start, end, r.Depot, r.K, r.N, value) // Flush returns any error.
}

func failOnReject(r record.Reject) error { return fmt.Errorf("an event is %s: %s", r.Cause, r.Reason) }

// runLibrary is a user's program on the public transforms. It takes its input and aggregations from a job file.
func runLibrary(runner, jobPath, state, output string) error {
	if err := flag.CommandLine.Parse([]string{"--runner", runner}); err != nil {
		return err
	}
	beam.Init()
	j, err := job.Load(jobPath, job.Overrides{})
	if err != nil {
		return err
	}
	p, s := beam.NewPipelineWithRoot()
	if err := buildLibrary(s, j, state); err != nil {
		return err
	}
	file, err := os.Create(output)
	if err != nil {
		return err
	}
	libraryOutput.Writer = bufio.NewWriter(file)
	err = failure.Cause(beamx.Run(context.Background(), p))
	return errors.Join(err, libraryOutput.Flush(), file.Close())
}

func buildLibrary(s beam.Scope, j *job.Job, state string) error {
	rowsOf := func(a spec.Aggregation) (rows, rejects beam.PCollection, err error) {
		return fromFiles(s, a, j.Input)
	}
	if j.Source().IsPubSub() {
		messages, err := source.PubSub(s, j.Input, source.StateDir(state), source.UntilIdle(briefIdle))
		if err != nil {
			return err
		}
		rowsOf = func(a spec.Aggregation) (rows, rejects beam.PCollection, err error) {
			return fromMessages(s, a, messages)
		}
	}
	for _, one := range j.Each() {
		rows, rejects, err := rowsOf(one.Aggregation)
		if err != nil {
			return err
		}
		beam.ParDo0(s, printFleetRow, rows)
		beam.ParDo0(s, failOnReject, rejects)
	}
	return nil
}

func fromFiles(s beam.Scope, a spec.Aggregation, pattern string) (rows, rejects beam.PCollection, err error) {
	result, err := aggregate.Files(s, a, pattern)
	if err != nil {
		return rows, rejects, err
	}
	rows, err = aggregate.Rows[fleetRow](s, result)
	return rows, result.Rejected(s), err
}

func fromMessages(
	s beam.Scope, a spec.Aggregation, messages beam.PCollection,
) (rows, rejects beam.PCollection, err error) {
	if a.Late == correctFor {
		return aggregate.Into[fleetRow](s, a, messages, aggregate.Revisions())
	}
	return aggregate.Into[fleetRow](s, a, messages)
}
