package cli

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
)

//go:embed demo.yaml
var demoJob []byte

const demoQuery = `SELECT sensor, COUNT(*) AS windows, SUM(_partial) AS still_open, MAX(high) AS high
FROM "telemetry.extremes" GROUP BY sensor ORDER BY sensor`

func demoCommand() *cobra.Command {
	var length time.Duration
	var consoleAddress string
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "Stream made-up readings through three kinds of window, on stand-ins for Pub/Sub and BigQuery",
		Example: "  mullion demo\n  mullion demo --console :8080    # watch it in a browser; Ctrl-C stops it",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().DurationVar(&length, "for", 8*time.Second, "how long to publish; with --console, an hour unless given")
	addConsoleFlag(cmd, &consoleAddress)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if consoleAddress != "" && !cmd.Flags().Changed("for") {
			length = time.Hour
		}
		return demo(cmd.Context(), length, consoleAddress)
	}
	return cmd
}

func demo(ctx context.Context, length time.Duration, consoleAddress string) (err error) {
	j, err := job.Parse("demo.yaml", demoJob, job.Overrides{})
	if err != nil {
		return err
	}
	services, err := startServices(j, emulate.Options{})
	if err != nil {
		return err
	}
	defer services.Close()
	for _, setting := range services.Env() {
		name, value, _ := strings.Cut(setting, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	state, stateErr := os.MkdirTemp("", "mullion-demo-")
	if err = errors.Join(err, stateErr); err != nil {
		return err
	}
	defer os.RemoveAll(state)
	const intro = "This job runs on Prism, against stand-ins for Pub/Sub and BigQuery:\n\n%s\n" +
		"Rows come as their windows close.\n\n"
	fmt.Fprintf(os.Stderr, intro, demoJob)

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		if err := publishReadings(ctx, services, length); err != nil {
			fail(err)
		}
	}()
	o := pipelines.Options{State: state, UntilIdle: 5 * time.Second, Table: true, Monitor: &pipelines.Monitor{}}
	if consoleAddress != "" {
		o.Stdout = io.Discard // Rows would soon scroll the console's address away.
	}
	if err := withConsole(ctx, consoleAddress, j, o, runLocally); err != nil {
		return err
	}
	return printQuery(services)
}

func printQuery(services *emulate.Services) error {
	columns, rows, err := services.Query(demoQuery)
	if err != nil {
		return err
	}
	fmt.Printf("\nAnd from the BigQuery view:\n%s\n\n", demoQuery)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(columns, "\t"))
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", row[0], row[1], row[2], row[3])
	}
	return table.Flush()
}
