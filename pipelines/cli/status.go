package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/internal/statusfile"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/dataflow"
	"github.com/mullion/mullion/pipelines/job"
)

type statusFlags struct {
	runner, state string
	dataflow      dataflowFlags
	wait, replace bool
}

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status JOB",
		Short: "Show a job's state, health and counts, here or on Dataflow",
		Long: "Status asks Dataflow if the job file has dataflow.project, or one of Dataflow's flags is given.\n" +
			"Otherwise, or with --state or --runner prism, it reads the job's state folder, and disturbs nothing.\n\n" +
			"For a local job it exits with 0 if that is running and healthy, 1 if it failed or was killed,\n" +
			"3 if it is not running, and 4 if it has been held up for 30 s.",
		Example: "  mullion status job.yaml\n  mullion status job.yaml --state /var/lib/mullion --json\n" +
			"  mullion status job.yaml --wait",
		Args: cobra.ExactArgs(1),
	}
	f := new(statusFlags)
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.runner, "runner", "", "where the job runs: prism or direct for this machine, or dataflow")
	flags.StringVar(&f.state, "state", "", stateUsage)
	runWithPrinter(cmd, "print the status as JSON",
		func(out *printer, args []string) error { return f.run(cmd, args[0], out) })
	f.dataflow.addLifeFlags(cmd)
	flags.BoolVar(&f.wait, "wait", false,
		"Dataflow: wait for a backfill or a drain to end, and record that in BigQuery")
	flags.BoolVar(&f.replace, "replace", false, "Dataflow: with --wait, let a backfill lower or withdraw a view's rows")
	return cmd
}

func (f *statusFlags) run(cmd *cobra.Command, path string, out *printer) error {
	if err := checkRunner(cmp.Or(f.runner, pipelines.Prism)); err != nil {
		return err
	}
	dataflowOnly := []string{"project", "region", "job-name", "dataflow-endpoint", "wait"}
	asksDataflow := f.runner == dataflowRunner || slices.ContainsFunc(dataflowOnly, cmd.Flags().Changed)
	asksLocal := f.state != "" || f.runner != "" && f.runner != dataflowRunner
	switch {
	case f.replace && !f.wait:
		return usageError{errors.New("--replace goes with --wait, which commits a backfill")}
	case asksDataflow && asksLocal:
		return usageError{errors.New("--state and the local runners do not go with Dataflow's flags; give one kind")}
	}
	if f.state != "" {
		// A shell may lack the variables that a service has, and the job file may be in mid-edit.
		s, err := statusfile.Read(f.state)
		if err == nil && s.Job != "" {
			return printStatus(s, out)
		}
	}
	j, err := loadLaunched(cmd, path)
	if err != nil {
		return err
	}
	dir := cmp.Or(f.state, pipelines.DefaultState(path, j.Name))
	if asksLocal || !asksDataflow && j.Dataflow.Project == "" {
		return printLocalStatus(j, dir, out)
	}
	if !asksDataflow {
		mentionLocalRun(dir)
	}
	j.Backfill.Replace = f.replace
	return f.dataflow.with(cmd, j, func(l dataflow.Launch) error {
		l.JSON = out.asJSON
		return l.Status(cmd.Context(), out, f.wait)
	})
}

func mentionLocalRun(dir string) {
	local, err := statusfile.Read(dir)
	if err == nil && local.State != report.NeverRun {
		slog.Info(fmt.Sprintf("asking Dataflow; for the local run in %s, add --runner prism", dir))
	}
}

func printLocalStatus(j *job.Job, dir string, out *printer) error {
	s, err := statusfile.Read(dir)
	if err != nil {
		return err
	}
	s.Job = cmp.Or(s.Job, j.Name)
	s.Kind = report.KindOf(j.Source().IsPubSub() || s.State != report.NeverRun)
	return printStatus(s, out)
}

func printStatus(s report.Status, out *printer) error {
	if err := out.print(s); err != nil {
		return err
	}
	if s.Healthy {
		return nil
	}
	return saidError{fmt.Errorf("the job is %s", s.State), exitCodeOf(s.State)}
}

// exitCodeOf is for a job that is not healthy.
func exitCodeOf(state report.State) int {
	switch state {
	case report.Starting, report.Running:
		return exitUnhealthy
	case report.Failed, report.Killed:
		return exitFailure
	}
	return exitNotRunning
}

// keepStatusFile keeps a stream's report fresh for the status command, until end is given the last one.
func keepStatusFile(dir string, reports reporter) (end func(report.Run)) {
	if !reports.job.Source().IsPubSub() { // A backfill may run beside the stream whose folder this is.
		return func(report.Run) {}
	}
	file := statusfile.NewWriter(dir)
	hasWarned := false
	stop := repeat(0, func() time.Duration {
		run := reports.now()
		err := file.Write(run)
		if run.State == report.Starting { // The folder may be yet to come, and the run reports any fault of it.
			return whileStarting
		}
		if err != nil && !hasWarned {
			hasWarned = true
			slog.Warn("cannot keep the report that mullion status reads", "cause", err)
		}
		return 2 * time.Second
	})
	return func(last report.Run) {
		stop()
		_ = file.Write(last) // On a full disk the run has its own error to give.
		_ = file.Close()     // The process is ending.
	}
}
