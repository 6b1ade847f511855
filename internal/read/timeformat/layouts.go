package timeformat

import (
	"fmt"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read/numeral"
	"github.com/mullion/mullion/transforms/record"
)

// otherLayouts are the spellings, besides RFC 3339, that can be read only one way.
var otherLayouts = func() []string {
	layouts := []string{
		"Mon, 2 Jan 2006 15:04:05 -0700", "Mon, 2 Jan 2006 15:04:05 MST", time.ANSIC, time.UnixDate,
		"Mon Jan _2 15:04:05 -0700 2006", "Mon Jan 2 2006 15:04:05 GMT-0700", "2006-01-02 15:04:05 -0700 MST",
		"02/Jan/2006:15:04:05 -0700", "20060102T150405Z0700", "20060102T150405",
	}
	dates := []string{
		"2006-1-2", "2006/1/2", "2.1.2006", "2006.1.2", "2 Jan 2006", "2-Jan-2006", "Jan 2, 2006",
		"2 January 2006", "January 2, 2006",
	}
	clocks := []string{
		"", " 15:04:05", " 15:04", " 3:04:05 PM", " 3:04 PM", " 15:04:05Z07:00", "T15:04:05", "T15:04:05Z07:00",
		"T15:04", " 15:04:05 -0700", " 15:04:05 MST", " 15:04 MST", " 3:04:05 PM MST", " 3:04 PM MST",
	}
	for _, date := range dates {
		for _, clock := range clocks {
			layouts = append(layouts, date+clock)
		}
	}
	return layouts
}()

func (c *Clock) parseOther(written string) (record.Value, error) {
	const longest = 64
	text, zoneName := cutZoneNote(written)
	for i := 0; i < len(otherLayouts) && len(text) <= longest; i++ {
		number := (i + c.lastLayout) % len(otherLayouts)
		layout := otherLayouts[number]
		t, err := time.ParseInLocation(layout, text, time.UTC)
		if err == nil && t.Year() > 0 {
			c.lastLayout = number
			return c.place(t, layout, zoneName, written)
		}
		if i == 0 && (numeral.IsPlain(text) || dayOrMonthFirst().MatchString(text)) {
			break
		}
	}
	return record.Value{}, notATime(written)
}

// cutZoneNote takes a zone's name from the end of a time, as in "[Europe/Paris]" or " (CET)".
func cutZoneNote(written string) (text, zoneName string) {
	if text, note, found := strings.Cut(written, "["); found && strings.HasSuffix(note, "]") {
		zoneName, _, _ = strings.Cut(strings.TrimPrefix(note, "!"), "]")
		return text, zoneName
	}
	if text, note, found := strings.Cut(written, " ("); found && strings.HasSuffix(note, ")") {
		return text, strings.TrimSuffix(note, ")")
	}
	return written, ""
}

// place returns the instant of a time that a layout has read. An offset outweighs any name of a zone.
func (c *Clock) place(t time.Time, layout, zoneName, written string) (record.Value, error) {
	switch {
	case strings.Contains(layout, "07"):
		return record.TimeValue(t), nil
	case strings.Contains(layout, "MST"):
		return c.inNamedZone(t, written)
	case zoneName == "":
		return c.zone().instantOf(t), nil
	case !strings.Contains(zoneName, "/"):
		return c.inNamedZone(t.In(time.FixedZone(zoneName, 0)), written)
	}
	location, err := loadZone(zoneName)
	if err != nil {
		return record.Value{}, fmt.Errorf("in %s, %w", mistake.Quote(written), err)
	}
	zone := localZone{location: location}
	at := zone.instantOf(t)
	c.zone().changes.add(zone.changes)
	return at, nil
}

// inNamedZone takes a time that was read as if its abbreviation meant UTC.
func (c *Clock) inNamedZone(t time.Time, written string) (record.Value, error) {
	name, _ := t.Zone()
	offset, err := c.zone().offsetNamed(name, t.UnixMilli())
	if err != nil {
		return record.Value{}, fmt.Errorf("%s cannot be placed: %w", mistake.Quote(written), err)
	}
	return shiftBack(t, offset), nil
}

func notATime(text string) error {
	_, stampErr := time.Parse(time.Stamp, text)
	_, clockErr := time.Parse(time.TimeOnly, text)
	switch {
	case numeral.IsPlain(text):
		return fmt.Errorf("%s is a bare number; give its unit, such as time.format: %s",
			mistake.Quote(text), GuessUnit(text))
	case dayOrMonthFirst().MatchString(text):
		return dayOrMonthError(text, "")
	case stampErr == nil || clockErr == nil:
		return fmt.Errorf("%s has no year, and none is assumed; "+
			"if the date or the year is in another field, join the two with time.fields", mistake.Quote(text))
	}
	return fmt.Errorf("%s is not a time like 2026-01-31T12:00:00Z; "+
		"set time.format to a strftime pattern that fits it", mistake.Quote(text))
}
