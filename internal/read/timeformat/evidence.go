package timeformat

import (
	"fmt"
	"strings"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/transforms/record"
)

// Evidence is what one field of a file shows about those of its times that could be read in two ways.
//
// It settles the order of day and month if it has a date that can be read only one way, and none that can be read
// only the other way.
type Evidence struct {
	// Err says why the file could not be looked through.
	Err error
	// dayFirst and monthFirst are the first values that can be read only that way, if any can.
	dayFirst, monthFirst string
}

// NeedsEvidence reports whether only the rest of its file can tell what a text means.
func (c *Clock) NeedsEvidence(text string) bool {
	_, isShort := cutShortDate(text)
	return isShort && c.format == ""
}

// Note takes one of the field's values.
func (e *Evidence) Note(text string) {
	d, ok := cutShortDate(strings.TrimSpace(text))
	if !ok {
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
	date, _ := cutShortDate(text)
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
