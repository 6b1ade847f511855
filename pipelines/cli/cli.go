// Package cli is the mullion command. A program that registers its own
// combiners and then calls Main is a mullion that knows them, on every runner.
package cli

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/anyuid"
	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/pipelines/dataflow"
	"github.com/mullion/mullion/pipelines/job"
)

func init() { anyuid.Restore() }

// version is set when a release is built.
var version string

// The exit codes. Only the status of a local job has the last two.
const (
	exitFailure    = 1
	exitWrongCall  = 2
	exitNotRunning = 3
	exitUnhealthy  = 4
)

// saidError is one that the command has already told of, so that only its exit code is left.
type saidError struct {
	error
	code int
}

// usageError is a wrong call.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func exitCode(err error) int {
	_, isWrongCall := errors.AsType[usageError](err)
	_, isWrongJob := errors.AsType[*job.Error](err)
	if isWrongCall || isWrongJob {
		return exitWrongCall
	}
	return exitFailure
}

// Main runs the command line, and exits.
func Main() {
	args := os.Args[1:]
	if slices.Contains(args, "--worker=true") { // Beam's container started this process as a worker.
		flag.Parse()
		beam.Init()
	}
	if launch, ok := dataflow.FromLauncher(args); ok {
		args = launch
	}
	os.Exit(execute(args))
}

func execute(args []string) (code int) {
	defer func() {
		if debugging() {
			return
		}
		if cause := recover(); cause != nil {
			sayError(fmt.Errorf("internal error: %.300v; set MULLION_DEBUG=1 to see where", cause))
			code = exitFailure
		}
	}()
	beam.Init()
	useLogFormat("")
	root := rootCommand()
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if said, isSaid := errors.AsType[saidError](err); isSaid {
		return said.code
	}
	if !started {
		const usage = "%s\nUsage: %s\nSee %s --help"
		err = usageError{fmt.Errorf(usage, strings.TrimSpace(err.Error()), cmd.UseLine(), cmd.CommandPath())}
		if asJSON, _ := cmd.Flags().GetBool("json"); asJSON { // A command that lacks the flag prints none.
			_ = report.Write(os.Stdout, report.FailureOf(err), true) // The error is said next in any case.
		}
	}
	sayError(err)
	return exitCode(err)
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "mullion",
		Short: "Turn event streams into windowed aggregates",
		Long: "Mullion turns events from Pub/Sub or files into windowed aggregates in BigQuery or files,\n" +
			"on your own machine or on Dataflow.",
		Example: `  mullion demo                        see it work, on built-in services
  mullion init events.csv > job.yaml  draft a job from your own file
  mullion run job.yaml                run it`,
		Version:       currentVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(demoCommand(), initCommand(), checkCommand(), runCommand(), statusCommand())
	root.AddCommand(compareCommand(), testCommand(), emulateCommand(), publishCommand())
	root.AddCommand(dataflowCommands()...)
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "mullion", root.Version) },
	})
	return root
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
