package windows

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time as a job file writes it: 250ms, 30s, 5m, 1h30m, 1d, 1w or 1mo.
// The empty Duration is unset.
type Duration string

const (
	second = 1000
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
	week   = 7 * day
	// longest keeps every sum of durations well inside time.Duration.
	longest = 3660 * day
)

var (
	durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*([a-zA-Z]+)\s*`)
	unitMillis   = map[string]float64{
		"ms": 1, "millisecond": 1, "s": second, "sec": second, "second": second,
		"m": minute, "min": minute, "minute": minute, "h": hour, "hr": hour, "hour": hour,
		"d": day, "day": day, "w": week, "week": week,
	}
)

// Of returns d, cut to milliseconds, as a Duration.
func Of(d time.Duration) Duration {
	var text strings.Builder
	rest := d.Milliseconds()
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
	return Duration(text.String())
}

// Millis returns d in milliseconds, or zero if d is unset. It refuses months, whose length varies.
func (d Duration) Millis() (int64, error) {
	l, err := d.parse()
	if err == nil && l.months != 0 {
		err = fmt.Errorf("%q is in months, whose length varies; use days, such as 30d", d)
	}
	return l.millis, err
}

// length is a parsed Duration: months or milliseconds, never both.
type length struct{ months, millis int64 }

func (d Duration) parse() (length, error) {
	rest, negative := strings.CutPrefix(strings.TrimSpace(string(d)), "-")
	if negative && rest == "" {
		rest = "-"
	}
	var months, millis float64
	for rest != "" && rest != "0" {
		part := durationPart.FindStringSubmatch(rest)
		if part == nil {
			return length{}, fmt.Errorf("%q is not a duration; write a number and a unit, such as 250ms, 30s, 5m, 1h30m, 1d, 1w or 1mo", d)
		}
		count, _ := strconv.ParseFloat(part[1], 64) // The pattern matched a number.
		unit := strings.ToLower(part[2])
		if len(unit) > 2 {
			unit = strings.TrimSuffix(unit, "s")
		}
		switch {
		case part[2] == "M":
			return length{}, fmt.Errorf("%q could be minutes or months; write m or mo", d)
		case unit == "mo" || unit == "month":
			months += count
		case unitMillis[unit] == 0:
			return length{}, fmt.Errorf("%q has the unknown unit %q; use ms, s, m, h, d, w or mo", d, part[2])
		}
		millis += count * unitMillis[unit]
		rest = rest[len(part[0]):]
	}
	switch {
	case months != 0 && millis != 0:
		return length{}, fmt.Errorf("%q mixes months with other units; use one or the other", d)
	case months != math.Trunc(months) || math.Abs(millis-math.Round(millis)) > 1e-3:
		return length{}, fmt.Errorf("%q is not a whole number of months or milliseconds", d)
	case millis > longest || months > 120:
		return length{}, fmt.Errorf("%q is longer than the limit of 10 years", d)
	case negative:
		months, millis = -months, -millis
	}
	return length{int64(months), int64(math.Round(millis))}, nil
}
