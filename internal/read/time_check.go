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
		v := c.out.Value(i)
		if !c.field.passesTimeCheck(v) {
			c.fail(int(event), fieldError(c.field.Path, uncomparable(v.String())))
			c.out.Set(i, record.Value{})
		}
	}
}

func (f *Field) passesTimeCheck(v record.Value) bool {
	if f.TimeCheck == NoUnreadableDates {
		if v.Kind() != record.String {
			return true
		}
		text := strings.TrimSpace(v.Text())
		return !timeformat.CouldBeDate(text) || f.canRead(text) || !timeformat.LooksLikeDate(text)
	}
	text := strings.TrimSpace(v.String())
	return v.IsNull() || IsMissing(text) || f.canRead(text)
}

func (f *Field) canRead(text string) bool {
	_, err := f.Clock.Read(text)
	return err == nil
}

func uncomparable(text string) error {
	fault := "cannot be read as one"
	if timeformat.HasDayOrMonthFirst(text) {
		fault = "could have the day or the month first"
	}
	return fmt.Errorf("%s is compared as a time, and %s; "+
		"under fields, declare the field as a timestamp, or as a string to compare texts", mistake.Quote(text), fault)
}
