package draft

import (
	"errors"
	"fmt"
	"slices"
)

// Job is a drafted job file.
type Job struct {
	Text string
	// Guesses are the choices that the sample left open, and that change the rows if they are wrong.
	Guesses []string
}

// choices is all that a draft says.
type choices struct {
	*view
	level    *level
	input    string
	columns  []string
	envelope envelope
	schema   decimalSchema
	// unnestIsGuess says that other events could be meant. otherLists holds the levels just inside the chosen one.
	unnestIsGuess bool
	otherLists    []*level
	// nullFields are those that have the view's nulls.
	nullFields []*field
	// times and keys have the chosen one first.
	times          []*timeField
	keys, measured []*field
}

// Draft writes a job that reads input, which is where the sample came from.
func (s *Sample) Draft(input string) (Job, error) {
	c := choices{input: input, columns: s.columns, envelope: findEnvelope(&s.outline)}
	if s.Payload != nil {
		c.envelope = envelope{payload: *s.Payload, what: "an envelope"}
	}
	events := s
	if c.envelope.payload != "" {
		var err error
		events, err = s.open(c.envelope.payload)
		if err != nil {
			return Job{}, err
		}
	}
	c.schema = events.schema
	levels := events.levels()
	c.chooseEvents(levels)
	c.times = rankTimes(c.view, c.fields)
	if len(c.times) == 0 {
		return Job{}, c.explainNoTime(levels)
	}
	c.chooseNulls()
	c.chooseColumns()
	return c.write(), nil
}

func (c *choices) chooseEvents(levels []*level) {
	chosen, isGuess := chooseLevel(levels)
	c.level = chosen
	c.view = chosen.whole()
	c.unnestIsGuess = isGuess
	c.otherLists = slices.DeleteFunc(slices.Clone(levels), func(l *level) bool { return l.outer != chosen })
}

// chooseNulls reads the sample again if it finds any, since a field may prove to have few values.
func (c *choices) chooseNulls() {
	nulls, having := findNulls(c.fields)
	if len(nulls) == 0 {
		return
	}
	nulled := (&view{batches: c.batches, unnest: c.unnest, nulls: nulls}).withFields(c.sources())
	times := rankTimes(nulled, nulled.fields)
	if len(times) > 0 {
		c.view = nulled
		c.times = times
		c.nullFields = having
	}
}

func (c *choices) chooseColumns() {
	const mostMeasured = 3
	rest := withoutTimes(c.fields, c.times)
	c.keys = slices.DeleteFunc(rankKeys(rest, c.events), c.level.onlyRepeatsAmongItems)
	// A number from around the items would count once for each of them.
	own := slices.DeleteFunc(rest, func(f *field) bool { return f.List != c.innermost() })
	c.measured = chooseMeasured(own, c.events)
	c.measured = c.measured[:min(len(c.measured), mostMeasured)]
}

func (c *choices) explainNoTime(levels []*level) error {
	for _, l := range levels {
		if l.events == 0 && l.fault != nil {
			return fmt.Errorf("found no events that can be read; the first: %w", l.fault)
		}
	}
	if c.events == 0 {
		return errors.New("found no events; give JSON, CSV, TSV, Avro or Parquet, or a BigQuery table")
	}
	return fmt.Errorf("found no times in the fields %s; events need one such as 2026-01-31T12:00:00Z or 1769860800, "+
		"and a job can read any other spelling with time.format", listPaths(c.fields))
}
