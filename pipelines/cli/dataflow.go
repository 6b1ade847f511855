package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/pipelines/dataflow"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/spec"
)

// dataflowFlags holds the flags that go over a job's dataflow section.
type dataflowFlags struct {
	launch       dataflow.Launch
	settings     job.Dataflow
	labels, beam []string
}

// addTarget adds the flags that say which job, and where.
func (f *dataflowFlags) addTarget(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.settings.Project, "project", "", "Dataflow: the project that runs the job")
	flags.StringVar(&f.settings.Region, "region", "", "Dataflow: the job's region")
	flags.StringVar(&f.launch.Name, "job-name", "", "Dataflow: the job's name there (default: the job's own)")
	flags.StringVar(&f.launch.Endpoint, "dataflow-endpoint", "", "Dataflow: the API's `URL`, if it is not Google's")
}

// addStaging adds the flags that say what workers run, and where it is put.
func (f *dataflowFlags) addStaging(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.settings.Staging, "staging", "",
		"Dataflow: a gs:// folder for the worker binary and the graph")
	cmd.Flags().StringVar(&f.launch.WorkerBinary, "worker-binary", "",
		"Dataflow: this program built for linux/amd64 (default: itself)")
}

func (f *dataflowFlags) addWorkers(cmd *cobra.Command) {
	flags, s := cmd.Flags(), &f.settings
	flags.IntVar(&s.Workers.Min, "min-workers", 0, "Dataflow: the fewest workers")
	flags.IntVar(&s.Workers.Max, "max-workers", 0, "Dataflow: the most workers")
	flags.Float64Var(&s.Workers.TargetCPU, "target-cpu", 0,
		"Dataflow: the share of CPU that a stream aims to use, from 0.1 to 0.9")
	flags.StringVar(&s.MachineType, "machine-type", "", "Dataflow: the workers' machine type")
	flags.StringVar(&s.ServiceAccount, "service-account", "", "Dataflow: the account that workers run as")
	flags.StringVar(&s.Network, "network", "", "Dataflow: the workers' VPC network")
	flags.StringVar(&s.Subnetwork, "subnetwork", "", "Dataflow: their subnetwork, as regions/R/subnetworks/S")
	flags.BoolVar(&s.PrivateIPs, "private-ips", false, "Dataflow: give workers no public address")
	flags.StringArrayVar(&f.labels, "label", nil, "Dataflow: a label, as `KEY=VALUE` (repeatable)")
	flags.StringArrayVar(&f.beam, "beam", nil, "Dataflow: any other Beam flag, as `NAME=VALUE` (repeatable)")
}

// override lays the flags over a job's settings.
func (f *dataflowFlags) override(cmd *cobra.Command, d *job.Dataflow) error {
	s := f.settings
	d.Project = cmp.Or(s.Project, d.Project)
	d.Region = cmp.Or(s.Region, d.Region)
	d.Staging = cmp.Or(s.Staging, d.Staging)
	d.Workers.Min = cmp.Or(s.Workers.Min, d.Workers.Min)
	d.Workers.Max = cmp.Or(s.Workers.Max, d.Workers.Max)
	d.Workers.TargetCPU = cmp.Or(s.Workers.TargetCPU, d.Workers.TargetCPU)
	d.MachineType = cmp.Or(s.MachineType, d.MachineType)
	d.ServiceAccount = cmp.Or(s.ServiceAccount, d.ServiceAccount)
	d.Network = cmp.Or(s.Network, d.Network)
	d.Subnetwork = cmp.Or(s.Subnetwork, d.Subnetwork)
	if cmd.Flags().Changed("private-ips") {
		d.PrivateIPs = s.PrivateIPs
	}
	return errors.Join(addPairs(&d.Labels, "--label", f.labels), addPairs(&d.Flags, "--beam", f.beam))
}

// with calls do with j's launch, which a signal interrupts. A mistake in its settings is a wrong call.
func (f *dataflowFlags) with(cmd *cobra.Command, j *job.Job, do func(dataflow.Launch) error) error {
	err := f.override(cmd, &j.Dataflow)
	if err != nil {
		return usageError{err}
	}
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process, even in a call that takes no context.
	cmd.SetContext(ctx)
	f.launch.Job = j
	f.launch.Progress = cmd.ErrOrStderr()
	if logging == jsonLog {
		f.launch.Progress = loggedLines{}
	}
	err = do(f.launch)
	if errors.As(err, new(spec.Mistakes)) {
		return usageError{err}
	}
	return err
}

func addPairs(to *map[string]string, flag string, pairs []string) error {
	all := map[string]string{}
	maps.Copy(all, *to)
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("%s %q has no value; write NAME=VALUE", flag, pair)
		}
		all[strings.TrimLeft(name, "-")] = value
	}
	*to = all
	return nil
}

// submit is what run does with --runner dataflow. With --json it reports the status of the job that it sent.
func (f *dataflowFlags) submit(cmd *cobra.Command, j *job.Job, isDryRun bool, out *printer) error {
	return f.with(cmd, j, func(l dataflow.Launch) error {
		l.JSON = out.asJSON
		if isDryRun {
			return l.DryRun(out)
		}
		err := l.Submit(cmd.Context())
		if err != nil || !out.asJSON {
			return err
		}
		return l.Status(cmd.Context(), out, false)
	})
}

// addLifeFlags adds the flags of a command that finds a job which run has started.
func (f *dataflowFlags) addLifeFlags(cmd *cobra.Command) {
	cmd.Flags().StringArray("input", nil, "in place of the job's input, as for run")
	cmd.Flags().StringArray("output", nil, "in place of the job's output, as for run (repeatable)")
	f.addTarget(cmd)
}

// loadLaunched is loadJob for such a command.
func loadLaunched(cmd *cobra.Command, path string) (*job.Job, error) {
	o := overrides(cmd)
	o.Backfill = job.Backfill{} // The file may name a stream, though the job on Dataflow is a backfill.
	return loadWith(o, path)
}

// dataflowCommands returns the commands that only a job on Dataflow has.
func dataflowCommands() []*cobra.Command {
	f := new(dataflowFlags) // Only one of the commands runs.
	command := func(use, short, example string, do func(*cobra.Command, dataflow.Launch) error) *cobra.Command {
		cmd := &cobra.Command{Use: use, Short: short, Example: example, Args: cobra.ExactArgs(1)}
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			j, err := loadLaunched(cmd, args[0])
			if err != nil {
				return err
			}
			return f.with(cmd, j, func(l dataflow.Launch) error { return do(cmd, l) })
		}
		f.addLifeFlags(cmd)
		return cmd
	}
	var folder string
	drain := command("drain JOB", "Stop a stream on Dataflow once it has written all that it has read",
		"  mullion drain job.yaml",
		func(cmd *cobra.Command, l dataflow.Launch) error { return l.Drain(cmd.Context()) })
	cancel := command("cancel JOB", "Stop a job on Dataflow at once, losing its open windows",
		"  mullion cancel job.yaml",
		func(cmd *cobra.Command, l dataflow.Launch) error { return l.Cancel(cmd.Context()) })
	template := command("template JOB", "Write the files of a Dataflow Flex Template for a job",
		"  mullion template job.yaml --dir template",
		func(_ *cobra.Command, l dataflow.Launch) error { return l.WriteTemplate(folder) })
	f.addStaging(template)
	template.Flags().StringVar(&folder, "dir", "template", "the folder to write")
	return []*cobra.Command{drain, cancel, template}
}
