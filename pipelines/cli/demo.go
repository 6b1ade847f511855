package cli

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
)

//go:embed demo.yaml
var demoJob []byte

const demoQuery = `SELECT sensor, COUNT(*) AS windows, SUM(_partial) AS still_open, MAX(max_temp) AS max_temp
FROM "telemetry.sensor_averages" GROUP BY sensor ORDER BY sensor`

func demoCommand() *cobra.Command {
	var length time.Duration
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Stream made-up readings from Pub/Sub to BigQuery, on built-in stand-ins",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return demo(cmd.Context(), length) },
	}
	cmd.Flags().DurationVar(&length, "for", 8*time.Second, "how long to publish")
	return cmd
}

func demo(ctx context.Context, length time.Duration) (err error) {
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
	fmt.Fprintf(os.Stderr, "This job runs on Prism, against stand-ins for Pub/Sub and BigQuery:\n\n%s\nRows come as their windows close.\n\n", demoJob)

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	go func() {
		if err := publishReadings(ctx, services, length); err != nil {
			fail(err)
		}
	}()
	if err := runLocally(ctx, j, pipelines.Options{State: state, UntilIdle: 5 * time.Second, Table: true, Monitor: &pipelines.Monitor{}}); err != nil {
		return err
	}
	return printQuery(services)
}

// publishReadings sends three sensors' readings, a little out of order, and one that is cut off.
func publishReadings(ctx context.Context, services *emulate.Services, length time.Duration) error {
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	messages := []record.Message{{Data: []byte(`{"sensor":"attic","temper`)}}
	for end := time.Now().Add(length); time.Now().Before(end) && ctx.Err() == nil; messages = nil {
		now := <-ticker.C
		for i, sensor := range []string{"cellar", "hall", "attic"} {
			at := now.Add(-rand.N(200 * time.Millisecond)).UTC().Format(time.RFC3339Nano)
			reading := fmt.Appendf(nil, `{"timestamp":%q,"sensor":%q,"temperature":%.1f}`, at, sensor, 14+6*float64(i)+rand.NormFloat64())
			messages = append(messages, record.Message{Data: reading})
		}
		if err := services.Publish("projects/demo/topics/readings", messages); err != nil {
			return err
		}
	}
	return nil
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
