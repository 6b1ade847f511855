package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/command/jobtest"
)

func testCommand() *cobra.Command {
	var update bool
	cmd := &cobra.Command{
		Use:   "test JOB...",
		Short: "Run the examples kept with a job",
		Long: "Test runs each of a job's tests through its streaming pipeline, with no services, and compares\n" +
			"the rows and rejected events with those that the test expects. It touches neither the job's input\n" +
			"nor its output.",
		Example: "  mullion test job.yaml\n  mullion test jobs/*.yaml\n  mullion test job.yaml --update",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			o := jobtest.Options{Update: update, Only: onlyFlag(cmd)}
			err := jobtest.Run(cmd.Context(), cmd.OutOrStdout(), paths, o)
			if errors.Is(err, jobtest.ErrNonePicked) {
				return usageError{err}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&update, "update", false, "rewrite each test's rows and rejected to what the job gives")
	addOnlyFlag(cmd)
	return cmd
}
