package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
)

var errOnlyOnStream = errors.New("--only is for files and backfills: a stream acks each message once for all of " +
	"its aggregations, so the others would never see those events; give --input FILES, or run the whole job")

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
