package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/command/console"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
)

func addConsoleFlag(cmd *cobra.Command, address *string) {
	cmd.Flags().StringVar(address, "console", "", "serve a live page at this loopback `ADDRESS`, such as :8080")
}

// localRunner runs a job in this process, and reports on it.
type localRunner func(context.Context, *job.Job, pipelines.Options) error

// withConsole serves the console during a run, if there is an address for it.
func withConsole(ctx context.Context, address string, j *job.Job, o pipelines.Options, run localRunner) error {
	if address == "" {
		return run(ctx, j, o)
	}
	address, err := console.LoopbackAddress(address)
	if err != nil {
		return usageError{fmt.Errorf("--console: %w", err)}
	}
	listener, err := listen("the console", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	page, err := console.Follow(j, &o, logged.latest)
	if err != nil {
		return err
	}
	stop := page.Serve(listener)
	defer stop()
	slog.Info(fmt.Sprintf("console at http://%s/", listener.Addr()))

	err = run(ctx, j, o)
	page.End(err)
	if err == nil && !j.Source().IsPubSub() { // Most runs over files are over before anyone can look.
		awaitSignal(ctx, "the run is over; the console stays until Ctrl-C")
	}
	return err
}

func awaitSignal(ctx context.Context, note string) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	slog.Info(note)
	<-ctx.Done()
}
