// Package length reads and writes lengths of time as a job file spells them.
package length

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Units, in milliseconds.
const (
	Second = 1000
	Minute = 60 * Second
	Hour   = 60 * Minute
	Day    = 24 * Hour
	Week   = 7 * Day
	// longest keeps every sum of durations well inside time.Duration.
	longest = 3660 * Day
)

var (
	durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*([a-zA-Z]+)\s*`)
	unitMillis   = map[string]float64{
		"ms": 1, "millisecond": 1, "s": Second, "sec": Second, "second": Second,
		"m": Minute, "min": Minute, "minute": Minute, "h": Hour, "hr": Hour, "hour": Hour,
		"d": Day, "day": Day, "w": Week, "week": Week,
	}
)

// Length is months or milliseconds, never both.
type Length struct{ Months, Millis int64 }

// IsMonths reports whether the length follows the calendar.
func (l Length) IsMonths() bool { return l.Months != 0 }

// Count returns its months or its milliseconds, whichever it has.
func (l Length) Count() int64 { return l.Months + l.Millis }

// Parse reads a text such as 1h30m or 1mo. The empty text is zero.
func Parse(text string) (Length, error) {
	rest, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	if negative && rest == "" {
		rest = "-"
	}
	var months, millis float64
	for rest != "" && rest != "0" {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return Length{}, fmt.Errorf("%q is not a duration; write a number and a unit, "+
				"such as 250ms, 30s, 5m, 1h30m, 1d, 1w or 1mo", text)
		}
		count, _ := strconv.ParseFloat(part[1], 64) // The pattern matched a number.
		unit := strings.ToLower(part[2])
		if len(unit) > 2 {
			unit = strings.TrimSuffix(unit, "s")
		}
		switch {
		case part[2] == "M":
			return Length{}, fmt.Errorf("%q could be minutes or months; write m or mo", text)
		case unit == "mo" || unit == "month":
			months += count
		case unitMillis[unit] == 0:
			return Length{}, fmt.Errorf("%q has the unknown unit %q; use ms, s, m, h, d, w or mo", text, part[2])
		}
		millis += count * unitMillis[unit]
		rest = rest[len(part[0]):]
	}
	switch {
	case months != 0 && millis != 0:
		return Length{}, fmt.Errorf("%q mixes months with other units; use one or the other", text)
	case months != math.Trunc(months) || math.Abs(millis-math.Round(millis)) > 1e-3:
		return Length{}, fmt.Errorf("%q is not a whole number of months or milliseconds", text)
	case millis > longest || months > 120:
		return Length{}, fmt.Errorf("%q is longer than the limit of 10 years", text)
	case negative:
		months, millis = -months, -millis
	}
	return Length{int64(months), int64(math.Round(millis))}, nil
}

// Format is the reverse of Parse.
func Format(millis int64) string {
	var text strings.Builder
	rest := millis
	if rest < 0 {
		text.WriteByte('-')
		rest = -rest
	}
	for _, unit := range []string{"d", "h", "m", "s", "ms"} {
		if size := int64(unitMillis[unit]); rest >= size {
			fmt.Fprintf(&text, "%d%s", rest/size, unit)
			rest %= size
		}
	}
	if text.Len() == 0 {
		return "0s"
	}
	return text.String()
}
