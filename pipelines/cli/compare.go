package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/command/compare"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

func compareCommand() *cobra.Command {
	var sample sampling
	var choices []string
	var page string
	cmd := &cobra.Command{
		Use:   "compare JOB",
		Short: "Show what each choice of window would cost on your events",
		Long: "Compare runs a sample through the job's window and others. For each it measures peak state, rows a\n" +
			"day, windows for each event, the delay to an answer, and the bursts that an edge cuts. It also\n" +
			"recommends a wait, taking the sample's order as that of arrival, and a session gap. Each aggregation\n" +
			"gets its own report.",
		Example: "  mullion compare job.yaml --html windows.html\n" +
			"  mullion compare stream.yaml --input sample.jsonl --window 'fixed 5m' --window 'session 30m'",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			others, err := parseWindows(choices)
			if err != nil {
				return usageError{err}
			}
			isHTML := strings.HasPrefix(strings.ToLower(filepath.Ext(page)), ".htm")
			if page != "" && !isHTML { // It could be the job, named second.
				return usageError{fmt.Errorf("--html %s would be replaced by a web page; end the name in .html", page)}
			}
			j, compiled, err := compileJob(cmd, args[0])
			if err != nil {
				return err
			}
			if err := checkTimesInSample(compiled); err != nil {
				return j.Locate(err)
			}
			s, err := sample.read(cmd.Context(), j, compiled)
			if err != nil {
				return err
			}
			reports, err := compareEach(cmd.OutOrStdout(), s.Samples, others)
			if err != nil || page == "" {
				return err
			}
			return writePage(cmd, j.Name, reports, page)
		},
	}
	sample.addFlags(cmd)
	cmd.Flags().StringArrayVar(&choices, "window", nil,
		"compare with this `WINDOW`, such as 'fixed 1d zone Europe/Berlin'; repeatable "+
			"(default: a few near the job's)")
	cmd.Flags().StringVar(&page, "html", "",
		"also write `FILE`, a page with a timeline and the curves, which needs no network")
	return cmd
}

func checkTimesInSample(compiled []*engine.Plan) error {
	var found mistake.List
	for _, plan := range compiled {
		if !plan.Spec.Time.IsInPayload() && plan.Spec.Payload == "" {
			const remedy = "a sample has no publish times or attributes; give time.field to compare windows"
			found.Check("", plan.Named(spec.Mistakes{{Path: "time", Message: remedy}}))
		}
	}
	return found.Err()
}

// compareEach prints a report for each aggregation. One that counts no event does not stop the others.
func compareEach(out io.Writer, samples []*compare.Sample, others []windows.Window) ([]*compare.Report, error) {
	var reports []*compare.Report
	for i, s := range samples {
		found, err := compare.Compare(s, others)
		var text string
		switch {
		case err == nil:
			reports = append(reports, found)
			text = found.String()
		case errors.Is(err, compare.ErrNoEvents) && len(samples) > 1:
			text = s.String() + " There is nothing to compare.\n"
		default:
			return nil, err
		}
		if s.Aggregation() != "" {
			text = report.Heading(s.Aggregation()) + "\n\n" + text
		}
		if i > 0 {
			text = "\n" + text
		}
		if _, err := io.WriteString(out, text); err != nil {
			return nil, err
		}
	}
	if len(reports) == 0 {
		return nil, compare.ErrNoEvents
	}
	return reports, nil
}

func parseWindows(texts []string) ([]windows.Window, error) {
	parsed := make([]windows.Window, len(texts))
	for i, text := range texts {
		window, err := compare.ParseWindow(text)
		if err != nil {
			return nil, fmt.Errorf("--window %q: %w\nA window is written as 'fixed 5m', 'sliding 30s every 10s', "+
				"'cumulative 1d every 1h' or 'session 30m'", text, err)
		}
		parsed[i] = window
	}
	return parsed, nil
}

func writePage(cmd *cobra.Command, job string, reports []*compare.Report, path string) error {
	var page bytes.Buffer
	if err := compare.WriteHTML(&page, job, reports...); err != nil {
		return err
	}
	if err := os.WriteFile(path, page.Bytes(), 0o666); err != nil {
		return fmt.Errorf("cannot write the page: %w", err)
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "Wrote", term.Safe(path))
	return nil
}
