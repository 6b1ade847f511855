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

const demoQuery = `SELECT sensor, COUNT(*) AS windows, SUM(_partial) AS still_open, MAX(high) AS high
FROM "telemetry.extremes" GROUP BY sensor ORDER BY sensor`

func demoCommand() *cobra.Command {
	var length time.Duration
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Stream made-up readings through three kinds of window, on stand-ins for Pub/Sub and BigQuery",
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
// The sensors take turns to rest, which ends their sessions.
func publishReadings(ctx context.Context, services *emulate.Services, length time.Duration) error {
	const rest = 1200 * time.Millisecond
	sensors := []string{"cellar", "hall", "attic"}
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	messages := []record.Message{{Data: []byte(`{"sensor":"attic","temper`)}}
	start := time.Now()
	for time.Since(start) < length && ctx.Err() == nil {
		now := <-ticker.C
		resting := (int(now.Sub(start)/rest) - 1) % len(sensors)
		for i, sensor := range sensors {
			if i != resting {
				messages = append(messages, reading(sensor, 14+6*float64(i), now))
			}
		}
		if err := services.Publish("projects/demo/topics/readings", messages); err != nil {
			return err
		}
		messages = nil
	}
	return nil
}

func reading(sensor string, usual float64, now time.Time) record.Message {
	at := now.Add(-rand.N(200 * time.Millisecond)).UTC().Format(time.RFC3339Nano)
	const layout = `{"timestamp":%q,"sensor":%q,"temperature":%.1f}`
	return record.Message{Data: fmt.Appendf(nil, layout, at, sensor, usual+rand.NormFloat64())}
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
