package read

import (
	"fmt"
	"strings"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read/numeral"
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
	// NoDoubtfulRanks is for min_by and max_by, which can place neither those dates nor a number such as 1,234.
	NoDoubtfulRanks
	// OnlyTimes is for order, in which a text that is not a time has no place.
	OnlyTimes
)

func (c *conversion) checkTimes() {
	for i, event := range c.events {
		if err := c.checkTime(c.out.Value(i), event); err != nil {
			c.fail(int(event), fieldError(c.field.Path, err))
			c.out.Set(i, record.Value{})
		}
	}
}

func (c *conversion) checkTime(v record.Value, event int32) error {
	check := c.field.TimeCheck
	if v.IsNull() || v.Kind() != record.String && check != OnlyTimes {
		return nil
	}
	if check == OnlyTimes {
		text := strings.TrimSpace(v.String())
		if IsMissing(text) || c.field.canRead(text) {
			return nil
		}
		return uncomparable(text)
	}
	text := strings.TrimSpace(v.Text())
	if timeformat.CouldBeDate(text) && !c.field.canRead(text) && timeformat.LooksLikeDate(text) {
		return uncomparable(text)
	}
	if check == NoDoubtfulRanks && numeral.IsDoubtful(text) {
		c.useMarkOf(c.place, event)
		_, err := c.respell(text, cellToken)
		return err
	}
	return nil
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
