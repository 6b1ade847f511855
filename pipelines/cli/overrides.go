package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/pipelines/job"
)

var errOnlyOnStream = errors.New("--only is for files and backfills: a stream acks each message once for all of " +
	"its aggregations, so the others would never see those events; give --input FILES, or run the whole job")

func addOverrideFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArray("input", nil, "read this in place of the job's input (repeatable for files and tables)")
	addPayloadFlag(cmd)
	flags.StringArray("output", nil,
		"write here in place of every output; {name} is an aggregation's name (repeatable)")
	flags.String("rejected", "", "put rejected events here")
	addOnlyFlag(cmd)
	flags.String("from", "",
		"over files, write only the windows that start at this `TIME` or later, such as 2026-12-01")
	flags.String("to", "", "over files, write only the windows that end by this `TIME`, such as 2027-01-01")
	flags.Bool("replace", false,
		"over files, allow lowering or withdrawing a view's rows, and replacing a stream's file")
}

// loadJob reads a job file, with whichever flags the command has of those that override it.
func loadJob(cmd *cobra.Command, path string) (*job.Job, error) {
	return loadWith(overrides(cmd), path)
}

func overrides(cmd *cobra.Command) (o job.Overrides) {
	inputs, _ := cmd.Flags().GetStringArray("input") // A flag that the command lacks overrides nothing.
	if len(inputs) > 0 {
		o.Input, o.MoreInputs = inputs[0], inputs[1:]
	}
	o.Output, _ = cmd.Flags().GetStringArray("output")
	o.Rejected, _ = cmd.Flags().GetString("rejected")
	o.Payload = payloadFlag(cmd)
	o.Only = onlyFlag(cmd)
	o.Backfill.From, _ = cmd.Flags().GetString("from")
	o.Backfill.To, _ = cmd.Flags().GetString("to")
	o.Backfill.Replace, _ = cmd.Flags().GetBool("replace")
	return o
}

func loadWith(o job.Overrides, path string) (*job.Job, error) {
	j, err := job.Load(path, o)
	if err != nil {
		return nil, usageError{err}
	}
	if len(o.Only) > 0 && j.Source().IsPubSub() {
		return nil, usageError{errOnlyOnStream}
	}
	return j, nil
}

func addPayloadFlag(cmd *cobra.Command) {
	cmd.Flags().String("payload", "", "each message is inside this `FIELD`, as in an archive or a file of rejects")
}

// payloadFlag returns nil unless the flag was given.
func payloadFlag(cmd *cobra.Command) *string {
	if !cmd.Flags().Changed("payload") {
		return nil
	}
	return new(cmd.Flags().Lookup("payload").Value.String())
}

func addOnlyFlag(cmd *cobra.Command) {
	cmd.Flags().StringArray("only", nil, "only the aggregation `NAME` (repeatable, or with commas)")
}

// onlyFlag returns nil unless the flag was given. An empty name is kept, to be refused.
func onlyFlag(cmd *cobra.Command) (names []string) {
	lists, _ := cmd.Flags().GetStringArray("only") // A command that lacks the flag takes all.
	if len(lists) == 0 && cmd.Flags().Changed("only") {
		return []string{""}
	}
	for _, list := range lists {
		for name := range strings.SplitSeq(list, ",") {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}
