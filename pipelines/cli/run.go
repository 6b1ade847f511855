package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
)

const (
	dataflowRunner = "dataflow"
	stateUsage     = "`DIR` of a stream's state (default .mullion/NAME beside the job file)"
)

// runFlags holds the flags of the run command that do not override the job.
type runFlags struct {
	options  pipelines.Options
	metrics  string
	console  string
	dataflow dataflowFlags
	dryRun   bool
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run JOB",
		Short: "Run a job, here or on Dataflow",
		Long: "Run a job. Rows go to its outputs; " +
			"progress and a summary that accounts for every event go to standard error.",
		Example: `  mullion run job.yaml
  mullion run job.yaml --input 'logs/*.jsonl.gz' --output rows.csv
  mullion run shop.yaml --only visits --input 'archive/*.avro'
  mullion run job.yaml --input 'archive/*.avro' --from 2026-12-01 --to 2027-01-01
  mullion run job.yaml --runner direct     # from cron: read what is waiting, write, exit
  mullion run job.yaml --runner dataflow --dry-run`,
		Args: cobra.ExactArgs(1),
	}
	f := new(runFlags)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.options.Runner, "runner", pipelines.Prism, "prism, direct or dataflow")
	addOverrideFlags(cmd)
	flags.StringVar(&f.options.State, "state", "", stateUsage)
	flags.DurationVar(&f.options.UntilIdle, "until-idle", 0,
		"stop a stream after this long with no message (default: never or, on direct, once the backlog is read)")
	flags.StringVar(&f.metrics, "metrics", "",
		"serve /metrics and /healthz at this address; :9090 means 127.0.0.1:9090")
	addConsoleFlag(cmd, &f.console)
	flags.Var(&logging, "log-format", "text or json (default: json for an endless stream with no terminal)")
	runWithPrinter(cmd,
		"print the summary as JSON; it is the last line of standard error if rows go to standard output",
		func(out *printer, args []string) error { return f.run(cmd, args[0], out) })
	f.dataflow.addTarget(cmd)
	f.dataflow.addStaging(cmd)
	f.dataflow.addWorkers(cmd)
	flags.BoolVar(&f.dryRun, "dry-run", false, "Dataflow: show the steps, settings, SQL and roles, and send nothing")
	flags.BoolVar(&f.dataflow.launch.KeepSteps, "keep-steps", false,
		"Dataflow: have an update delete no earlier definition, if Dataflow has refused that")
	return cmd
}

func checkRunner(runner string) error {
	if !slices.Contains([]string{pipelines.Prism, pipelines.Direct, dataflowRunner}, runner) {
		return usageError{fmt.Errorf("there is no runner %q; choose prism, direct or dataflow", runner)}
	}
	return nil
}

func (f *runFlags) check() error {
	if err := checkRunner(f.options.Runner); err != nil {
		return err
	}
	switch {
	case f.dryRun && f.options.Runner != dataflowRunner:
		return usageError{errors.New("--dry-run goes with --runner dataflow; " +
			"to try a local job without running it, use mullion check")}
	case f.console != "" && f.options.Runner == dataflowRunner:
		return usageError{errors.New("--console is for the local runners; for Dataflow, use mullion status")}
	case f.options.UntilIdle < 0:
		return usageError{errors.New("--until-idle must not be negative")}
	}
	return nil
}

func (f *runFlags) run(cmd *cobra.Command, path string, out *printer) error {
	if err := f.check(); err != nil {
		return err
	}
	j, err := loadJob(cmd, path)
	if err != nil {
		return err
	}
	if f.options.Runner == dataflowRunner {
		return f.dataflow.submit(cmd, j, f.dryRun, out)
	}
	if logging == "" && f.isService(j) {
		useLogFormat(jsonLog)
	}
	if writesToStdout(j) {
		out.to = os.Stderr
	}
	o := f.options
	o.State = cmp.Or(o.State, pipelines.DefaultState(path, j.Name))
	o.Table = term.Is(os.Stdout)
	o.Monitor = &pipelines.Monitor{}
	if f.metrics != "" {
		stop, err := serveMetrics(f.metrics, newReporter(j, o.Monitor))
		if err != nil {
			return err
		}
		defer stop()
	}
	run := runLocally
	if out.asJSON {
		run = out.runLocally
	}
	return withConsole(cmd.Context(), f.console, j, o, run)
}

// isService reports whether the run has no end and nobody watching. What cron and scripts start does end.
func (f *runFlags) isService(j *job.Job) bool {
	isEndless := j.Source().IsPubSub() && f.options.Runner == pipelines.Prism && f.options.UntilIdle == 0
	return isEndless && !term.Is(os.Stderr)
}

func writesToStdout(j *job.Job) bool {
	return slices.ContainsFunc(append(j.Sinks(), j.Rejects()), func(p job.Place) bool { return p.Kind == job.Standard })
}
