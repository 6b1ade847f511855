package timeformat

import (
	"strings"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/numeral"
)

const minuteLength = len("2006-01-02T15:04")

const milliPlaces = 3

// standardClock reads RFC 3339, with a space for the T, and the seconds and zone optional.
// It remembers the last minute and day, which the next time mostly shares.
type standardClock struct {
	zone localZone
	// minute is the text of the last minute, and minuteMillis and midnightMillis its value and its day's in UTC.
	minute                       [2]uint64
	minuteMillis, midnightMillis int64
}

func newStandardClock(zone *time.Location) standardClock {
	epoch := []byte("1970-01-01T00:00")
	minute := [2]uint64{column.Word(epoch, 0), column.Word(epoch, 8)}
	return standardClock{zone: localZone{location: zone}, minute: minute}
}

// parse takes padded data.
func (c *standardClock) parse(data []byte, text column.Span) (millis int64, nanos int32, ok bool) {
	i, end := int(text.Start), int(text.End)
	if end-i < minuteLength {
		return 0, 0, false
	}
	isNewMinute := column.Word(data, i) != c.minute[0] || column.Word(data, i+8) != c.minute[1]
	if isNewMinute && !c.setMinute(data[i:i+minuteLength]) {
		return 0, 0, false
	}
	millis = c.minuteMillis
	i += minuteLength
	if word := column.Word(data, i); end-i >= 3 && byte(word) == ':' { // The word is like :05.000Z.
		seconds := twoDigits(byte(word>>8), byte(word>>16))
		if seconds > 60 {
			return 0, 0, false
		}
		millis += int64(min(seconds, 59)) * 1000 // A leap second counts as the one before.
		i += 3
		if mark := byte(word >> 24); end-i >= 2 && (mark == '.' || mark == ',') {
			fraction := i + 1
			i = min(numeral.SkipDigits(data, fraction), end)
			digits := word >> 32 & column.Masks[min(uint(i-fraction), milliPlaces)][0]
			millis += int64(digits&0xf*100 + digits>>8&0xf*10 + digits>>16&0xf)
			if i-fraction > milliPlaces {
				nanos = nanosOf(data, fraction, i-fraction)
			}
		}
	}
	if i+1 == end && column.Byte(data, i) == 'Z' {
		return millis, nanos, true
	}
	offset, ok := c.offset(column.View(data[i:end]))
	return millis - offset, nanos, ok
}

// nanosOf returns the nanoseconds past the millisecond in a fraction that has more than three places.
func nanosOf(data []byte, fraction, places int) int32 {
	const nanoPlaces = 6
	digits := column.Word(data, fraction+milliPlaces) & column.Masks[min(places-milliPlaces, nanoPlaces)][0]
	return int32(numeral.DigitsValue(digits << (8 * (8 - nanoPlaces))))
}

// setMinute reports whether text is a minute, and if so remembers it.
func (c *standardClock) setMinute(text []byte) bool {
	hour := twoDigits(text[11], text[12])
	minute := twoDigits(text[14], text[15])
	if hour > 23 || minute > 59 || text[13] != ':' || text[10]|0x20 != 't' && text[10] != ' ' {
		return false
	}
	words := [2]uint64{column.Word(text, 0), column.Word(text, 8)}
	if isNewDay := words[0] != c.minute[0] || uint16(words[1]) != uint16(c.minute[1]); isNewDay {
		midnight, ok := parseDate(text)
		if !ok {
			return false
		}
		c.midnightMillis = midnight
	}
	c.minute = words
	c.minuteMillis = c.midnightMillis + int64(hour*60+minute)*60_000
	return true
}

func parseDate(text []byte) (midnight int64, ok bool) {
	century := twoDigits(text[0], text[1])
	year := twoDigits(text[2], text[3])
	month := time.Month(twoDigits(text[5], text[6]))
	day := twoDigits(text[8], text[9])
	if century > 99 || year > 99 || century+year == 0 || day > 31 || text[4] != '-' || text[7] != '-' {
		return 0, false
	}
	date := time.Date(century*100+year, month, day, 0, 0, 0, 0, time.UTC)
	return date.UnixMilli(), date.Month() == month
}

// offset returns how far ahead of UTC the clock is, going by what follows the time.
func (c *standardClock) offset(suffix string) (millis int64, ok bool) {
	switch suffix {
	case "":
		return c.zone.offsetShowing(c.minuteMillis), true
	case "z", " UTC", " GMT", " Z", " +0000 UTC":
		return 0, true
	}
	if strings.HasSuffix(suffix, "]") { // The offset outweighs the zone that follows it.
		suffix, _, _ = strings.Cut(suffix, "[")
		if suffix == "Z" {
			return 0, true
		}
	}
	return parseNamedOffset(strings.TrimPrefix(suffix, " "))
}

// parseOffset reads +01, +0100 or +01:00.
func parseOffset(text string) (millis int64, ok bool) {
	if len(text) < 3 || text[0] != '+' && text[0] != '-' {
		return 0, false
	}
	hours := twoDigits(text[1], text[2])
	minutes := 0
	if rest := strings.TrimPrefix(text[3:], ":"); len(rest) == 2 {
		minutes = twoDigits(rest[0], rest[1])
	} else if len(text) != 3 {
		return 0, false
	}
	millis = int64(hours*60+minutes) * 60_000
	if text[0] == '-' {
		millis = -millis
	}
	return millis, hours <= 23 && minutes <= 59
}

// twoDigits returns the number that two bytes spell, or one above 99 if they are not digits.
func twoDigits(tens, units byte) int {
	if tens-'0' > 9 || units-'0' > 9 {
		return 100
	}
	return int(tens-'0')*10 + int(units-'0')
}
