package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/spec"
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
			run := testRun{out: cmd.OutOrStdout(), update: update, only: onlyFlag(cmd)}
			var problems []error
			for _, path := range paths {
				problems = append(problems, run.file(cmd.Context(), path))
			}
			if run.failed > 0 {
				const advice = "- is expected and + is what came. If + is right, run again with --update"
				problems = append(problems, fmt.Errorf("%d of %d tests failed; %s", run.failed, run.total, advice))
			}
			if run.total == 0 && errors.Join(problems...) == nil {
				return usageError{errors.New("no test names what --only picks; " +
					"add it under a test's rows, as NAME: []")}
			}
			return errors.Join(problems...)
		},
	}
	cmd.Flags().BoolVar(&update, "update", false, "rewrite each test's rows and rejected to what the job gives")
	addOnlyFlag(cmd)
	return cmd
}

type testRun struct {
	out           io.Writer
	update        bool
	only          []string
	total, failed int
}

func (r *testRun) file(ctx context.Context, path string) error {
	j, err := job.Load(path, job.Overrides{Only: r.only})
	if err != nil {
		return err
	}
	trials, err := testTrials(j)
	if err != nil {
		return j.Locate(err)
	}
	for i, test := range j.Tests {
		for n := range trials[i] {
			t := &trials[i][n]
			t.outcome, err = pipelines.Try(ctx, t.job, t.arrivals, t.tables...)
			if err != nil {
				return fmt.Errorf("%s:%d: test %q: %w", path, settingLine(j, "tests.%d", i), test.Name, err)
			}
		}
	}
	if r.update {
		if err := updateTests(path, j, trials); err != nil {
			return err
		}
	}
	for i, test := range j.Tests {
		r.report(fmt.Sprintf("%s:%d: %s", path, settingLine(j, "tests.%d", i), test.Name), test, trials[i])
	}
	return nil
}

func (r *testRun) report(title string, test job.Test, trials []trial) {
	lines := differences(test, trials)
	verdict := "ok"
	switch {
	case len(trials) == 0:
		verdict = "skip"
	case len(lines) > 0 && r.update:
		verdict = "updated"
	case len(lines) > 0:
		verdict = "FAIL"
		r.failed++
	}
	r.total += min(len(trials), 1)
	fmt.Fprintf(r.out, "%-4s %s\n", verdict, term.Safe(title))
	for _, line := range lines {
		fmt.Fprintln(r.out, "    ", term.Message(line))
	}
}

// settingLine returns the line of a setting or, if the file lacks it, of the one that would hold it.
func settingLine(j *job.Job, format string, args ...any) int {
	located, _ := errors.AsType[*job.Error](j.Locate(spec.Mistakes{{Path: fmt.Sprintf(format, args...)}}))
	return located.Mistakes[0].Line
}
