package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/jobplans"
	"github.com/mullion/mullion/internal/lookup"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/plans"
	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/internal/schemas"
	"github.com/mullion/mullion/pipelines/job"
)

func checkCommand() *cobra.Command {
	var sample sampling
	var schema bool
	cmd := &cobra.Command{
		Use:   "check JOB...",
		Short: "Find a job's mistakes, and say what it will do",
		Long: "Check reports every mistake in each job, " +
			"with its line and a remedy. If the input is a local file, or\n" +
			"--input gives a sample, it also checks fields and types against the first events, and reads the\n" +
			"lookups' tables. It writes nothing.",
		Example: "  mullion check jobs/*.yaml\n  mullion check stream.yaml --input sample.jsonl\n" +
			"  mullion check --schema > job.schema.json",
		Args: func(cmd *cobra.Command, args []string) error {
			if schema {
				return cobra.ExactArgs(0)(cmd, args)
			}
			return cobra.MinimumNArgs(1)(cmd, args)
		},
	}
	sample.addFlags(cmd)
	cmd.Flags().BoolVar(&schema, "schema", false, "print the JSON Schema of job files, for an editor")
	runWithPrinter(cmd, "print the verdict on each job as JSON", func(out *printer, paths []string) error {
		switch {
		case schema:
			_, err := out.Write(job.Schema())
			return err
		case len(paths) > 1 && slices.Contains(sample.inputs, "-"):
			return usageError{errors.New("standard input can be read for only one job; save the sample in a file")}
		}
		verdict, err := checkJobs(cmd, paths, &sample)
		return errors.Join(err, out.print(verdict))
	})
	return cmd
}

// checkJobs goes on after a job that has mistakes.
func checkJobs(cmd *cobra.Command, paths []string, sample *sampling) (report.Check, error) {
	var verdict report.Check
	var problems []error
	for _, path := range paths {
		checked, err := checkJob(cmd, path, sample)
		checked.File = path
		checked.OK = err == nil
		checked.Failure = report.FailureOf(err)
		verdict.Jobs = append(verdict.Jobs, checked)
		if err == nil {
			continue
		}
		if _, namesFile := errors.AsType[*job.Error](err); !namesFile && len(paths) > 1 {
			err = fmt.Errorf("%s: %w", path, err)
		}
		problems = append(problems, err)
	}
	verdict.OK = len(problems) == 0
	if !verdict.OK && len(paths) > 1 {
		problems = append(problems, fmt.Errorf("%d of %d jobs did not pass", len(problems), len(paths)))
	}
	return verdict, errors.Join(problems...)
}

func checkJob(cmd *cobra.Command, path string, sample *sampling) (report.CheckedJob, error) {
	j, compiled, err := compileJob(cmd, path)
	if err != nil {
		return report.CheckedJob{}, err
	}
	if err := checkAgainstFormat(j); err != nil {
		return report.CheckedJob{}, j.Locate(err)
	}
	if len(sample.inputs) == 0 && j.Source().Kind != job.File {
		tables, err := lookup.LoadLocal(cmd.Context(), compiled)
		if err != nil {
			return report.CheckedJob{}, j.Locate(err)
		}
		return describeJob(j, compiled, tables), nil
	}
	s, err := sample.read(cmd.Context(), j, compiled)
	if err != nil {
		return report.CheckedJob{}, err
	}
	checked := describeJob(j, compiled, s.Scanner.Tables)
	for i, one := range s.Samples {
		checked.Aggregations[i].Sample = &report.Sample{Ledger: report.LedgerOf(one.Tally), Summary: one.String()}
	}
	checked.Warnings = append(sampleWarnings(s, compiled), checked.Warnings...)
	return checked, nil
}

// checkAgainstFormat finds the fields that no message of the job's schema can have.
func checkAgainstFormat(j *job.Job) error {
	if !j.Source().IsPubSub() && j.Payload == "" { // Its events come in no message.
		return nil
	}
	var found mistake.List
	for _, one := range j.Each() {
		// Each is compiled alone, since two may give one name to different lists.
		plan, err := plans.Compile(one.Aggregation, jobplans.Setting(one))
		if err != nil || plan.Format == nil {
			return err
		}
		found.Check("", plan.Named(plan.CheckFields(schemas.Survey(plan.Format, plan.Query))))
	}
	for i := range found {
		found[i].Message = strings.Replace(found[i].Message, "no event has", "no message of the schema has", 1)
	}
	return found.Err()
}

// compileJob loads a job as it is written. A sample stands in for its events, not for its input, which may be a stream.
func compileJob(cmd *cobra.Command, path string) (*job.Job, []*engine.Plan, error) {
	j, err := job.Load(path, job.Overrides{Payload: payloadFlag(cmd), Only: onlyFlag(cmd)})
	if err != nil {
		return nil, nil, err
	}
	compiled, err := jobplans.Compile(j)
	return j, compiled, err
}
