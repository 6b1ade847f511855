// Package timeformat reads times in text: RFC 3339, other usual spellings, patterns, and counts since the epoch.
package timeformat

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/length"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read/numeral"
	"github.com/mullion/mullion/transforms/record"
)

// The years 1 to 9999, which BigQuery's timestamps span.
const earliest, latest = -62135596800000, 253402300799999

// IsInYears reports whether a time, in milliseconds since the epoch, is in the years 1 to 9999.
func IsInYears(millis int64) bool { return millis >= earliest && millis <= latest }

// Clock reads times in one format. A copy is for one goroutine.
type Clock struct {
	// format is empty for RFC 3339 and the other spellings that can be read only one way.
	format string
	// counts says that format is a unit. Otherwise it is a pattern, if it is not empty.
	counts   bool
	unit     unit
	pattern  pattern
	standard standardClock
	// fallsBack says that a time which does not fit format may have a standard spelling.
	fallsBack bool
	// lastLayout is the one of otherLayouts that last fitted.
	lastLayout int
	// lastText and last are the last time that needed a pattern or a layout, which the next events often share.
	lastText string
	last     record.Value
}

// NewClock returns a clock for a job's time.format. zone is for times with no offset.
func NewClock(format string, zone *time.Location) (c Clock, err error) {
	c = Clock{format: format, standard: newStandardClock(zone)}
	c.unit, c.counts = unitOf(format)
	switch {
	case format == "" || strings.EqualFold(format, "rfc3339") || strings.EqualFold(format, "iso8601"):
		c.format = ""
	case c.counts:
	case strings.Contains(format, "%"):
		c.pattern, err = newPattern(format)
	default:
		err = fmt.Errorf("%q is not a time format; use unix_s, unix_ms, unix_us, unix_ns "+
			"or a strftime pattern such as %q", format, "%d/%m/%Y %H:%M")
	}
	return c, err
}

// Parse returns a time in milliseconds since the epoch, rounded down.
func (c *Clock) Parse(text string) (int64, error) {
	at, err := c.Read(text)
	return at.Int(), err
}

// OrStandard returns a clock that also reads what one with no format does, where its own format does not fit.
func (c Clock) OrStandard() Clock {
	c.fallsBack = c.format != ""
	return c
}

// Read returns a time as a Timestamp, to the nanosecond.
func (c *Clock) Read(text string) (record.Value, error) {
	if c.fallsBack && c.counts { // No count looks like this, and it spares making an error.
		if at, ok := c.ReadRFC3339(text); ok {
			return at, nil
		}
	}
	at, err := c.readInFormat(text)
	if err == nil || !c.fallsBack {
		return at, err
	}
	if at, ok := c.ReadRFC3339(text); ok {
		return at, nil
	}
	at, otherErr := c.parseOther(text)
	switch {
	case otherErr == nil && IsInYears(at.Int()):
		return at, nil
	case otherErr != nil && c.counts && !numeral.IsPlain(text): // It was never meant as a count.
		return record.Value{}, otherErr
	}
	return record.Value{}, err
}

// ReadRFC3339 reads a date with a time of day, whatever the format. The T may be a space, and the zone left out.
func (c *Clock) ReadRFC3339(text string) (at record.Value, ok bool) {
	if len(text) < minuteLength || text[4] != '-' {
		return record.Value{}, false
	}
	var buffer [96]byte
	padded := column.Pad(append(buffer[:0], text...))
	millis, nanos, ok := c.standard.parse(padded, column.SpanOf(0, len(text)))
	return record.PreciseTimestampValue(millis, nanos), ok && IsInYears(millis)
}

// LooksLikeTime reports whether a text that is not a number is a time, in the clock's pattern or a usual spelling.
func (c Clock) LooksLikeTime(text string) bool {
	const shortest = len("1/2/26")
	if len(text) < shortest || !strings.ContainsAny(text, "0123456789") {
		return false
	}
	c.standard = newStandardClock(cmp.Or(c.zone().location, time.UTC))
	c = c.OrStandard()
	_, err := c.Read(text)
	_, isShortDate := cutShortDate(text)
	return err == nil || isShortDate
}

func (c *Clock) readInFormat(text string) (record.Value, error) {
	var buffer [96]byte
	padded := column.Pad(append(buffer[:0], text...))
	if millis, nanos, ok := c.parseUsual(padded, column.SpanOf(0, len(text))); ok {
		return record.PreciseTimestampValue(millis, nanos), nil
	}
	if c.counts {
		return c.readCount(text)
	}
	changes := c.zone().changes
	at, err := c.parseWritten(text, padded)
	if err != nil {
		return record.Value{}, err
	}
	if !IsInYears(at.Int()) {
		return record.Value{}, fmt.Errorf("%s is outside the years 1 to 9999", mistake.Quote(text))
	}
	if c.zone().changes == changes { // A repeated or skipped time is counted whenever it comes.
		c.lastText = strings.Clone(text)
		c.last = at
	}
	return at, nil
}

func (c *Clock) parseWritten(text string, padded []byte) (record.Value, error) {
	if c.format != "" {
		return c.parsePattern(text)
	}
	if millis, nanos, ok := c.standard.parse(padded, column.SpanOf(0, len(text))); ok {
		return record.PreciseTimestampValue(millis, nanos), nil
	}
	return c.parseOther(text)
}

// parseUsual reads the times that are quick to read, from padded data.
func (c *Clock) parseUsual(data []byte, text column.Span) (millis int64, nanos int32, ok bool) {
	if c.counts {
		return c.unit.timeOf(numeral.ParseShort(data, text, '.'))
	}
	if c.format == "" {
		millis, nanos, ok = c.standard.parse(data, text)
	}
	if !ok {
		return c.last.Int(), c.last.Nanos(), text.Len() > 0 && text.In(data) == c.lastText
	}
	return millis, nanos, IsInYears(millis)
}

func (c *Clock) zone() *localZone { return &c.standard.zone }

// FromLocal returns the instant at which the zone's clock showed a time, which is given as if it were in UTC.
func (c *Clock) FromLocal(millis int64) int64 { return millis - c.zone().offsetShowing(millis) }

// DateOf returns the day of a typed date, which a format gives as its midnight in UTC or in the zone.
func (c *Clock) DateOf(midnight time.Time) string {
	if midnight.UnixMilli()%length.Day != 0 {
		midnight = midnight.In(c.zone().location)
	}
	return midnight.Format(time.DateOnly)
}

// Fresh returns a copy that has no doubts yet.
func (c Clock) Fresh() Clock {
	c.zone().changes = clockChanges{}
	c.unit.misfits = misfits{}
	return c
}

// IsUTC reports whether FromLocal changes nothing.
func (c *Clock) IsUTC() bool { return c.zone().isUTC() }

// Counts reports whether the format is a unit, such as unix_ms.
func (c *Clock) Counts() bool { return c.counts }

// Key is equal for two clocks of one zone if they read alike.
type Key struct {
	format    string
	fallsBack bool
}

// Key returns the clock's.
func (c *Clock) Key() Key { return Key{c.format, c.fallsBack} }
