package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/internal/stream/subscription"
	"github.com/mullion/mullion/pipelines/job"
)

func emulateCommand() *cobra.Command {
	var options emulate.Options
	cmd := &cobra.Command{
		Use:   "emulate JOB",
		Short: "Serve stand-ins for Pub/Sub and BigQuery on loopback",
		Long: "Serve stand-ins for Pub/Sub and BigQuery, with the job's topics and subscription made.\n" +
			"Paste the printed lines into another shell, and run and publish there use them.",
		Example: `  mullion emulate job.yaml --db tables.db
  sqlite3 tables.db 'SELECT * FROM "telemetry.sensor_averages"'`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			j, err := loadJob(cmd, args[0])
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			services, err := startServices(j, options)
			if err != nil {
				return err
			}
			defer services.Close()
			for _, setting := range services.Env() {
				fmt.Fprintln(cmd.OutOrStdout(), "export", setting)
			}
			fmt.Fprintln(cmd.OutOrStdout(), "# ready")
			<-ctx.Done()
			return nil
		},
	}
	cmd.Flags().StringVar(&options.DB, "db", "", "SQLite file for BigQuery's tables (default: in memory)")
	cmd.Flags().BoolVar(&options.Lean, "lean", false,
		"serve Pub/Sub from a faster server that forgets acked messages, for long runs")
	cmd.Flags().StringArray("input", nil, "make this subscription or topic in place of the job's input")
	return cmd
}

// startServices makes a topic for a job's subscription, and a subscription for each of its topics, with the same name.
func startServices(j *job.Job, options emulate.Options) (*emulate.Services, error) {
	const ackDeadline = 10 * time.Second
	services, err := emulate.Start(options)
	if err != nil {
		return nil, err
	}
	for i, place := range append([]job.Place{j.Source(), j.Rejects()}, j.Sinks()...) {
		if !place.IsPubSub() {
			continue
		}
		name := "projects/" + place.Project + "/subscriptions/" + place.Name
		if i == 0 && place.Kind == job.Topic {
			name = subscription.For(gcp.Name{Project: place.Project, ID: place.Name}, j.Name)
		}
		topic := "projects/" + place.Project + "/topics/" + place.Name
		err = errors.Join(err, services.CreateSubscription(name, topic, ackDeadline))
	}
	if err != nil {
		services.Close()
	}
	return services, err
}
