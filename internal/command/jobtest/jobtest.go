// Package jobtest runs the examples that are kept in job files, and rewrites what they expect.
package jobtest

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/spec"
)

// Options are the flags of mullion test.
type Options struct {
	// Update rewrites what each test expects to what the job gives.
	Update bool
	// Only names the aggregations to test. Nil means all.
	Only []string
}

// ErrNonePicked says that every test was skipped.
var ErrNonePicked = errors.New("no test names what --only picks; add it under a test's rows, as NAME: []")

// Run writes a verdict on each test of some job files. It goes on after a file that has mistakes.
func Run(ctx context.Context, out io.Writer, paths []string, o Options) error {
	s := suite{Options: o, out: out}
	var problems []error
	for _, path := range paths {
		problems = append(problems, s.runFile(ctx, path))
	}
	if s.failed > 0 {
		const advice = "- is expected and + is what came. If + is right, run again with --update"
		problems = append(problems, fmt.Errorf("%d of %d tests failed; %s", s.failed, s.total, advice))
	}
	err := errors.Join(problems...)
	if s.total == 0 && err == nil {
		return ErrNonePicked
	}
	return err
}

type suite struct {
	Options
	out           io.Writer
	total, failed int
}

func (s *suite) runFile(ctx context.Context, path string) error {
	j, err := job.Load(path, job.Overrides{Only: s.Only})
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
	if s.Update {
		if err := updateTests(path, j, trials); err != nil {
			return err
		}
	}
	for i, test := range j.Tests {
		s.report(fmt.Sprintf("%s:%d: %s", path, settingLine(j, "tests.%d", i), test.Name), test, trials[i])
	}
	return nil
}

func (s *suite) report(title string, test job.Test, trials []trial) {
	lines := differences(test, trials)
	verdict := "ok"
	switch {
	case len(trials) == 0:
		verdict = "skip"
	case len(lines) > 0 && s.Update:
		verdict = "updated"
	case len(lines) > 0:
		verdict = "FAIL"
		s.failed++
	}
	s.total += min(len(trials), 1)
	fmt.Fprintf(s.out, "%-4s %s\n", verdict, term.Safe(title))
	for _, line := range lines {
		fmt.Fprintln(s.out, "    ", term.Message(line))
	}
}

// settingLine returns the line of a setting or, if the file lacks it, of the one that would hold it.
func settingLine(j *job.Job, format string, args ...any) int {
	located, _ := errors.AsType[*job.Error](j.Locate(spec.Mistakes{{Path: fmt.Sprintf(format, args...)}}))
	return located.Mistakes[0].Line
}
