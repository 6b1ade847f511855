package read

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"
	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/transforms/record"
)

// The years 1 to 9999, which BigQuery's timestamps span.
const earliest, latest = -62135596800000, 253402300799999

var unitNanos = map[string]int64{"unix_s": 1e9, "unix_ms": 1e6, "unix_us": 1e3, "unix_ns": 1}

// Clock reads times in one format. A copy is for one goroutine.
type Clock struct {
	format string
	nanos  int64
	zone   *time.Location
	// minute is the last "2006-01-02T15:04" read, and minuteMillis its value in UTC.
	minute       [16]byte
	minuteMillis int64
	// zoned and zoneShift remember the zone's offset in the last minute that needed it.
	zoned, zoneShift int64
	lastLayout       int
}

// NewClock returns a clock for a job's time.format. zone is for times with no offset.
func NewClock(format string, zone *time.Location) (Clock, error) {
	c := Clock{format: format, nanos: unitNanos[strings.ToLower(format)], zone: zone, zoned: math.MinInt64}
	if strings.EqualFold(format, "rfc3339") || strings.EqualFold(format, "iso8601") {
		c.format = ""
	}
	if c.format != "" && c.nanos == 0 && !strings.Contains(format, "%") {
		return c, fmt.Errorf("%q is not a time format; use unix_s, unix_ms, unix_us, unix_ns or a strftime pattern such as %q", format, "%d/%m/%Y %H:%M")
	}
	return c, nil
}

// Parse returns a time in milliseconds since the epoch, rounded down.
func (c *Clock) Parse(text string) (int64, error) {
	switch {
	case c.nanos != 0:
		return c.parseCount(text)
	case c.format != "":
		t, err := timefmt.ParseInLocation(text, c.format, c.zone)
		if err != nil || t.UnixMilli() < earliest || t.UnixMilli() > latest || t.Day() <= 3 && c.writtenDay(text) > 28 {
			return 0, fmt.Errorf("%s does not fit time.format %q", quote(text), c.format)
		}
		return t.UnixMilli(), nil
	}
	millis, ok := c.parseStandard(text)
	if !ok {
		return c.parseOther(text)
	} else if millis < earliest || millis > latest {
		return 0, fmt.Errorf("%s is outside the years 1 to 9999", quote(text))
	}
	return millis, nil
}

var dayAsSeconds = strings.NewReplacer("%d", "%S", "%F", "%Y-%m-%S", "%D", "%m/%S/%y", "%S", "%M", "%T", "%H:%M:%M")

// writtenDay returns the day of the month as text has it, since timefmt takes 31 February for 3 March.
func (c *Clock) writtenDay(text string) int {
	if format := dayAsSeconds.Replace(c.format); strings.Contains(format, "%S") {
		t, _ := timefmt.Parse(text, format) // The zero time passes.
		return t.Second()
	}
	return 0
}

func (c *Clock) parseCount(text string) (int64, error) {
	var millis int64
	if count, ok := quickFloat(text, '.'); ok && c.nanos >= 1e6 && count == math.Trunc(count) {
		millis = int64(count) * (c.nanos / 1e6)
	} else {
		if strings.ContainsAny(text, "eE") && anyNumber.MatchString(text) {
			if exact, err := parseNumber(text, record.Decimal); err == nil {
				text = exact.Text()
			}
		}
		count, err := udecimal.Parse(text)
		if err != nil {
			return 0, fmt.Errorf("%s is not a number, which time.format %s asks for", quote(text), c.format)
		}
		if millis, err = count.Mul(udecimal.MustFromInt64(c.nanos, 6)).Floor().Int64(); err != nil {
			millis = math.MaxInt64
		}
	}
	if millis < earliest || millis > latest {
		return 0, fmt.Errorf("%s read as %s is outside the years 1 to 9999; is the unit %s?", quote(text), c.format, GuessUnit(text))
	}
	return millis, nil
}

// GuessUnit returns the format in which a number is a recent time.
func GuessUnit(number string) string {
	whole, _, _ := strings.Cut(strings.TrimPrefix(number, "-"), ".")
	return [...]string{"unix_s", "unix_ms", "unix_us", "unix_ns"}[min(max(len(whole)-9, 0)/3, 3)]
}

// parseStandard reads RFC 3339, with a space for the T, and the seconds and zone optional.
func (c *Clock) parseStandard(text string) (int64, bool) {
	if len(text) < len(c.minute) || text[:len(c.minute)] != string(c.minute[:]) && !c.parseMinute(text) {
		return 0, false
	}
	millis, rest := c.minuteMillis, text[len(c.minute):]
	if len(rest) >= 3 && rest[0] == ':' {
		seconds := twoDigits(rest[1:])
		if seconds > 60 {
			return 0, false
		}
		millis, rest = millis+int64(min(seconds, 59))*1000, rest[3:] // A leap second counts as the one before.
		if len(rest) >= 2 && (rest[0] == '.' || rest[0] == ',') {
			i := 1
			for scale := int64(100); i < len(rest) && rest[i]-'0' <= 9; i, scale = i+1, scale/10 {
				millis += int64(rest[i]-'0') * scale
			}
			rest = rest[i:]
		}
	}
	switch rest {
	case "Z", "z", " UTC", " GMT", " Z", " +0000 UTC":
		return millis, c.minute[0] != 0
	case "":
		return millis - c.shift(), c.minute[0] != 0
	}
	offset, ok := parseOffset(strings.TrimPrefix(rest, " "))
	return millis - offset, ok && c.minute[0] != 0
}

