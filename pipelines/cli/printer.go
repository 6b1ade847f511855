package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/report"
)

// printer takes a command's report, which with --json is one line of JSON whatever happens.
type printer struct {
	to         io.Writer
	asJSON     bool
	hasPrinted bool
}

func (p *printer) Write(text []byte) (int, error) {
	p.hasPrinted = true
	return p.to.Write(text)
}

func (p *printer) print(r fmt.Stringer) error { return report.Write(p, r, p.asJSON) }

// runWithPrinter gives a command the flag --json, and makes run its action.
func runWithPrinter(cmd *cobra.Command, usage string, run func(out *printer, args []string) error) {
	out := new(printer)
	cmd.Flags().BoolVar(&out.asJSON, "json", false, usage)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out.to = cmd.OutOrStdout()
		err := run(out, args)
		if err != nil && out.asJSON && !out.hasPrinted {
			return errors.Join(err, out.print(report.FailureOf(err)))
		}
		return err
	}
}
