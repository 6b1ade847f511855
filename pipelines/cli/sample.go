package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/command/compare"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/localio/files"
	"github.com/mullion/mullion/internal/lookup"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/schemas/registry"
	"github.com/mullion/mullion/pipelines/job"
)

// sampling holds the flags that check and compare share.
type sampling struct {
	inputs []string
	limit  uint32
}

func (o *sampling) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&o.inputs, "input", nil,
		"read the events from `SAMPLE`: a path, a glob, a gs:// pattern, a bq:// table or - (repeatable)")
	addPayloadFlag(cmd)
	cmd.Flags().Uint32Var(&o.limit, "events", compare.DefaultLimit,
		"stop after about `N` events; one above 1 kB counts as several")
	addOnlyFlag(cmd)
}

// read returns the samples, or the mistakes that they show:
// a bad table, a field that no event has, or faults that spoil most events.
func (o *sampling) read(ctx context.Context, j *job.Job, compiled []*engine.Plan) (*compare.Sampler, error) {
	inputs := o.inputs
	if len(inputs) == 0 {
		inputs = j.Inputs()
	}
	for _, input := range inputs {
		if place, err := job.ParsePlace(input); err != nil || place.IsPubSub() {
			return nil, usageError{fmt.Errorf("a sample cannot be read from %s; "+
				"save some events in a file, and give it as --input", input)}
		}
	}
	s, err := compare.NewSampler(compiled, max(int(o.limit), 1))
	if err != nil {
		return nil, err
	}
	s.Scanner.Tables, err = lookup.Load(ctx, compiled, nil)
	if err != nil {
		return nil, j.Locate(err)
	}
	query := compiled[0].FileQuery()
	s.Scanner.Decoders.Fetch = registry.Fetcher(ctx)
	s.Scanner.LookAhead(files.Lookahead(ctx, query))
	err = files.Each(ctx, inputs, query, s.Read)
	if err != nil && !errors.Is(err, compare.ErrFull) {
		return nil, err
	}
	var found mistake.List
	for i, plan := range compiled {
		found.Check("", plan.Named(mistakesInSample(plan, s.Samples[i], s.Survey())))
	}
	return s, j.Locate(found.Err())
}

func mistakesInSample(plan *engine.Plan, s *compare.Sample, survey read.Survey) error {
	var found mistake.List
	found.Check("", plan.CheckFields(survey))
	missing := len(found) > 0
	for _, fault := range s.Faults {
		// A missing time field is reported already, and would be the fault of every event.
		path := plan.Blame(fault.First.Reason)
		if 2*s.Tally.Malformed > s.Tally.Read() && (!missing || path != "input") {
			found.Add(path, "%s", describeFault(s, fault))
		}
	}
	return found.Err()
}

func describeFault(s *compare.Sample, f compare.Fault) string {
	return fmt.Sprintf("%d of %d events would be rejected, the first at %s: %s",
		f.Count, s.Tally.Read(), f.First.Origin, f.First.Reason)
}

// sampleWarnings returns what the sample shows to be odd, but no mistake.
func sampleWarnings(s *compare.Sampler, compiled []*engine.Plan) []string {
	var faults, others findings
	survey := s.Survey()
	for i, sample := range s.Samples {
		for _, fault := range sample.Faults {
			faults.add(describeFault(sample, fault), sample.Aggregation())
		}
		for _, warning := range compiled[i].HiddenFields(survey) {
			others.add(warning, sample.Aggregation())
		}
		if sample.Tally.Read() == 0 {
			others.add("with no events, fields and types could not be checked.", sample.Aggregation())
		} else if sample.Tally.Counted == 0 {
			others.add("where keeps no event of the sample; "+
				"check its values and their letter case.", sample.Aggregation())
		}
	}
	all := len(s.Samples)
	return slices.Concat(faults.texts(all), survey.Warnings(), others.texts(all))
}

// findings holds each text once, with the aggregations that it is true of.
type findings []finding

type finding struct {
	text         string
	aggregations []string
}

func (f *findings) add(text, aggregation string) {
	i := slices.IndexFunc(*f, func(other finding) bool { return other.text == text })
	if i < 0 {
		i = len(*f)
		*f = append(*f, finding{text: text})
	}
	(*f)[i].aggregations = append((*f)[i].aggregations, aggregation)
}

// texts names the aggregations of each finding, unless it is true of all.
func (f *findings) texts(all int) (texts []string) {
	for _, one := range *f {
		text := one.text
		if len(one.aggregations) < all {
			text = fmt.Sprintf("for %s, %s", english.WordSeries(one.aggregations, "and"), text)
		}
		texts = append(texts, text)
	}
	return texts
}