func (c *Clock) parseMinute(text string) bool {
	century, year, month, day := twoDigits(text), twoDigits(text[2:]), twoDigits(text[5:]), twoDigits(text[8:])
	hour, minute := twoDigits(text[11:]), twoDigits(text[14:])
	if hour > 23 || minute > 59 || text[13] != ':' || text[10]|0x20 != 't' && text[10] != ' ' {
		return false
	}
	midnight := c.minuteMillis - int64(twoDigits(view(c.minute[11:]))*60+twoDigits(view(c.minute[14:])))*60_000
	if text[:10] != string(c.minute[:10]) || c.minute[0] == 0 {
		date := time.Date(century*100+year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
		if century > 99 || year > 99 || century+year == 0 || int(date.Month()) != month || day > 31 || text[4] != '-' || text[7] != '-' {
			return false
		}
		midnight = date.UnixMilli()
	}
	c.minuteMillis = midnight + int64(hour*60+minute)*60_000
	copy(c.minute[:], text)
	return true
}

// shift returns how far the zone's clock is ahead of UTC when it shows the current minute.
func (c *Clock) shift() int64 {
	if c.zone != time.UTC && c.zoned != c.minuteMillis {
		t := time.UnixMilli(c.minuteMillis).UTC()
		local := time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), 0, 0, c.zone)
		c.zoned, c.zoneShift = c.minuteMillis, c.minuteMillis-local.UnixMilli()
	}
	return c.zoneShift
}

// parseOffset reads +01, +0100 or +01:00.
func parseOffset(text string) (millis int64, ok bool) {
	if len(text) < 3 || text[0] != '+' && text[0] != '-' {
		return 0, false
	}
	hours, minutes := twoDigits(text[1:]), 0
	if rest := strings.TrimPrefix(text[3:], ":"); len(rest) == 2 {
		minutes = twoDigits(rest)
	} else if len(text) != 3 {
		return 0, false
	}
	if millis = int64(hours*60+minutes) * 60_000; text[0] == '-' {
		millis = -millis
	}
	return millis, hours <= 23 && minutes <= 59
}

// twoDigits returns the number that text starts with, or one above 99 if that is not two digits.
func twoDigits(text string) int {
	tens, units := text[0]-'0', text[1]-'0'
	if tens > 9 || units > 9 {
		return 100
	}
	return int(tens)*10 + int(units)
}

var (
	dayOrMonthFirst = regexp.MustCompile(`^\d\d?[/-]\d\d?[/-]\d\d|^\d\d?\.\d\d?\.\d\d\b`)
	// otherLayouts are the spellings that can be read only one way.
	otherLayouts = func() []string {
		layouts := []string{time.RFC1123Z, "Mon, 02 Jan 2006 15:04:05 GMT", time.ANSIC, "2006-01-02 15:04:05 -0700 MST", "02/Jan/2006:15:04:05 -0700", "20060102T150405Z0700", "20060102T150405"}
		for _, date := range []string{"2006-1-2", "2006/1/2", "2.1.2006", "2006.1.2", "2 Jan 2006", "2-Jan-2006", "Jan 2, 2006", "2 January 2006", "January 2, 2006"} {
			for _, clock := range []string{"", " 15:04:05", " 15:04", " 3:04:05 PM", " 3:04 PM", " 15:04:05Z07:00", "T15:04:05", "T15:04:05Z07:00"} {
				layouts = append(layouts, date+clock)
			}
		}
		return layouts
	}()
)

func (c *Clock) parseOther(text string) (int64, error) {
	const longest = 64
	for i := 0; i < len(otherLayouts) && len(text) <= longest; i++ {
		layout := (i + c.lastLayout) % len(otherLayouts)
		if t, err := time.ParseInLocation(otherLayouts[layout], text, c.zone); err == nil && t.Year() > 0 {
			c.lastLayout = layout
			return t.UnixMilli(), nil
		}
		if i == 0 && anyNumber.MatchString(text) {
			return 0, fmt.Errorf("%s is a bare number; give its unit, such as time.format: %s", quote(text), GuessUnit(text))
		} else if i == 0 && dayOrMonthFirst.MatchString(text) {
			return 0, fmt.Errorf("%s could have the day or the month first; set time.format, such as %q", quote(text), "%d/%m/%Y %H:%M")
		}
	}
	return 0, fmt.Errorf("%s is not a time like 2026-01-31T12:00:00Z; set time.format to a strftime pattern that fits it", quote(text))
}
