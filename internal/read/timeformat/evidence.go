package timeformat

import (
	"fmt"
	"strings"

	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/transforms/record"
)

// Evidence is what one field of a file shows about those of its times that could be read in two ways.
//
// It settles the order of day and month if it has a date that can be read only one way, and none that can be read
// only the other way. A misfit is really in 1970 if the field has some other time before 1990, as it does if it is
// a history, or counts from the start of an experiment.
type Evidence struct {
	// Err says why the file could not be looked through.
	Err error
	// dayFirst and monthFirst are the first values that can be read only that way, if any can.
	dayFirst, monthFirst string
	hasEarlyTime         bool
}

// NeedsEvidence reports whether only the rest of its file can tell what a text means.
func (c *Clock) NeedsEvidence(text string) bool {
	if _, isShort := cutShortDate(text); isShort {
		return c.format == "" || c.counts && c.fallsBack
	}
	millis, isCount := c.countIn(text)
	return isCount && c.unit.isMisfit(millis)
}

func (c *Clock) countIn(text string) (millis int64, isCount bool) {
	if !c.counts {
		return 0, false
	}
	at, err := c.parseCount(text)
	return at.Int(), err == nil
}

// isEarly leaves out the counts that stand for no time: 0, -1, and that of the year 1.
func (c *Clock) isEarly(millis int64) bool {
	isPlaceholder := millis == 0 || millis == -1 || millis < earliest+length.Day
	return millis < firstPlausible && !isPlaceholder && !c.unit.isMisfit(millis)
}

// Note takes one of the values of the field, which a clock reads.
func (e *Evidence) Note(c *Clock, text string) {
	text = strings.TrimSpace(text)
	d, isShort := cutShortDate(text)
	if !isShort {
		millis, isCount := c.countIn(text)
		e.hasEarlyTime = e.hasEarlyTime || isCount && c.isEarly(millis)
		return
	}
	if e.dayFirst == "" && d.existsDayFirst() && !d.swapped().existsDayFirst() {
		e.dayFirst = strings.Clone(text)
	}
	if e.monthFirst == "" && d.swapped().existsDayFirst() && !d.existsDayFirst() {
		e.monthFirst = strings.Clone(text)
	}
}

// IsContradictory reports whether the file has both orders, which no other value can mend.
func (e *Evidence) IsContradictory() bool { return e.dayFirst != "" && e.monthFirst != "" }

// whyUnsettled returns words for dayOrMonthError, or none if the order is settled.
func (e *Evidence) whyUnsettled() string {
	switch {
	case e.Err != nil:
		return ", and the input cannot be searched for a date that tells: " + e.Err.Error()
	case e.IsContradictory():
		return fmt.Sprintf(", and the file has both, as in %s and %s",
			mistake.Quote(e.dayFirst), mistake.Quote(e.monthFirst))
	case e.dayFirst == "" && e.monthFirst == "":
		return ", and no date in the file tells which"
	}
	return ""
}

// ReadBy is Read for a text that NeedsEvidence.
func (c *Clock) ReadBy(e *Evidence, text string) (record.Value, error) {
	if date, isShort := cutShortDate(text); isShort {
		return c.readShortDate(e, date, text)
	}
	at, err := c.parseCount(text)
	switch {
	case e.hasEarlyTime:
		return at, err
	case e.Err != nil:
		return record.Value{}, c.misfitError(at.Int(), ", and the input cannot be searched: "+e.Err.Error())
	}
	return record.Value{}, c.misfitError(at.Int(), "")
}

func (c *Clock) readShortDate(e *Evidence, date shortDate, text string) (record.Value, error) {
	if why := e.whyUnsettled(); why != "" {
		return record.Value{}, dayOrMonthError(text, why)
	}
	first := "day"
	if e.monthFirst != "" {
		first = "month"
		date = date.swapped()
	}
	at, err := c.Read(date.yearFirst())
	if err != nil {
		return record.Value{}, fmt.Errorf("%s has the %s first, like the rest of the file: %w",
			mistake.Quote(text), first, err)
	}
	return at, nil
}
