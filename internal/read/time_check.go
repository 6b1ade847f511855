package read

import (
	"fmt"
	"strings"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// TimeCheck says which texts are faults, since comparing them with a time would give a wrong answer.
type TimeCheck uint8

// The checks, from the least strict.
const (
	NoTimeCheck TimeCheck = iota
	// NoUnreadableDates is for equality. Any other text that is not a time simply differs.
	NoUnreadableDates
	// OnlyTimes is for order, in which a text that is not a time has no place.
	OnlyTimes
)

func (c *conversion) checkTimes() {
	for i, event := range c.events {
		text := strings.TrimSpace(c.out.Value(i).String())
		if c.out.Nulls[i] || IsMissing(text) {
			continue
		}
		if c.field.TimeCheck == NoUnreadableDates && !strings.ContainsAny(text, "-/.:") { // This spares most codes.
			continue
		}
		_, err := c.field.Clock.Read(text)
		if err == nil || c.field.TimeCheck == NoUnreadableDates && !timeformat.LooksLikeDate(text) {
			continue
		}
		c.fail(int(event), fieldError(c.field.Path, uncomparable(text)))
		c.out.Set(i, record.Value{})
	}
}

func uncomparable(text string) error {
	fault := "cannot be read as one"
	if timeformat.HasDayOrMonthFirst(text) {
		fault = "could have the day or the month first"
	}
	return fmt.Errorf("%s is compared with a time, and %s; "+
		"under fields, declare the field as a timestamp, or as a string to compare texts", mistake.Quote(text), fault)
}
